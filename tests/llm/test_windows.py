from dataclasses import replace

import pytest

from sessions_app.llm import windows
from sessions_app.llm.endpoint import KINDS, Endpoint
from sessions_app.llm.errors import ProviderError

REMOTE_KINDS = sorted(set(KINDS) - {"local"})


@pytest.fixture
def endpoint(server, monkeypatch):
    monkeypatch.setattr(windows, "_found", {})
    return lambda kind="openai-chat", model="m": Endpoint(kind, kind, model, server.url, server.key)


@pytest.mark.parametrize("kind", REMOTE_KINDS)
def test_the_server_says_its_models_and_window(server, endpoint, kind):
    server.advertised_window, server.models = 12_345, ["m", "another"]
    assert windows.discover(endpoint(kind)) == 12_345
    assert windows.list_models(endpoint(kind)) == ["another", "m"]


@pytest.mark.parametrize(
    ("path", "page"),
    [
        ("/v1/models", {"data": [{"id": "x.gguf", "meta": {"n_ctx": 8192, "n_ctx_train": 65536}}]}),
        ("/v1/models", {"data": [{"id": "m", "context_window": 8192}]}),
        (
            "/v1/models",
            {"data": [{"id": "m", "owned_by": "mistralai", "max_context_length": 8192}]},
        ),
        (
            "/v1/models",
            [{"id": "m", "context_length": 65536, "top_provider": {"context_length": 8192}}],
        ),
        ("/props", {"default_generation_settings": {"n_ctx": 8192}}),
        (
            "/api/v0/models",
            {"data": [{"id": "m", "max_context_length": 65536, "loaded_context_length": 8192}]},
        ),
        (
            "/api/v1/models",
            {"models": [{"key": "m", "loaded_instances": [{"config": {"context_length": 8192}}]}]},
        ),
        ("/api/ps", {"models": [{"name": "m:latest", "context_length": 8192}]}),
    ],
)
def test_each_kind_of_server_is_understood(server, endpoint, path, page):
    server.pages[path] = page
    assert windows.discover(endpoint()) == 8192


@pytest.mark.parametrize(
    ("path", "page"),
    [
        ("/api/v0/models", {"data": [{"id": "m", "max_context_length": 65536}]}),
        ("/api/ps", {"models": [{"name": "another", "context_length": 8192}]}),
        ("/props", {"default_generation_settings": {"n_ctx": 0}}),
        ("/v1/models", {"data": [None, {"id": "m", "meta": "x", "max_model_len": "8192"}]}),
        ("/v1/models", "text"),
    ],
)
def test_a_size_that_is_not_served_is_not_believed(server, endpoint, path, page):
    server.pages[path] = page
    assert windows.discover(endpoint()) is None


@pytest.mark.parametrize(
    ("kind", "model", "window"),
    [
        ("anthropic", "claude-haiku-4-5", 200_000),
        ("openai", "gpt-5", 272_000),
        ("openai-chat", "gpt-4o", 128_000),
        ("openai-chat", "gpt-oss-20b", None),
        ("ollama", "gpt-oss-20b", None),
    ],
)
def test_the_catalogue_answers_for_hosted_models_only(endpoint, kind, model, window):
    assert windows.discover(endpoint(kind, model)) == window


def test_a_known_window_is_kept_and_an_unknown_one_is_asked_again(server, endpoint, monkeypatch):
    monkeypatch.setattr(windows, "UNKNOWN_SECONDS", 0)
    found = []
    for server.advertised_window in (None, 4096, 8192):
        found.append(windows.discover(endpoint()))
    assert found == [None, 4096, 4096]


@pytest.mark.parametrize(
    ("fields", "advice"),
    [({"api_key": "wrong"}, "refused the API key"), ({"base_url": "http://[::1"}, "web address")],
)
@pytest.mark.parametrize("kind", ["openai-chat", "anthropic", "google"])
def test_listing_explains_a_fault_and_discovery_keeps_quiet(endpoint, kind, fields, advice):
    faulty = replace(endpoint(kind), **fields)
    assert windows.discover(faulty) is None
    with pytest.raises(ProviderError, match=advice):
        windows.list_models(faulty)


def test_listing_refuses_a_server_of_another_kind(server, endpoint):
    server.pages["/v1/models"] = {"hello": "world"}
    with pytest.raises(ProviderError, match="Check the address"):
        windows.list_models(endpoint())
