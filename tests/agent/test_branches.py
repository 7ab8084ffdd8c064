import threading

import pytest

from sessions_app.agent import branches, keepsakes
from sessions_app.context.errors import Refused
from sessions_app.models import CustomPreset, Session
from sessions_app.store import search
from tests.chat import Chat, words
from tests.provider import call, calls, say, stall


def write(content, name="n"):
    return call("notes", action="write", name=name, content=content)


def test_a_fork_has_the_history_and_notes_of_that_moment(chat, provider):
    provider.script(write("early"), say("One"), write("late"), say("Two"))
    chat.send("First about walruses")
    seq = chat.session.last_seq
    chat.send("Second")
    fork = Chat(branches.fork(chat.session, seq))
    fork.send("Other")
    assert (fork.notes, chat.notes) == ({"n": "early"}, {"n": "late"})
    assert provider.requests[-1].extends(provider.requests[1])
    assert "Second" not in provider.requests[-1].text
    assert search.find(fork.session, "walrus")
    assert fork.replays()


def test_a_fork_starts_at_a_balanced_boundary(chat, provider):
    provider.script(calls(write("a", "a"), write("b", "b")), say("Done"))
    chat.send("Work")
    fork = Chat(branches.fork(chat.session, chat.events("assistant")[0].seq))
    fork.resume()
    assert fork.notes == {"a": "a", "b": "b"}
    assert provider.requests[-1].body == provider.requests[1].body


def test_a_fork_takes_no_queue(chat, provider):
    provider.script(stall())
    chat.post("one")
    provider.wait_for(1)
    chat.post("queued")
    fork = Chat(branches.fork(chat.session))
    fork.send("two")
    assert "queued" not in provider.requests[-1].text
    assert chat.session.running


def test_a_fork_with_another_preset_opens_with_a_checkpoint(new_chat, provider):
    chat = new_chat(preset="standard")
    chat.send("Hello")
    fork = Chat(branches.fork(chat.session, preset="standard-rollover"))
    assert (fork.meter.window, fork.session.preset_locked, len(provider.requests)) == (2, True, 1)
    fork.send("Go on")
    assert "new_context" in provider.requests[-1].tools


def test_a_fork_past_the_end_is_refused(chat):
    with pytest.raises(Refused, match="no event 9"):
        branches.fork(chat.session, 9)


def test_a_rejected_reply_never_comes_back(chat, provider):
    provider.script(write("kept"), say("Fine"), write("REJECTED"), say("REJECTED walrus"))
    chat.send("First")
    chat.send("Second")
    chat.configure(instructions="Be brief.")
    keepsakes.pin(chat.session, "A pin")
    assert branches.regenerate(chat.session, chat.events("assistant")[-1].seq) == chat.session
    chat.wait()
    assert chat.notes == {"n": "kept"}
    assert "Be brief." in provider.requests[-1].system
    chat.compact()
    chat.send("What about the walrus?")
    assert "REJECTED" not in provider.requests[4].text + provider.requests[-1].text
    assert "A pin" in provider.requests[-1].text
    assert all("REJECTED" not in hit.text for hit in search.find(chat.session, "walrus"))
    assert "REJECTED walrus" in [reply.text for reply in chat.events("assistant")]
    assert chat.replays()


def test_a_rewind_leaves_the_users_own_later_edit_of_a_note(chat, provider):
    provider.script(write("by the model"), say("Done"))
    chat.send("Work")
    keepsakes.save_note(chat.session, "n", "by me", chat.session.notes.get().seq)
    branches.regenerate(chat.session, chat.events("assistant")[-1].seq)
    chat.wait()
    assert chat.notes == {"n": "by me"}


def test_rewinding_twice_undoes_the_notes_of_both_turns(chat, provider):
    provider.script(write("one"), say("A"), write("two"), say("B"))
    chat.send("First")
    chat.send("Second")
    first, second = chat.events("user")
    for message, notes in ((second, {"n": "one"}), (first, {})):
        branches.edit_message(chat.session, message.seq, "Changed")
        chat.wait()
        assert chat.notes == notes


