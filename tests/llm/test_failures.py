import json
import socket
import sys
import traceback
from dataclasses import replace

import pytest

from sessions_app.context.errors import Refused
from sessions_app.llm import timeouts
from sessions_app.llm.endpoint import Endpoint, from_environment
from sessions_app.llm.errors import ProviderError
from tests.provider import call, cut, fail, no_tools, overflow, say, stall, unfinished

LLAMA_CPP = {
    "code": 400,
    "message": "the request exceeds the available context size, try increasing it",
    "type": "exceed_context_size_error",
    "n_prompt_tokens": 9000,
    "n_ctx": 8192,
}
UPSTREAM = '{"error": {"message": "prompt is too long: 9000 tokens > 8192 maximum"}}'
OVERFLOWS = [
    ("This model's maximum context length is 8192 tokens. However, you have 9000 tokens.", 8192),
    ("Input tokens exceed the configured limit of 8192 tokens. context_length_exceeded", 8192),
    ("Your input exceeds the context window of this model.", None),
    ("prompt is too long: 9000 tokens > 8192 maximum", 8192),
    ("input length and `max_tokens` exceed context limit: 8000 + 1000 > 8192, decrease", 8192),
    ("The input token count (9000) exceeds the maximum number of tokens allowed (8192).", 8192),
    ("This endpoint's maximum context length is 8,192 tokens.", 8192),
    ("Please reduce the length of the messages or completion.", None),
    ("Prompt contains 9000 tokens, too large for model with 8192 maximum context length", 8192),
    ({"message": "Prompt 9000 > 8192", "type": "invalid_request_prompt_too_long"}, 8192),
    ("You passed 9000 input tokens. However, the model's context length is only 8192 tokens", 8192),
    ("The prompt (length 9000) is longer than the maximum model length of 8192.", 8192),
    (LLAMA_CPP, 8192),
    ("request (9000 tokens) exceeds the available context size (8192 tokens)", 8192),
    ("The model is loaded with context length of only 8192 tokens, which is not enough.", 8192),
    ("The number of tokens to keep from the prompt is greater than the context length.", None),
    ("Cannot truncate prompt with n_keep (9000) >= n_ctx (8192)", 8192),
    ("Context size has been exceeded.", None),
    ("prompt too long; exceeded max context length by 808 tokens", None),
    ({"message": "Provider returned error", "code": 400, "metadata": {"raw": UPSTREAM}}, 8192),
]
TPM = "Request too large for m on tokens per min (TPM): Limit 6000, Requested 9000."
LOOK_ALIKES = [
    (429, f"{TPM} The input or output tokens must be reduced.", "fatal", "smaller window"),
    (413, f"{TPM} Please reduce the length of the messages.", "fatal", "9,000 tokens"),
    (429, "Rate limit reached (TPM): Limit 6000, Used 5000, Requested 2000.", "transient", "Wait"),
    (429, "Quota exceeded for metric: input_token_count, limit: 250000", "transient", "Wait"),
    (429, "insufficient_quota: check your plan and billing details", "fatal", "out of credit"),
    (413, "Request exceeds the maximum allowed number of bytes.", "fatal", "smaller images"),
    (404, "The model `scripted` does not exist.", "fatal", "has no model 'scripted'"),
    (404, "404 page not found", "fatal", "Check the address"),
    (500, "image input is not supported - hint: provide the mmproj", "fatal", "takes no images"),
    (404, "No endpoints found that support tool use.", "no_tools", "takes no tools"),
    (400, '"auto" tool choice requires --enable-auto-tool-choice', "no_tools", "takes no tools"),
    (403, "Not in your country", "fatal", "Not in your country"),
    (400, "Something else", "fatal", "Something else"),
]


async def failure(asking):
    with pytest.raises(ProviderError) as caught:
        await asking
    return caught.value


async def test_each_protocols_overflow_is_recognised(server, ask):
    server.window = 4096
    error = await failure(ask("word " * 5000))
    assert error.kind == "overflow"
    assert error.window == (None if ask.endpoint.kind == "openai" else 4096)
    server.script(overflow(in_stream=True))
    assert (await failure(ask(room=100))).kind == "overflow"


@pytest.mark.parametrize(
    "how", [{"status": 400}, {"status": 500}, {"status": 200}, {"status": 400, "in_stream": True}]
)
async def test_every_overflow_wording_is_recognised(server, chat, how):
    for wording, window in OVERFLOWS:
        server.script(fail(**how, body={"error": wording}))
        error = await failure(chat())
        assert (error.kind, error.window) == ("overflow", window), wording


async def test_an_overflow_in_llama_cpps_own_stream_field_is_recognised(server, chat):
    server.script(fail(400, in_stream=True, body=f"error: {json.dumps(LLAMA_CPP)}\n\n".encode()))
    assert (await failure(chat())).window == 8192


