from base64 import b64encode
from datetime import UTC, datetime

import pytest
from django.db import connection
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from sessions_app.context.events import (
    Assistant,
    FileWrite,
    Notice,
    ResetRequest,
    ToolResult,
    User,
)
from sessions_app.context.parts import FileRef, Reasoning, Text, ToolCall
from sessions_app.models import Session
from sessions_app.store import search
from sessions_app.store.search import finding

BASE64 = b64encode(bytes(range(0, 256, 2))).decode()
FILLER = [f"Line {n} is about nothing much." for n in range(10)]


@pytest.fixture
def indexed(db, django_user_model):
    """Makes a session of events, or of texts for user messages, numbered from 1."""

    def make(*events, user="ada", texts=None, **fields):
        owner, _ = django_user_model.objects.get_or_create(username=user)
        session = Session.objects.create(owner=owner, **fields)
        events = [User(text=event) if isinstance(event, str) else event for event in events]
        stamped = [replace(event, seq=seq, window=1) for seq, event in enumerate(events, 1)]
        search.add(session, stamped, texts or {})
        return session

    return make


def seqs(session, query, **options):
    return [hit.seq for hit in search.find(session, query, **options)]


def result(text, name="bash"):
    return ToolResult(call_id="1", name=name, text=text)


def call(name, arguments):
    return Assistant(parts=(ToolCall(id="1", name=name, arguments=arguments),))


def file(name):
    return FileWrite(file=FileRef(name=name, digest="d", media_type="text/plain", size=1))


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("We bought two kayaks.", "When did we buy a kayak?"),
        ("Meet at the Café Zürich.", "cafe zurich"),
        ("Meet at the cafe.", "CAFÉ"),
        ("Deadlock detected", "\x1b[31mDeadlock\x1b[0m"),
        ("Die Straße in Łódź", "strasse lodz"),
        ("Встреча в Москве", "МОСКВЕ"),
        ("बैठक दिल्ली में है", "दिल्ली"),
        ("我们周末去绿禾公园散步", "公园"),
        ("我们周末去绿禾公园散步", "我提到过哪个公园？"),
        ("我家的猫叫小白", "猫"),
        ("我曾经住在那里", "曾经"),
        ("用Django写的网站", "django"),
        ("明日は東京タワーへ行きます", "タワー"),
        ("ﾀﾜｰへ行きます", "タワー"),
        ("내일 서울에서 만나요", "서울"),
        ("พรุ่งนี้ไปกรุงเทพกัน", "กรุงเทพ"),
        ("call self.get_user_name() first", "get_user_name"),
        ("call self.get_user_name() first", "user name"),
        ("see parseHTTPResponse", "http response"),
        ("see parseHTTPResponse", "parsehttpresponse"),
        ("in src/app/models.py:42", "models.py"),
        ("in C:\\work\\plan.txt", "plan.txt"),
        ("\x1b[31mFAILED\x1b[0m", "failed"),
        ("before\0after", "after"),
        ("ship it 🚀", "🚀"),
        ("17.5,10.0.0.12,3", "10.0.0.12"),
        ("17.5,10.0.0.12,3", "17"),
        (f"signature={BASE64}", "signature"),
        (f"signature={BASE64}", BASE64),
        (f"signature={BASE64}", f'"{BASE64}"'),
        ("/Users/ada/Projects/shop/src/main/java/com/example/billing/InvoiceMailer", "mailer"),
        ("to be or not to be", "to be or not"),
    ],
)
def test_a_query_finds_its_message(indexed, text, query):
    hit = search.find(indexed(*FILLER, text, *FILLER), query)[0]
    assert (hit.seq, hit.window, hit.role, hit.text) == (11, 1, "user", text)


def test_a_whole_identifier_outranks_its_parts(indexed):
    session = indexed("raise max_retry_count", *FILLER, "count the max of each retry")
    assert seqs(session, "max_retry_count") == [1, 12]


def test_a_chinese_word_is_not_found_by_its_characters_alone(indexed):
    assert seqs(indexed("他在公园里", "公司的花园"), "公园") == [1]


def test_a_quoted_query_is_literal(indexed):
    session = indexed(
        "Error: Connection\n refused by db", "refused connection", "connections refused", "a -> b"
    )
    assert seqs(session, '"connection refused"') == [1]
    assert seqs(session, '"refused by cache"') == []
    assert seqs(session, '"->"') == [4]


def test_a_long_phrase_is_found_wherever_the_passages_part(indexed):
    phrase = " ".join(f"step{n}" for n in range(50))
    session = indexed(*(f"{'pad ' * n}{phrase}" for n in range(120, 200, 10)), "step0 step2")
    assert set(seqs(session, f'"{phrase}"', limit=30)) == set(range(1, 9))


def test_a_phrase_is_found_behind_many_near_misses(indexed):
    session = indexed("a blue whale swam past the boat", *["whale blue"] * 200)
    assert seqs(session, '"blue whale"') == [1]


def test_a_question_also_finds_the_reply_that_shares_no_word_with_it(indexed):
    session = indexed(*FILLER, "Which port does staging use?", "8443.", *FILLER)
    assert seqs(session, "What is the staging port?")[:2] == [11, 12]
    assert seqs(session, "staging port") == [11]


def test_the_speaker_and_the_date_count(indexed):
    def said(name, month):
        return User(text="I went hiking.", name=name, at=datetime(2024, month, 3, tzinfo=UTC))

    session = indexed(said("Ines", 3), said("Ines", 7), said("Omar", 7), said("Omar", 9))
    assert seqs(session, "Where did Ines hike in July?")[0] == 2
    assert seqs(session, "hiking 2024-03-03")[0] == 1
    assert seqs(session, "3") == []


