"""Queue, steer and stop."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from sessions_app.agent import actions
from sessions_app.context.errors import Conflict
from sessions_app.store import live
from tests.chat import eventually, words
from tests.provider import call, calls, say, stall


def said(request):
    return [m.text for m in request.messages if m.role == "user" and not m.text.startswith("[")]


def test_messages_sent_during_a_turn_are_delivered_once_and_in_order(chat, provider):
    hold = threading.Event()
    provider.script(say("First reply", hold=hold))
    chat.post("one")
    provider.wait_for(1)
    chat.post("two")
    chat.post("three")
    assert [message.text for message in chat.state.standing.queue] == ["two", "three"]
    hold.set()
    chat.wait()
    assert list(map(said, provider.requests)) == [["one"], ["one", "two"], ["one", "two", "three"]]
    assert len(chat.events("user")) == 3
    assert chat.replays()


def test_a_steering_message_joins_at_the_next_boundary(chat, provider):
    hold = threading.Event()
    provider.script(calls(call("notes", action="list"), text="Let me look.", hold=hold))
    chat.post("one")
    provider.wait_for(1)
    chat.post("later")
    chat.post("now", steer=True)
    hold.set()
    chat.wait()
    assert [m.role for m in provider.requests[1].messages[-2:]] == ["tool", "user"]
    assert list(map(said, provider.requests[1:])) == [["one", "now"], ["one", "now", "later"]]


def test_a_message_sent_during_a_summary_is_delivered_after_it(new_chat, provider):
    chat, hold = new_chat(preset="standard"), threading.Event()
    chat.send(words(3000))
    provider.script(say("The summary", hold=hold))
    actions.compact(chat.session)
    provider.wait_for(2)
    chat.post("meanwhile")
    hold.set()
    chat.wait()
    assert "The summary" in provider.requests[2].messages[0].text
    assert [r.text.count("meanwhile") for r in provider.requests] == [0, 0, 1]


def test_stop_closes_the_connection_keeps_the_words_and_holds_the_queue(chat, provider):
    provider.script(stall("So far so good"))
    chat.post("one")
    eventually(lambda: (d := live.draft_of(chat.session.pk)) and d.text.endswith("good"))
    chat.post("two")
    chat.stop()
    assert not chat.session.running
    eventually(lambda: provider.requests[0].disconnected)
    assert [(r.text, r.finish) for r in chat.events("assistant")] == [("So far so good", "partial")]
    assert [message.text for message in chat.state.standing.queue] == ["two"]

    chat.send("three")
    assert list(map(said, provider.requests[1:])) == [["one", "two"], ["one", "two", "three"]]
    assert chat.replays()


def test_stop_cancels_a_running_summary(new_chat, provider):
    chat = new_chat(preset="standard")
    chat.send(words(3000))
    provider.script(stall("Goal: half a"))
    actions.compact(chat.session)
    provider.wait_for(2)
    chat.stop()
    chat.send("Go on")
    assert chat.meter.window == 1
    assert "half a" not in provider.requests[-1].text


def test_a_queued_message_can_be_withdrawn(chat, provider):
    provider.script(stall())
    chat.post("one")
    provider.wait_for(1)
    chat.post("a mistake")
    actions.withdraw(chat.session, chat.events("user")[-1].seq)
    chat.stop()
    chat.resume()
    assert said(provider.requests[-1]) == ["one"]


def test_compact_is_refused_during_a_turn(chat, provider):
    provider.script(stall())
    chat.post("one")
    with pytest.raises(Conflict, match="A turn is running"):
        actions.compact(chat.session)


def test_a_change_of_settings_in_mid_reply_waits_for_the_boundary(chat, provider):
    hold = threading.Event()
    provider.script(calls(call("notes", action="list"), text="Let me look.", hold=hold))
    chat.post("one")
    provider.wait_for(1)
    chat.configure(instructions="Answer in French.", temperature=0.2)
    hold.set()
    chat.wait()
    assert "Answer in French." in provider.requests[1].system
    assert provider.requests[1].body["temperature"] == 0.2
    assert chat.replays()


def test_messages_sent_at_once_from_many_threads_each_arrive_once(chat, provider):
    session = chat.session

    def send(number):
        actions.send(session, f"message {number}")
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(send, range(12)))
    chat.wait()
    assert said(provider.requests[-1]) == [message.text for message in chat.events("user")]
    assert len(provider.requests) == 12


def test_deleting_a_session_ends_its_turn(chat, provider):
    provider.script(stall())
    chat.post("one")
    provider.wait_for(1)
    actions.delete(chat.session)
    assert eventually(lambda: provider.requests[0].disconnected)


def test_a_steer_that_stop_held_back_still_steers_its_request(chat, provider):
    provider.script(stall(), call("new_context"))
    chat.post(words(900, "TASK"))
    provider.wait_for(1)
    chat.post(words(60), steer=True)
    chat.stop()
    chat.send("Go on")
    assert provider.requests[2].text.count("TASK") == 1


def test_a_handoff_typed_after_stop_holds_for_the_next_turn(chat, provider):
    provider.script(stall(), call("new_context"))
    chat.post("one")
    provider.wait_for(1)
    chat.stop()
    chat.compact("MY-HANDOFF")
    chat.send(words(60))
    assert "MY-HANDOFF" in chat.events("checkpoint")[1].text


@pytest.mark.parametrize("preset", ["standard-rollover", "standard"])
def test_more_steering_than_a_window_holds_waits_for_the_next_turn(new_chat, provider, preset):
    chat, hold = new_chat(preset=preset, context_window=4096), threading.Event()
    provider.window = 4096
    provider.script(calls(call("todo_write", todos=[]), text="Let me plan.", hold=hold))
    chat.post("Begin")
    provider.wait_for(1)
    tags = [f"steer-{number:02}" for number in range(45)]
    for tag in tags:
        chat.post(words(120, tag), steer=True)
    hold.set()
    chat.wait()
    assert not chat.events("error")
    assert [event.message_seq for event in chat.events("delivery")] == [
        event.seq for event in chat.events("user")[1:]
    ]
    assert all(any(tag in request.text for request in provider.requests) for tag in tags)