async def test_look_alikes_are_told_apart(server, chat):
    for status, message, kind, advice in LOOK_ALIKES:
        server.script(fail(status, message))
        error = await failure(chat())
        assert error.kind == kind, message
        assert advice in str(error)


async def test_a_refusal_of_tools_is_recognised(server, chat):
    server.script(no_tools())
    assert (await failure(chat())).kind == "no_tools"


@pytest.mark.parametrize("status", [429, 500, 529])
async def test_a_busy_provider_is_asked_once(server, ask, status):
    server.script(fail(status, headers={"Retry-After": "7"}), fail(status, in_stream=True))
    error = await failure(ask())
    assert (error.kind, error.retry_after, len(server.requests)) == ("transient", 7, 1)
    assert (await failure(ask())).kind == "transient"


async def test_a_wait_named_in_the_message_is_read(server, chat):
    server.script(fail(429, "Rate limit reached. Please try again in 250ms."))
    assert (await failure(chat())).retry_after == 0.25


@pytest.mark.parametrize("fault", [cut, unfinished])
@pytest.mark.parametrize("step", ["", "Half a", call("look_up", word="a")])
async def test_a_stream_that_ends_early_is_no_success(server, ask, fault, step):
    server.script(fault(step))
    assert (await failure(ask())).kind == "transient"
    assert (await ask()).text == "OK"


@pytest.mark.parametrize(
    ("text", "limit"), [("", "FIRST_TOKEN_SECONDS"), ("Half", "STALL_SECONDS")]
)
async def test_a_stalled_stream_times_out(server, ask, monkeypatch, text, limit):
    monkeypatch.setattr(timeouts, limit, 0.02)
    server.script(stall(text))
    error = await failure(ask())
    assert error.kind == "transient"
    assert "stopped answering" in str(error)
    assert ask.streamed() == text


@pytest.mark.skipif(sys.platform != "linux", reason="needs a backlog of one connection")
async def test_a_server_that_never_accepts_fails_fast(ask, monkeypatch):
    monkeypatch.setattr(timeouts, "CONNECT_SECONDS", 0.05)
    full = socket.create_server(("127.0.0.1", 0), backlog=0)
    with full, socket.create_connection(full.getsockname()):
        ask.endpoint = replace(ask.endpoint, base_url=f"http://127.0.0.1:{full.getsockname()[1]}")
        assert (await failure(ask())).kind == "unreachable"


async def test_a_garbled_stream_is_no_success(server, ask):
    server.script(fail(200, in_stream=True, body="{not json"))
    assert (await failure(ask())).kind == "transient"


async def test_a_filtered_reply_is_no_success(server, ask):
    server.script(say("Well", finish="filter"))
    assert "declined" in str(await failure(ask()))


async def test_a_wrong_key_is_named_but_never_shown(server, ask):
    ask.endpoint = replace(ask.endpoint, api_key="sk-wrong")
    error = await failure(ask())
    assert error.kind == "fatal"
    assert "refused the API key. Enter the key in Settings" in str(error)
    assert "sk-" not in "".join(traceback.format_exception(error)) + repr(ask.endpoint)


async def test_a_key_that_an_error_repeats_is_hidden(server, chat):
    server.script(fail(400, f"Bad header: Bearer {server.key}"))
    assert "Bearer [key]" in str(await failure(chat()))


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({}, "set ANTHROPIC_API_KEY"),
        ({"api_key": "sk-…"}, "character"),
        ({"base_url": "localhost:8080"}, "not a web address"),
        ({"base_url": "http://[::1"}, "not a web address"),
        ({"base_url": "http://localhost:port"}, "not a web address"),
    ],
)
async def test_what_cannot_work_is_refused_unsent(chat, fields, advice):
    chat.endpoint = Endpoint("anthropic", "anthropic", "a", **fields)
    assert advice in str(await failure(chat()))


def test_an_unknown_prefix_is_refused_with_the_choices():
    with pytest.raises(Refused, match="openai-chat"):
        from_environment("opnai", "a")


async def test_an_unreachable_server_is_named(ask):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        ask.endpoint = replace(ask.endpoint, base_url=address)
        error = await failure(ask())
    assert error.kind == "unreachable"
    assert address in str(error)


@pytest.mark.parametrize(
    "step",
    [
        fail(200, body="<html>Sign in</html>"),
        fail(307, "Moved", headers={"Location": "/v2/responses"}),
    ],
)
async def test_a_web_page_or_a_redirect_is_a_wrong_address(server, ask, step):
    server.script(step)
    error = await failure(ask())
    assert "Check the address" in str(error)
    assert "<html>" not in str(error)
    assert len(server.requests) == 1