def test_a_hit_lands_on_the_right_part_of_a_long_result_and_only_once(indexed):
    lines = [f"row {n} passed, marker{n}x" for n in range(400)]
    text = "\n".join(lines)
    session = indexed(result(text))
    for n in range(0, 399, 7):
        [hit] = search.find(session, f'"marker{n}x row"')
        assert lines[n] in hit.text
        assert text[hit.offset :].startswith(hit.text)


def test_one_long_result_does_not_fill_the_page(indexed):
    session = indexed("The timeout was raised.", *FILLER, result("timeout while reading\n" * 900))
    assert 1 in seqs(session, "timeout", limit=5)


def test_calls_and_handoffs_are_searched_and_echoes_are_not(indexed):
    session = indexed(
        call("bash", '{"command": "cd /srv\\nzebra --\\u5317\\u4eac"}'),
        ResetRequest(reason="model", handoff="Next: zebra."),
        Notice(topic="recall", text="zebra"),
        call("history", '{"query": "zebra"}'),
        call("new_context", '{"handoff": "zebra"}'),
        result("zebra", "history"),
        result("zebra", "notes"),
        Assistant(parts=(Reasoning(text="zebra"), Text(text="Done."))),
        call("bash", '{"command": "zebra'),
    )
    found = {hit.seq: hit.role for hit in search.find(session, "zebra")}
    assert found == {1: "assistant", 2: "handoff", 9: "assistant"}
    assert seqs(session, "北京") == [1]


def test_a_file_gives_its_page_and_outranks_what_was_read_from_it(indexed):
    text = "Cover\f" + "Other terms apply. " * 30 + "The deposit is 900."
    copy = result("deposit deposit", "search_files")
    session = indexed(file("lease.pdf"), copy, texts={"d": text})
    first, second = search.find(session, "deposit")
    assert (first.role, first.name, first.page, first.offset) == ("file", "lease.pdf", 2, 6)
    assert second.seq == 2


def test_excluded_events_make_way_for_others(indexed):
    session = indexed(*["apple"] * 100)
    assert seqs(session, "apple", exclude=range(3, 101)) == [2, 1]
    assert seqs(session, '"apple"', exclude=range(3, 101)) == [2, 1]


def test_a_search_can_be_held_to_some_events(indexed):
    session = indexed(*["apple"] * 100)
    for query in ("apple", '"apple"', "what about the apple"):
        assert seqs(session, query, only=[2]) == [2]
        assert seqs(session, query, only=[]) == []


def test_common_words_are_found_where_they_meet(indexed, monkeypatch):
    monkeypatch.setattr(finding, "SEARCH_HOLDERS", 20)
    apart = ["red"] * 60 + FILLER + ["fox"] * 60
    session = indexed(*apart, "red fox", *apart)
    assert seqs(session, "red fox")[0] == len(apart) + 1


def test_search_stays_within_a_session_or_a_user(indexed):
    first, second = indexed("apple one"), indexed("apple two")
    indexed("apple of another user", user="bo")
    indexed("apple in an unfinished import", complete=False)
    assert [hit.text for hit in search.find(first, "what about the apple")] == ["apple one"]
    everywhere = search.find_everywhere(first.owner, "apple")
    assert [hit.session_id for hit in everywhere] == [second.pk, first.pk]
    assert search.find(indexed(), "apple") == []


def test_removed_events_are_never_found(indexed):
    session, other = indexed("the old plan", "the new plan"), indexed("the old plan")
    search.remove(session, [1])
    assert seqs(session, "what was the old plan") == [2]
    assert seqs(other, "old") == [1]


def test_deleting_a_user_leaves_nothing_in_the_index(indexed):
    def rows():
        with connection.cursor() as cursor:
            for table in ("search_session", "search_passage"):
                cursor.execute(f"SELECT count(*) FROM {table}")
                yield cursor.fetchone()

    before = list(rows())
    session = indexed("a secret")
    scope = search.index.session_scope(session)
    session.owner.delete()
    assert list(rows()) == before
    assert search.index.holding(scope, [["secret"]], 10) == [[]]


def test_no_query_is_an_error(indexed):
    session = indexed("apple pie", "NEAR the door")
    syntax = ['"', "*", "(", "'", ":", "&", "!", "\\", "%s", "\0", "\ud800", " OR ", "NEAR", "99月"]

    @settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=HealthCheck)
    @given(st.lists(st.sampled_from(syntax) | st.text(max_size=4)).map("".join))
    def check(query):
        assert set(seqs(session, query)) <= {1, 2}
        assert "".join(piece for piece, _ in search.highlight(query, query)) == query

    check()
    assert seqs(session, "") == []
    assert seqs(session, " ".join(f"w{n % 999}" for n in range(100_000)) + " apple") == [1]


def test_matching_words_are_marked():
    assert search.highlight("<b>We bought</b> 绿禾公园", "did we buy 公园") == [
        ("<b>We ", False),
        ("bought", True),
        ("</b> 绿禾", False),
        ("公园", True),
    ]


def test_texts_are_ranked_without_an_index():
    texts = {"misc": "Filler. " * 300 + "We deploy on Friday.", "deploys": "Never.", "x": "No."}
    ranked = search.rank_texts("deploying friday", texts)
    assert [name for name, _ in ranked] == ["misc", "deploys"]
    assert ranked[0][1].endswith("We deploy on Friday.")
    assert search.rank_texts('"friday deploy"', texts) == []