def test_an_edit_replaces_the_message_and_all_after_it(chat, provider):
    for text in ("one", "tow", "three"):
        chat.send(text)
    branches.edit_message(chat.session, chat.events("user")[1].seq, "two")
    chat.wait()
    chat.forget()
    assert [m.text for m in provider.requests[-1].messages[1:]] == ["one", "OK", "two"]
    assert [m.text for m in chat.state.surface[1:]] == ["one", "OK", "two", "OK"]


def test_a_message_that_was_queued_is_edited_where_it_was_delivered(chat, provider):
    hold = threading.Event()
    provider.script(say("First reply", hold=hold))
    chat.post("one")
    provider.wait_for(1)
    chat.post("tow")
    hold.set()
    chat.wait()
    branches.edit_message(chat.session, chat.events("user")[1].seq, "two")
    chat.wait()
    assert [m.text for m in provider.requests[-1].messages[1:]] == ["one", "First reply", "two"]


def test_behind_a_checkpoint_an_edit_or_a_regeneration_forks(chat, provider):
    chat.send("First")
    chat.compact()
    before = chat.events()
    edited = Chat(branches.edit_message(chat.session, chat.events("user")[0].seq, "Changed"))
    edited.wait()
    again = Chat(branches.regenerate(chat.session, chat.events("assistant")[0].seq))
    again.wait()
    assert [request.messages[-1].text for request in provider.requests] == [
        "First",
        "Changed",
        "First",
    ]
    assert chat.events() == before


def test_the_first_reply_of_a_window_is_regenerated_in_place(chat, provider):
    chat.send("stone " * 4000)
    chat.send("river " * 4000)
    assert branches.regenerate(chat.session, chat.events("assistant")[-1].seq) == chat.session
    chat.wait()
    assert provider.requests[-1].body == provider.requests[-2].body


def test_a_fork_to_a_summarising_preset_opens_with_a_summary(chat, provider):
    chat.send(words(1500))
    provider.script(say("SUMMARY"))
    fork = Chat(branches.fork(chat.session, preset="standard"))
    fork.wait()
    assert "SUMMARY" in fork.events("checkpoint")[0].text


def test_an_edit_from_before_a_change_of_preset_keeps_the_new_preset(new_chat, provider):
    chat = new_chat(preset="standard")
    chat.send("Hello")
    fork = branches.fork(chat.session, preset="standard-rollover")
    chat.send("Again")
    Chat(branches.regenerate(fork, chat.events("assistant")[0].seq)).wait()
    assert "new_context" in provider.requests[-1].tools


@pytest.mark.parametrize("behind_a_checkpoint", [False, True])
def test_an_edited_steer_still_steers_its_request(chat, provider, behind_a_checkpoint):
    hold = threading.Event()
    provider.script(calls(call("notes", action="list"), text="Let me look.", hold=hold))
    chat.post(words(900, "TASK"))
    provider.wait_for(1)
    chat.post("In Frnch", steer=True)
    hold.set()
    chat.wait()
    if behind_a_checkpoint:
        chat.compact()
    provider.script(call("new_context"))
    Chat(branches.edit_message(chat.session, chat.events("user")[1].seq, words(60))).wait()
    assert provider.requests[-1].text.count("TASK") == 1


def test_an_edited_message_goes_before_a_held_queue(chat, provider):
    provider.script(stall())
    chat.post("oen")
    provider.wait_for(1)
    chat.post("two")
    chat.stop()
    branches.edit_message(chat.session, chat.events("user")[0].seq, "one")
    chat.wait()
    assert [m.text for m in provider.requests[-1].messages[1:]] == ["one", "OK", "two"]


def test_an_edit_of_the_first_message_keeps_a_preset_that_is_gone(custom_chat, provider):
    chat = custom_chat(system_prompt="You are a pirate.")
    chat.send("Hello")
    chat.compact()
    CustomPreset.objects.all().delete()
    Chat(branches.edit_message(chat.session, chat.events("user")[0].seq, "Ahoy")).wait()
    assert "pirate" in provider.requests[-1].system


def test_a_refused_edit_leaves_no_fork_behind(chat, settings):
    chat.send("Hello")
    chat.compact()
    settings.MAX_RUNNING_TURNS = 0
    with pytest.raises(Refused, match="turns running"):
        branches.edit_message(chat.session, chat.events("user")[0].seq, "Again")
    assert Session.objects.count() == 1
