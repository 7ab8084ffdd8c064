import pytest

from sessions_app.llm import client
from sessions_app.llm.endpoint import Endpoint
from sessions_app.llm.errors import ProviderError
from tests.provider import fail, say

from .building import MODELS, request

pytestmark = pytest.mark.filterwarnings("ignore:Sampling parameters")


async def test_the_cap_is_the_limit_or_the_room(server, ask):
    await ask(output_limit=500, room=2000)
    await ask(output_limit=500, room=300)
    await ask(room=2000)
    unlimited = 2000 if ask.endpoint.kind == "anthropic" else None
    assert [received.cap for received in server.requests] == [500, 300, unlimited]


@pytest.mark.parametrize(
    "refusal",
    [
        "max_tokens: 9000 > 8192, which is the maximum allowed number of output tokens for x",
        "max_tokens is too large: 9000. This model supports at most 8192 completion tokens",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens`",
        "it has a maxOutputTokens value of 9000 but the supported range is from 1 (inclusive) to "
        "8193 (exclusive)",
    ],
)
async def test_a_cap_above_the_models_maximum_is_lowered_for_good(server, chat, refusal):
    server.script(fail(400, refusal))
    await chat(output_limit=9000)
    await chat(output_limit=9000)
    assert [received.cap for received in server.requests] == [9000, 8192, 8192]


async def test_a_refusal_that_was_heeded_is_not_heeded_again(server, chat):
    server.always(fail(400, "This model supports at most 8192 completion tokens"))
    with pytest.raises(ProviderError):
        await chat(output_limit=9000)
    assert len(server.requests) == 2


@pytest.mark.parametrize("protocol", ["chat", "anthropic"])
async def test_a_cap_that_alone_overflows_is_fitted_to_the_window(server, caller, protocol):
    server.window = 4096
    server.script(say("Long", finish="length"))
    answer = await caller(MODELS[protocol])(output_limit=8000)
    assert server.requests[1].cap + server.requests[1].tokens == 4096
    assert answer.finish == "window"


async def test_the_cap_takes_the_name_that_the_server_asks_for(server, chat):
    server.script(fail(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."))
    await chat(output_limit=100)
    assert server.requests[0].body["max_tokens"] == 100
    assert server.requests[1].body["max_completion_tokens"] == 100


@pytest.mark.parametrize(
    ("model", "effort", "expected"),
    [
        (MODELS["chat"], "low", "'reasoning_effort': 'low'"),
        ("ollama:qwen3", "off", "'reasoning_effort': 'none'"),
        (MODELS["responses"], "high", "'effort': 'high'"),
        (MODELS["anthropic"], "medium", "'budget_tokens'"),
        ("anthropic:claude-opus-5", "low", "'effort': 'low'"),
        (MODELS["google"], "high", "'thinking_level': 'HIGH'"),
        ("openrouter:a/b", "low", "'effort': 'low'"),
        ("deepseek:deepseek-flash", "off", "'disabled'"),
    ],
)
async def test_reasoning_effort_is_sent(server, caller, model, effort, expected):
    await caller(model)()
    await caller(model)(reasoning_effort=effort, temperature=0.3)
    assert [expected in str(received.body) for received in server.requests] == [False, True]


@pytest.mark.parametrize("room", [500, 1024, 1025, 5000])
async def test_anthropics_thinking_budget_stays_under_the_cap(server, caller, room):
    await caller(MODELS["anthropic"])(reasoning_effort="high", room=room)
    assert ("budget_tokens" in str(server.requests[0].body)) == (room > 1024)


@pytest.mark.parametrize("model", ["openai-chat:a", "openai:gpt-4.1", "anthropic:a", "google:a"])
async def test_temperature_is_sent_even_if_zero(server, caller, model):
    await caller(model)(temperature=0.0)
    assert "'temperature': 0.0" in str(server.requests[0].body)


async def test_a_setting_that_the_model_refuses_is_left_out(server, chat):
    server.script(
        fail(400, '"scripted" does not support thinking'),
        fail(400, "Unsupported value: 'temperature' does not support 0.2 with this model."),
    )
    await chat(reasoning_effort="high", temperature=0.2)
    assert not {"reasoning_effort", "temperature"} & set(server.requests[2].body)


@pytest.mark.parametrize("model", [MODELS["anthropic"], "openrouter:anthropic/claude-opus-5"])
async def test_caching_is_asked_for_unless_it_is_off(server, caller, model):
    for lifetime in ("", "1h", "off"):
        await caller(model)(cache_lifetime=lifetime)
    default, hour, off = (str(received.body) for received in server.requests)
    assert "cache_control" in default
    assert "'ttl': '1h'" in hour
    assert "cache_control" not in off


async def test_openai_stores_nothing_and_openrouter_cuts_nothing(server, caller):
    await caller(MODELS["responses"])()
    await caller("openrouter:a/b")()
    assert server.requests[0].body["store"] is False
    assert server.requests[1].body["plugins"] == [{"id": "context-compression", "enabled": False}]


@pytest.mark.parametrize(
    "kind", ["openai", "openai-chat", "anthropic", "google", "openrouter", "deepseek", "ollama"]
)
async def test_nothing_from_the_environment_goes_to_a_typed_address(
    server, caller, monkeypatch, kind
):
    keys = [name for name in server.env if name.endswith("_KEY")]
    for name in [
        *keys,
        "GEMINI_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "OPENAI_ADMIN_KEY",
        "OPENAI_ORG_ID",
    ]:
        monkeypatch.setenv(name, "from-the-environment")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway-Key: from-the-environment")
    server.key = None
    await client.complete(Endpoint(kind, "mine", "a/b", server.url), request(), print, {})
    assert "from-the-environment" not in str(server.requests[0].headers)
