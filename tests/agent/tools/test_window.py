import pytest

from sessions_app.agent import actions, boundary, halting
from sessions_app.context.errors import Refused
from sessions_app.context.events import Pause, ResetRequest, User
from sessions_app.store.log import editing
from tests.chat import words
from tests.provider import call, calls, raw_call, say


def results(chat):
    return [result.text for result in chat.events("tool_result")]


def test_new_context_waits_for_every_result_of_its_batch(chat, provider):
    provider.script(calls(call("new_context"), call("notes", action="list")), say("Done."))
    chat.send("Work")
    kinds = [event.kind for event in chat.events("tool_result", "checkpoint")]
    assert kinds == ["tool_result", "tool_result", "checkpoint"]
    assert "There are no notes yet." in provider.requests[-1].text


@pytest.mark.parametrize(
    "write",
    [
        call("notes", action="write", name="facts"),
        raw_call("notes", '{"action": "write", "name'),
        call("todo_write", todos=[{"content": "x", "status": "someday"}]),
    ],
)
def test_a_failed_write_in_the_batch_cancels_the_reset(chat, provider, write):
    provider.script(calls(call("new_context", handoff="Saved it."), write), say("I see."))
    chat.send("Work")
    assert chat.meter.window == 1
    assert "No new window" in provider.requests[-1].text


def test_a_handoff_over_its_limit_is_refused_and_never_cut(custom_chat, provider):
    chat = custom_chat(handoff_max_chars=100)
    provider.script(call("new_context", handoff="x" * 101), say("I see."))
    chat.send("Work")
    assert results(chat) == [
        "The handoff has 101 characters, and the limit here is 100. Shorten it."
    ]
    assert chat.meter.window == 1


def test_a_small_window_lowers_the_handoff_limit(new_chat):
    chat = new_chat(context_window=4096)
    chat.send("Work")
    with pytest.raises(Refused, match=r"the limit here is \d{4}\."):
        actions.compact(chat.session, words(2000))


@pytest.mark.parametrize("arguments", ["", "{}", '{"handoff": null}', '{"handoff": ""}'])
def test_an_empty_handoff_counts_as_omitted(chat, provider, arguments):
    provider.script(raw_call("new_context", arguments), say("Done."))
    chat.send("Work")
    assert chat.meter.window == 2


def test_an_empty_reply_after_the_models_own_reset_ends_the_turn_quietly(chat, provider):
    provider.script(calls(call("new_context"), text="All done."), say(""))
    chat.send("Work")
    assert (chat.meter.window, chat.events("error"), chat.state.running) == (2, [], False)
    chat.send("Next")
    assert chat.events("assistant")[-1].text == "OK"


@pytest.mark.parametrize("extra", [[], [call("notes", action="append", name="n", content="x")]])
def test_a_model_that_keeps_asking_for_a_new_window_is_stopped(chat, provider, extra):
    provider.always(calls(call("new_context"), *extra))
    chat.send("Work")
    assert len(provider.requests) == boundary.MAX_IDLE_RESETS + 1
    assert "kept asking" in chat.events("pause")[0].text
    assert extra or chat.meter.window == 2


def test_get_context_remaining_gives_both_headrooms_and_says_when_it_guesses(chat, provider):
    remaining = call("get_context_remaining")
    provider.script(
        calls(remaining, usage="missing"), calls(remaining, usage={"input": 900, "output": 20})
    )
    chat.send("How much is left?")
    guessed, measured = results(chat)
    assert "not yet measured" in guessed
    assert measured == "Window 1: 6862 tokens left before the hard limit, 6248 before rollover."


@pytest.mark.parametrize(("reason", "window"), [("interrupted", 2), ("stopped", 1)])
def test_a_requested_reset_survives_a_crash_but_not_a_stop(chat, reason, window):
    chat.send("Work")
    with editing(chat.session.pk) as log:
        log.append(User(text="More work"))
        log.append(ResetRequest(reason="model", handoff="Half way"))
        halting.halt(log, Pause(reason=reason, text="Halted."))
    chat.forget()
    chat.resume()
    assert chat.meter.window == window


def test_reading_history_between_resets_is_work(chat, provider):
    read = call("history", action="read", seq=3, offset=5000)
    provider.script(*[read, call("new_context")] * (boundary.MAX_IDLE_RESETS + 2), say("Read."))
    chat.send(words(9000))
    assert chat.events()[-1].text == "Read."
