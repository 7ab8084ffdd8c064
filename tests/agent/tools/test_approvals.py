"""A write to a folder waits for the user."""

import pytest

from sessions_app.agent import actions
from sessions_app.agent.outcomes import describe
from sessions_app.context.errors import Conflict
from tests.chat import eventually
from tests.provider import call, calls


def write(name):
    return call("write_file", path=name, content="text")


def written(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def waiting(new_chat, provider, tmp_path):
    """A session whose model has asked to write a and b, and to list the folder."""
    chat = new_chat(workspace=str(tmp_path))
    provider.script(calls(write("a"), write("b"), call("list_files")))
    chat.post("Write two files")
    eventually(lambda: describe(chat.session)["status"] == "waiting")
    return chat


def answer(chat, **options):
    actions.answer_approval(chat.session, chat.state.approvals[0].call.id, **options)


def test_each_call_gets_its_own_answer(waiting, provider, tmp_path):
    waiting.forget()
    assert [asked.call.name for asked in waiting.state.approvals] == ["write_file"] * 2
    answer(waiting, allowed=False)
    assert (describe(waiting.session)["status"], written(tmp_path)) == ("waiting", [])
    answer(waiting, allowed=True)
    eventually(lambda: not waiting.session.running)
    results = [m.text for m in provider.requests[-1].messages if m.role == "tool"]
    assert results[0] == "Not run: the user declined this call."
    assert results[2] == "b (4 bytes)"
    assert not waiting.session.owner.allowed_tools.exists()
    assert waiting.replays()


def test_always_covers_waiting_and_later_calls_of_that_tool_alone(waiting, provider, tmp_path):
    answer(waiting, allowed=True, always=True)
    eventually(lambda: not waiting.session.running)
    provider.script(write("c"), call("edit_file", path="c", new_text="more"))
    waiting.post("Go on")
    [asked] = eventually(lambda: waiting.state.approvals)
    assert (asked.call.name, written(tmp_path)) == ("edit_file", ["a", "b", "c"])


def test_stop_runs_nothing_and_the_session_goes_on(waiting, provider, tmp_path):
    first, second = waiting.state.approvals
    actions.answer_approval(waiting.session, first.call.id, allowed=True)
    waiting.stop()
    with pytest.raises(Conflict):
        actions.answer_approval(waiting.session, second.call.id, allowed=True)
    assert describe(waiting.session)["status"] == "idle"
    waiting.send("Never mind")
    assert waiting.events("assistant")[-1].text == "OK"
    assert written(tmp_path) == []


def test_an_approval_is_for_the_folder_that_it_was_asked_for(waiting, tmp_path, tmp_path_factory):
    waiting.configure(workspace=str(other := tmp_path_factory.mktemp("other")))
    answer(waiting, allowed=True, always=True)
    eventually(lambda: not waiting.session.running)
    assert (written(tmp_path), written(other)) == (["a", "b"], [])
