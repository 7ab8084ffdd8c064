from hypothesis import given, settings
from hypothesis import strategies as st

from sessions_app.store.search.passages import OVERLAP_CHARS, PASSAGE_CHARS, split

runs = st.tuples(st.sampled_from(["a", "word ", "\n", "\n\n", ". ", "字。"]), st.integers(1, 500))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(runs, max_size=10))
def test_every_short_phrase_is_whole_in_some_passage(pieces):
    text = "".join(piece * times for piece, times in pieces)
    passages = list(split(text))
    for offset, passage in passages:
        assert text[offset:].startswith(passage)
        assert len(passage) <= PASSAGE_CHARS
    for start in range(0, len(text), 7):
        end = min(start + OVERLAP_CHARS, len(text))
        if text[start:end].strip():
            assert any(at <= start and end <= at + len(passage) for at, passage in passages)
