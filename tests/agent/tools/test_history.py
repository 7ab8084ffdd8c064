import re

import msgspec
import pytest

from sessions_app.agent import actions, branches
from sessions_app.agent.tools.base import Use
from sessions_app.agent.tools.history import HEADING, HISTORY, Arguments
from sessions_app.context import tokens
from sessions_app.context.errors import Refused
from sessions_app.context.events import Assistant, FileWrite, User
from sessions_app.context.parts import FileRef, Text
from sessions_app.store import files
from sessions_app.store.log import editing
from tests.chat import words
from tests.provider import call, calls, overflow, say


def history(chat, room=1500, **arguments):
    return HISTORY.run(Use(chat.session, chat.state, room), Arguments(**arguments)).text


def record(chat, *texts):
    """Log each text with a reply, and roll over with all of them beyond the tail's reach."""
    chat.send("Hello")
    seqs = []
    with editing(chat.session.pk) as log:
        for text in [*texts, words(1000)]:
            seqs.append(log.append(User(text=text)).seq)
            log.append(Assistant(parts=(Text(text=f"Noted {len(seqs)}."),)))
    chat.compact()
    return seqs


def test_its_schema_is_small():
    spec = HISTORY.spec
    schema = msgspec.json.encode((spec.name, spec.description, spec.parameters)).decode()
    assert tokens.count(schema) <= 110


def test_a_model_finds_what_left_the_window_and_never_its_own_search(chat, provider):
    seq, _ = record(chat, "The gate code is 7391.")
    searching = call("history", action="search", query="gate code")
    provider.script(searching, searching, say("7391"))
    chat.send("continue")
    at = chat.events("user")[1].at
    for result in chat.events("tool_result"):
        assert result.text.splitlines()[:-1] == [
            HEADING,
            f"[seq {seq}, window 1, user, {at:%Y-%m-%d}] The gate code is 7391.",
        ]
    assert "7391" in provider.requests[-1].text


def test_search_leaves_out_what_the_window_shows(chat):
    chat.send("The gate code is 7391.")
    assert history(chat, query="gate").startswith("No match outside this window")


def test_search_pages_through_every_hit_within_its_room(chat):
    seqs = record(chat, *(f"Invoice {words(20, str(n))}" for n in range(25)))[:-1]
    found, offset = [], 0
    while offset is not None:
        page = history(chat, room=400, query="invoice", offset=offset)
        assert tokens.count(page) <= 400
        found += map(int, re.findall(r"\[seq (\d+)", page))
        offset = (more := re.search(r"offset=(\d+)", page)) and int(more[1])
    assert sorted(found) == seqs


def test_pages_shrink_as_the_window_fills(chat):
    record(chat, *(f"Invoice {words(40, str(n))}" for n in range(40)))
    roomy = tokens.count(history(chat, query="invoice"))
    for _ in range(2):
        chat.send(words((chat.meter.until_rollover - 600) * 3 // 4))
    assert chat.meter.window == 2
    assert tokens.count(history(chat, query="invoice")) < chat.meter.until_rollover / 2 < roomy


def test_read_shows_the_messages_around_a_seq_in_order(chat):
    _, seq, *_ = record(chat, "First.", "Second.", "Third.")
    said = re.findall(r"\] (.*)", history(chat, action="read", seq=seq))
    assert said[:5] == ["First.", "Noted 1.", "Second.", "Noted 2.", "Third."]


def test_read_from_the_first_seq_of_a_window_starts_at_its_first_message(chat):
    record(chat)
    assert re.findall(r"\] (.*)", history(chat, seq=1))[0] == "Hello"


def test_the_hidden_part_of_a_paste_can_be_searched_and_paged_to_its_end(chat):
    paste = "".join(f"Line {n}: 数据 {words(6)}\n" for n in range(700))
    chat.send(paste)
    [message] = chat.events("user")
    assert "Line 400:" not in message.shown
    assert "Line 400:" in history(chat, query="400")
    page, read = message.shown, ""
    start = int(re.search(r"offset=(\d+)", page)[1])
    while more := re.search(r"history read seq=(\d+) offset=(\d+)", page):
        page = history(chat, seq=int(more[1]), offset=int(more[2]))
        assert tokens.count(page) <= 1500
        read += re.sub(r"\n\[[\d,]+ more characters.*", "", page.split("] ", 1)[1])
    assert read == paste[start:]


def test_a_file_is_found_by_page_and_read_by_its_seq(chat):
    chat.send("Hello")
    ref = FileRef(name="lease.pdf", digest="d", media_type="application/pdf", size=1, pages=2)
    with editing(chat.session.pk) as log:
        files.keep(log.session, files.Upload(ref, b"", "Cover\fThe deposit is 900."))
        seq = log.append(FileWrite(file=ref)).seq
    assert f"[seq {seq}, window 1, page 2, offset 6, file lease.pdf" in history(
        chat, query="deposit"
    )
    assert history(chat, seq=seq, offset=6).endswith("] The deposit is 900.")


def test_rejected_withdrawn_and_queued_messages_stay_out(chat, provider):
    provider.script(say("secret rejected"))
    chat.send("Hello")
    rejected = chat.events("assistant")[0].seq
    branches.regenerate(chat.session, rejected)
    chat.wait()
    with editing(chat.session.pk) as log:
        withdrawn, queued = (log.append(User(text="secret", queued=True)).seq for _ in range(2))
    actions.withdraw(chat.session, withdrawn)
    assert "secret" not in history(chat, query="secret") + history(chat, seq=1)
    for seq in (rejected, withdrawn, queued):
        with pytest.raises(Refused, match="not part of the conversation"):
            history(chat, seq=seq)


def test_a_bad_call_says_how_to_mend_it(chat):
    seq, _ = record(chat, "The gate code is 7391.")
    for arguments, mend in [
        ({"action": "search", "query": " "}, "needs a query"),
        ({"action": "read", "query": "gate"}, "needs a seq"),
        ({"seq": 10**30}, f"from 1 to {chat.state.seq}"),
        ({"seq": -1}, "from 1 to"),
        ({"seq": seq, "offset": 10**30}, "only 22 characters"),
        ({"query": "gate", "offset": 10**30}, "only 1 hits"),
    ]:
        with pytest.raises(Refused, match=mend):
            history(chat, **arguments)


BURIED = f"{words(2000)} The walrus weighs 773 kg. {words(1800)}"


@pytest.mark.parametrize(
    ("message", "step"),
    [
        (BURIED, overflow(window=4096)),
        ("Save it", calls(call("save", body=BURIED), call("new_context"), text="Saving.")),
    ],
    ids=["the request", "a call's arguments"],
)
def test_search_finds_what_a_checkpoint_cut_from(chat, provider, message, step):
    provider.script(step, call("history", action="search", query="walrus"))
    chat.send(message)
    assert ["773 kg" in request.text for request in provider.requests[1:]] == [False, True]
