from hashlib import sha256
from importlib.resources import files

from hypothesis import given
from hypothesis import strategies as st

from sessions_app.context import tokens
from sessions_app.context.excerpt import excerpt, fair_share

texts = st.builds(lambda piece, times: piece * times, st.text(max_size=40), st.integers(1, 400))


def test_the_rank_file_is_the_one_that_tiktoken_publishes():
    data = (files("sessions_app.context") / "data" / "o200k_base.tiktoken").read_bytes()
    assert sha256(data).hexdigest().startswith("446a9538cb6c348e3516120d7c08b09f")


def test_chinese_is_counted_by_the_tokeniser_and_not_by_length():
    text = "换窗之后，模型仍然记得任务。" * 100
    assert tokens.count(text) > len(text) / 2


def test_special_tokens_and_a_megabyte_of_spaces_are_ordinary_text():
    assert tokens.count("<|endoftext|>") > 1
    assert 0 < tokens.count(" " * 1_000_000) < 20_000


@given(texts, st.integers(0, 3000))
def test_head_and_tail_are_true_ends_within_their_budget(text, max_tokens):
    head, tail = tokens.head(text, max_tokens), tokens.tail(text, max_tokens)
    assert text.startswith(head)
    assert text.endswith(tail)
    assert max(tokens.count(head), tokens.count(tail)) <= max_tokens * 1.02 + 3
    assert (head == text) == (tokens.count(text) <= max_tokens)


@given(texts, st.integers(80, 2000))
def test_an_excerpt_fits_and_says_where_to_read_on(text, max_tokens):
    shown = excerpt(text, max_tokens, seq=7)
    assert tokens.count(shown) <= max_tokens * 1.02 + 3
    if shown != text:
        head = shown.partition("\n[… ")[0]
        assert f"of {len(text):,} characters" in shown
        assert f"seq=7 offset={len(head)} " in shown


@given(st.lists(st.integers(0, 1000), max_size=10), st.integers(0, 3000))
def test_a_fair_share_fits_and_wastes_less_than_one_each(sizes, total):
    cap = fair_share(sizes, total)
    given_out = sum(min(size, cap) for size in sizes)
    assert min(sum(sizes), total) - len(sizes) <= given_out <= total
