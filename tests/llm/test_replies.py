import asyncio
import subprocess
import sys
import threading

import pytest
from pydantic_ai import ModelResponse, RequestUsage

from sessions_app.context.parts import Reasoning
from sessions_app.llm import client, messages
from sessions_app.llm.endpoint import KINDS, Endpoint, from_environment
from sessions_app.llm.errors import ProviderError
from tests.provider import call, calls, raw_call, say

from .building import MODELS, looks_up, reply, request, result, streaming, until


async def test_text_and_reasoning_are_streamed_and_returned(server, ask):
    server.script(say("Two words", reasoning="Let me think"))
    answer = await ask("Hello")
    assert (answer.text, answer.reasoning, answer.finish) == ("Two words", "Let me think", "done")
    assert (ask.streamed(), ask.streamed("reasoning")) == ("Two words", "Let me think")
    assert server.requests[0].text == "Be brief.\nHello"
    assert server.requests[0].tools == ["look_up"]


@pytest.mark.parametrize("prefix", sorted(set(KINDS) - {"local"}))
async def test_every_prefix_works_from_the_environment(server, caller, monkeypatch, prefix):
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    client.warm_up(prefix)
    answer = await client.complete(from_environment(prefix, "a/b"), request(), print, {})
    assert answer.text == "OK"
    assert len(server.requests) == 1


async def test_the_built_in_model_is_called_without_keep_alive(server, caller, monkeypatch):
    monkeypatch.setattr("sessions_app.llm.local.server.base_url", lambda model: server.url)
    server.key = None
    answer = await client.complete(from_environment("local", "a/b"), request(), print, {})
    assert answer.text == "OK"
    assert server.requests[0].headers["Connection"] == "close"


async def test_a_slow_stream_arrives_whole_and_in_order(server, chat):
    text = " ".join(map(str, range(40)))
    server.script(say(text, rate=200))
    assert (await chat()).text == chat.streamed() == text


async def test_parallel_calls_come_with_their_arguments(server, ask):
    server.script(calls(call("look_up", word="雪 fall"), call("look_up"), text="Looking"))
    answer = await ask()
    arguments = [each.arguments.replace(": ", ":") for each in answer.calls]
    assert (answer.text, arguments) == ("Looking", ['{"word":"雪 fall"}', "{}"])


async def test_usage_counts_cached_and_reasoning_tokens_once(server, ask):
    server.script(say("Hi", usage={"input": 900, "cached": 800, "output": 70, "reasoning": 50}))
    usage = (await ask()).usage
    assert (usage.input, usage.cached, usage.output) == (900, 800, 70)
    assert usage.reasoning == (0 if ask.endpoint.kind == "anthropic" else 50)
    assert usage.cost is None  # The models are priced ones, but the server is not their maker's.


@pytest.mark.parametrize("model", ["openai:gpt-6-sol", MODELS["anthropic"], MODELS["google"]])
def test_a_reply_from_a_known_address_is_priced(model):
    kind, name = model.split(":")
    response = ModelResponse(
        [],
        usage=RequestUsage(input_tokens=900, output_tokens=70),
        model_name=name,
        provider_url=Endpoint(kind, kind, name).url,
    )
    assert messages.reply(response, model, request(), squeezed=False).usage.cost > 0


HALF = {"choices": [{"delta": {"content": "Half"}}]}


async def test_a_last_chunk_with_no_delta_keeps_its_finish_reason(server, chat):
    server.script(streaming(HALF, {"choices": [{"finish_reason": "length"}]}))
    assert (await chat()).finish == "limit"


async def test_events_that_are_not_objects_are_passed_over(server, chat):
    end = {"choices": [{"delta": {}, "finish_reason": "stop"}]}
    server.script(streaming(None, "keep-alive", HALF, 7, [], True, end))
    assert (await chat()).text == "Half"


async def test_a_stream_that_ends_with_such_an_event_is_retried(server, ask):
    server.script(streaming(None, "Internal error"))
    with pytest.raises(ProviderError) as caught:
        await ask()
    assert caught.value.kind == "transient"


@pytest.mark.parametrize("usage", ["missing", "zero"])
async def test_no_report_is_no_usage(server, ask, usage):
    server.script(say("Hi", usage=usage))
    assert (await ask()).usage is None


@pytest.mark.parametrize("step", [say(""), say(" \n"), say("", reasoning="Hmm")])
async def test_an_empty_reply_has_no_parts(server, ask, step):
    server.script(step)
    assert (await ask()).parts == ()


async def test_a_call_cut_off_by_the_limit_is_dropped(server, ask):
    whole, cut_off = call("look_up", word="a"), raw_call("look_up", '{"word": "b')
    server.script(calls(whole, cut_off, text="First", finish="length"))
    answer = await ask()
    assert (answer.finish, answer.text, len(answer.calls)) == ("limit", "First", 1)


async def test_thinking_cut_off_by_the_limit_is_kept(server, chat):
    server.script(say(reasoning="So far", finish="length"))
    assert [type(part) for part in (await chat()).parts] == [Reasoning]


@pytest.mark.parametrize("protocol", ["chat", "anthropic"])
async def test_a_provider_can_say_that_the_window_cut_the_reply(server, caller, protocol):
    server.script(say("Half", finish="window"))
    assert (await caller(MODELS[protocol])()).finish == "window"


async def test_broken_arguments_are_returned_for_the_tool_to_refuse(server, chat):
    server.script(raw_call("look_up", "{word: a}"))
    assert (await chat()).calls[0].arguments == "{word: a}"


async def test_reused_and_missing_call_ids_are_replaced(server, chat):
    server.script(calls(*(raw_call("look_up", "{}", id=id) for id in ["a", "b", "b", ""])))
    answer = await chat("Go", reply(looks_up("a")), result("a"))
    ids = [each.id for each in answer.calls]
    assert ids[1] == "b"
    assert len({"a", "", *ids}) == 6


async def test_odd_characters_in_a_reply_can_be_stored(server, chat):
    server.script(calls(call("look_up", word="\ud800"), text="a\0b \udc00"))
    answer = await chat()
    assert answer.text == chat.streamed() == "a\0b \ufffd"
    assert "\ufffd" in answer.calls[0].arguments


@pytest.mark.parametrize("rate", [None, 15])  # while it reads, and while it lets tokens gather
async def test_cancelling_closes_the_connection(server, ask, rate):
    server.script(say("One two three four", rate=rate, hold=threading.Event()))
    task = asyncio.create_task(ask())
    await until(lambda: ask.streamed() == "One two")
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await until(lambda: server.requests[0].disconnected)
    assert (await ask()).text == "OK"


def test_importing_the_client_loads_no_sdk():
    code = "import sys, sessions_app.llm.client, sessions_app.llm.windows; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"pydantic_ai", "openai", "httpx2", "genai_prices", "django"}
