"""No provider fault is stored as a success, and the next message always works."""

import pytest

from sessions_app.agent import calling
from sessions_app.llm import timeouts
from sessions_app.models import Provider
from tests.provider import call, calls, cut, fail, no_tools, raw_call, say, stall, unfinished
from tests.server import free_port


def assert_next_message_works(chat, provider):
    provider.always(say("Back again"))
    chat.send("Hello?")
    assert chat.events()[-1].text == "Back again"
    assert chat.replays()


@pytest.mark.parametrize(
    "fault", [fail(429), fail(500), fail(503), cut("Half"), unfinished("Half")]
)
def test_a_passing_fault_is_retried_in_view(chat, provider, fault):
    provider.script(fault, say("Whole"))
    chat.send("Hello")
    assert [info.topic for info in chat.events("info")] == ["retry"]
    assert [reply.text for reply in chat.events("assistant")] == ["Whole"]
    assert provider.requests[0].body == provider.requests[1].body


def test_retries_are_bounded(chat, provider):
    provider.always(fail(500))
    chat.send("Hello")
    assert len(provider.requests) == len(calling.BACK_OFF_SECONDS) + 1
    assert chat.events()[-1].kind == "error"
    assert_next_message_works(chat, provider)


def test_retry_after_is_honoured(chat, provider):
    provider.script(fail(429, headers={"Retry-After": "1"}))
    chat.send("Hello")
    refused, retried = provider.requests
    assert retried.received_at - refused.received_at >= 1
    assert "again in 1 s" in chat.events("info")[0].text


def test_a_retry_after_of_an_hour_fails_the_turn_instead(chat, provider):
    provider.script(fail(429, headers={"Retry-After": "3600"}))
    chat.send("Hello")
    assert (len(provider.requests), chat.events()[-1].kind) == (1, "error")


@pytest.mark.parametrize("fault", [cut, unfinished, stall])
def test_a_stream_that_never_ends_well_keeps_its_words_marked(chat, provider, monkeypatch, fault):
    monkeypatch.setattr(timeouts, "STALL_SECONDS", 0.3)
    monkeypatch.setattr(calling, "BACK_OFF_SECONDS", ())
    provider.always(fault("Half a reply"))
    chat.send("Hello")
    assert [reply.finish for reply in chat.events("assistant")] == ["partial"]
    assert chat.events()[-1].kind == "error"
    assert_next_message_works(chat, provider)


@pytest.mark.parametrize("empty", [say(""), say(" \n"), say("", reasoning="Hmm.")])
def test_an_empty_reply_is_an_error(chat, provider, empty):
    provider.script(empty)
    chat.send("Hello")
    assert not chat.events("assistant")
    assert "empty reply" in chat.events("error")[0].text
    assert_next_message_works(chat, provider)


@pytest.mark.parametrize("arguments", ['{"action": "li', "[1]", "null", "[" * 5000])
def test_broken_arguments_get_a_result_that_says_so(chat, provider, arguments):
    provider.script(raw_call("notes", arguments), say("Sorry."))
    chat.send("Hello")
    (result,) = chat.events("tool_result")
    assert result.failed
    assert "JSON" in result.text
    assert_next_message_works(chat, provider)


def test_a_call_that_was_cut_off_is_never_run_or_replayed(chat, provider):
    half = raw_call("notes", '{"action": "write", "name": "n", "content": "CUT')
    provider.script(calls(half, text="Saving.", finish="length"))
    chat.send("Hello")
    assert not chat.events("tool_result")
    assert_next_message_works(chat, provider)
    assert "CUT" not in provider.requests[-1].text


def test_reused_call_ids_are_made_unique(chat, provider):
    same = raw_call("notes", '{"action": "list"}', id="call_0")
    provider.script(calls(same, same), same, say("Done."))
    chat.send("Hello")
    ids = [each.id for message in provider.requests[-1].messages for each in message.calls]
    assert len(set(ids)) == 3


def test_a_server_that_refuses_tools_gets_none_and_still_rolls_over(chat, provider):
    provider.always(lambda request: no_tools() if request.tools else say("OK"))
    for _ in range(5):
        chat.send("stone " * 2000)
    assert [bool(request.tools) for request in provider.requests] == [True] + [False] * 5
    assert "new_context" not in provider.requests[-1].text
    assert "window" not in provider.requests[1].text
    assert [c.method for c in chat.events("checkpoint")] == ["rollover"]


def test_a_wrong_key_is_named_and_never_stored(chat, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-wrong-one")
    chat.send("Hello")
    assert "key" in chat.events("error")[0].text
    assert "sk-the-wrong-one" not in str(chat.events())
    assert chat.events("user")[0].text == "Hello"


def test_an_unreachable_server_fails_the_turn_with_its_address(new_chat):
    address = f"http://127.0.0.1:{free_port()}"
    Provider.objects.create(name="away", kind="openai-chat", base_url=address)
    chat = new_chat(model="away:model")
    chat.send("Hello")
    assert address in chat.events("error")[0].text


def test_an_unknown_tool_is_answered_with_the_real_ones(chat, provider):
    provider.script(call("shell", command="ls"))
    chat.send("Hello")
    assert "You have: new_context" in chat.events("tool_result")[0].text
