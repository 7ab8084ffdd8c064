import io
import zipfile

import pytest

from sessions_app.agent import keepsakes
from sessions_app.context.errors import Conflict
from sessions_app.store import notes
from tests.chat import words
from tests.provider import call, calls


@pytest.fixture
def use(chat, provider):
    def run(**arguments):
        provider.script(call("notes", **arguments))
        chat.send("Go")
        return chat.events("tool_result")[-1]

    return run


def test_notes_are_written_appended_listed_searched_read_and_deleted(chat, use):
    use(action="write", name="trip", content="Booked the ferry")
    use(action="append", name="trip", content="Hotel in Porto", query=None, offset="")
    use(action="append", name="food", content="No shellfish")
    assert [line.split()[0] for line in use(action="list").text.splitlines()] == ["food", "trip"]
    assert use(action="search", query="hotels").text.startswith("trip: ")
    assert use(action="read", name="trip").text == "Booked the ferry\nHotel in Porto"
    use(action="delete", name="trip")
    assert chat.notes == {"food": "No shellfish"}


def test_parallel_appends_all_land_in_order(chat, provider):
    provider.script(calls(*(call("notes", action="append", name="n", content=c) for c in "abc")))
    chat.send("Go")
    assert chat.notes == {"n": "a\nb\nc"}


def test_no_note_is_written_unless_the_model_writes_it(chat):
    for _ in range(4):
        chat.send(words(2500))
    assert (chat.meter.window, chat.notes) == (2, {})


def test_a_long_note_is_read_page_by_page(chat, use):
    content, read = words(4000), ""
    use(action="write", name="long", content=content)
    while len(read) < len(content):
        read += use(action="read", name="long", offset=len(read)).text.partition("\n[")[0]
    assert read == content


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"action": "write", "name": "n"}, "needs a name and some content"),
        ({"action": "append", "content": "x"}, "needs a name and some content"),
        ({"action": "write", "name": "a\nb", "content": "x"}, "one line"),
        ({"action": "write", "name": "n", "content": "x" * 100_001}, "limit is 100000"),
        ({"action": "read", "name": "nothing"}, "no notes yet"),
        ({"action": "search"}, "needs a query"),
        ({"action": "list", "offset": 999}, "smaller offset"),
        ({"action": "burn"}, '"list","read","write"'),
        ({}, "missing required field `action`"),
    ],
)
def test_a_bad_call_says_how_to_mend_it(chat, use, provider, arguments, advice):
    result = use(**arguments)
    assert result.failed
    assert advice in result.text
    assert chat.notes == {}


def test_the_number_of_notes_is_limited(chat, use, monkeypatch):
    monkeypatch.setattr(notes, "MAX_NOTES", 1)
    use(action="write", name="one", content="x")
    assert "at most 1 notes" in use(action="write", name="two", content="x").text
    assert not use(action="write", name="one", content="y").failed


def test_a_stale_edit_by_the_user_overwrites_nothing(chat, use):
    use(action="write", name="n", content="first")
    seen = chat.session.notes.get().seq
    use(action="write", name="n", content="second")
    with pytest.raises(Conflict):
        keepsakes.save_note(chat.session, "n", "mine", seen)
    assert chat.notes == {"n": "second"}


def test_notes_download_as_markdown_files_with_safe_names(chat):
    for name in ("plan.md", "plan", "../up", "笔记"):
        keepsakes.save_note(chat.session, name, f"# {name}", None)
    archive = zipfile.ZipFile(io.BytesIO(notes.as_zip(chat.session)))
    assert archive.namelist() == ["笔记.md", "_up.md", "plan.md", "2-plan.md"]
    assert archive.read("笔记.md").decode() == "# 笔记"
