"""The four ways into a new window, judged by what the provider receives."""

import pytest

from sessions_app.agent import actions
from sessions_app.context.errors import Conflict
from tests.chat import words
from tests.provider import call, calls, overflow, say

PROTOCOLS = ["openai-chat:scripted", "openai:scripted", "anthropic:scripted", "google:scripted"]


def reasons(chat):
    return [(c.method, c.reason) for c in chat.events("checkpoint")]


@pytest.mark.parametrize("model", PROTOCOLS)
def test_the_model_rolls_over_with_its_notes_and_handoff(new_chat, provider, model):
    chat = new_chat(model=model, context_window=8192)
    chat.send(words(1500, "OLD-REQUEST"))
    provider.script(
        calls(
            call("new_context", handoff="Research is done; write it up."),
            call("notes", action="write", name="facts", content="Ship on Friday"),
            reasoning="Time to move on.",
        ),
        say("Written."),
    )
    chat.send("Plan the release")

    request = provider.requests[-1]
    assert len(provider.requests) == 3
    assert reasons(chat) == [("rollover", "model")]
    assert "Ship on Friday" in request.messages[0].text
    assert "Research is done; write it up." in request.messages[0].text
    assert request.text.count("Plan the release") == 1
    assert "OLD-REQUEST" not in request.text
    assert not any(message.calls for message in request.messages)
    assert chat.replays()


def test_pressure_rolls_over_before_the_request_that_would_not_fit(chat, provider):
    provider.window = 8192
    for number in range(5):
        chat.send(words(1500, f"PART-{number}"))

    assert reasons(chat) == [("rollover", "pressure")]
    assert [request.status for request in provider.requests] == [200] * 5
    assert provider.requests[-1].text.count("PART-4") == 1
    assert provider.requests[-1].tokens < 4096


@pytest.mark.parametrize("model", PROTOCOLS)
def test_pressure_in_mid_turn_keeps_the_request_and_the_unseen_result(new_chat, provider, model):
    chat = new_chat(model=model, context_window=8192)
    provider.script(
        call("notes", action="write", name="log", content=words(1400, "RESULT")), say("OK")
    )
    chat.send("Keep this")
    provider.script(*[call("notes", action="read", name="log")] * 4, say("Audited."))
    chat.send("Audit the log")

    (checkpoint,) = chat.events("checkpoint")
    first = next(r for r in provider.requests if checkpoint.text in r.text)
    assert checkpoint.reason == "pressure"
    assert len(provider.requests) == 7
    assert first.text.count("Audit the log") == 1
    assert "Keep this" not in first.text
    (result,) = (message for message in first.messages[1:] if words(1400, "RESULT") in message.text)
    # Gemini takes a call back only with its signature, so there the step crosses as text.
    assert bool(result.call_id) == (model != "google:scripted")
    assert chat.events("assistant")[-1].text == "Audited."


@pytest.mark.parametrize("model", PROTOCOLS)
def test_an_overflow_rolls_over_and_retries_with_less(new_chat, provider, model):
    chat = new_chat(model=model, context_window=8192)
    chat.send(words(3000, "OLD-REQUEST"))
    provider.script(overflow(window=8192), say("Here it is."))
    chat.send("And the total?")

    refused, retried = provider.requests[1:]
    assert reasons(chat) == [("rollover", "overflow")]
    assert retried.tokens < refused.tokens
    assert retried.text.count("And the total?") == 1
    assert chat.events("assistant")[-1].text == "Here it is."


def test_compact_rolls_over_an_idle_session_with_no_model_call(chat, provider):
    chat.send(words(2000, "OLD-REQUEST"))
    chat.send("/compact Next, the budget.")
    assert len(provider.requests) == 1
    assert reasons(chat) == [("rollover", "manual")]

    chat.send("Go on")
    assert "Next, the budget." in provider.requests[-1].messages[0].text
    assert "OLD-REQUEST" not in provider.requests[-1].text


def test_compact_is_refused_until_something_has_happened(chat):
    with pytest.raises(Conflict, match="Nothing has happened"):
        actions.compact(chat.session)
    chat.send("Hello")
    chat.compact()
    with pytest.raises(Conflict, match="Nothing has happened"):
        actions.compact(chat.session)


def test_only_a_chosen_handoff_crosses(chat):
    chat.send(words(2000))
    chat.compact()
    (checkpoint,) = chat.events("checkpoint")
    assert checkpoint.bare
    assert "## Handoff" not in checkpoint.text


@pytest.mark.parametrize(
    ("reason", "size", "script"),
    [("model", 10, [call("new_context")]), ("overflow", 10, [overflow()]), ("pressure", 4000, [])],
)
def test_no_rollover_calls_the_model(chat, provider, reason, size, script):
    chat.send(words(4000))
    provider.script(*script)
    chat.send(words(size))
    assert reasons(chat) == [("rollover", reason)]
    assert len(provider.requests) == 2 + len(script)
