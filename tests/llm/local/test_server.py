from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from sessions_app.context.errors import Refused
from sessions_app.context.prompts import APP
from sessions_app.llm.local import catalogue, server

from .processes import ends
from .small_model import small_model


def children_serving(model):
    children = psutil.Process().children()
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if model in child.cmdline()]


def props(model):
    return httpx.get(server.base_url(model).removesuffix("v1") + "props").json()


def test_callers_share_one_child_which_is_replaced_when_it_dies(make_gguf):
    model = make_gguf()
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(server.base_url, [model] * 4))) == 1
    [child] = children_serving(model)

    child.kill()
    child.wait()

    assert props(model)["default_generation_settings"]["n_ctx"] == catalogue.window(model)


def test_window_set_for_the_default_model_is_the_one_served(make_gguf, settings):
    model = make_gguf()
    settings.DEFAULT_MODEL, settings.DEFAULT_MODEL_WINDOW = f"local:{model}", 12288

    assert props(model)["default_generation_settings"]["n_ctx"] == 12288
    assert catalogue.window("acme/other") == catalogue.DEFAULT_WINDOW_TOKENS


@pytest.mark.parametrize("how", ["exit", "kill"])
def test_child_ends_with_the_app(make_gguf, other_app, how):
    heavy = "{'numpy', 'gguf', 'huggingface_hub', 'xllamacpp'}"
    app = other_app(f"server.base_url({make_gguf()!r}); print({heavy} & set(sys.modules))")
    assert app.stdout.readline() == "set()\n"
    [child] = app.children()

    if how == "kill":
        app.kill()
    else:
        app.communicate()

    assert ends(child)


def test_child_answers_only_on_loopback_under_its_secret_path(make_gguf):
    model = make_gguf()
    url = httpx.URL(server.base_url(model))
    [child] = children_serving(model)

    assert httpx.get(f"{url}/models").status_code == 200
    for path in ("/", "/props", "/v1/models"):
        assert httpx.get(url.join(path)).status_code == 404
    assert httpx.post(url.join("/v1/completions"), json={"prompt": "hi"}).status_code == 404
    assert {socket.laddr.ip for socket in child.net_connections()} == {"127.0.0.1"}
    assert url.path.split("/")[1] not in str([child.cmdline(), child.environ()])


def test_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "notes.gguf").write_text("Not a model")

    with pytest.raises(Refused, match=r"could not load .*notes\.gguf"):
        server.base_url(str(tmp_path / "notes.gguf"))


def test_smollm3_prompt_shows_calls_and_results_and_only_ever_grows(make_gguf):
    url = server.base_url(make_gguf(model_type="smollm3")).removesuffix("v1")
    tools = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]
    calls = [
        {"id": n, "type": "function", "function": {"name": "add", "arguments": f'{{"n": {n}}}'}}
        for n in "12"
    ]
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "First"},
        {"role": "user", "content": f"{APP} Second"},
        {"role": "assistant", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "1", "content": "one"},
        {"role": "tool", "tool_call_id": "2", "content": "two"},
    ]

    before, after = (
        httpx.post(f"{url}apply-template", json={"messages": part, "tools": tools}).json()["prompt"]
        for part in (messages[:3], messages)
    )

    assert f"user\n{APP} Second\n\nFirst<|im_end|>" in before, "the user's own words come last"
    assert before.endswith("<think>\n\n</think>\n")
    assert after.startswith(
        f'{before}<tool_call>\n{{"name": "add", "arguments": {{"n": 1}}}}\n</tool_call>\n'
        '<tool_call>\n{"name": "add", "arguments": {"n": 2}}\n</tool_call><|im_end|>'
    )
    assert after.index("\none\n") < after.index("\ntwo\n")


def test_real_model_answers_and_reuses_the_prompt_it_has_read(request):
    model = small_model()
    request.addfinalizer(lambda: server.stop(model))
    messages = [{"role": "user", "content": "What is the capital of France?"}]

    def complete():
        body = {"messages": messages, "max_tokens": 10, "temperature": 0}
        return httpx.post(
            f"{server.base_url(model)}/chat/completions", json=body, timeout=60
        ).json()

    first = complete()
    reply = first["choices"][0]["message"]
    messages += [reply, {"role": "user", "content": "And of Spain?"}]
    second = complete()

    assert "Paris" in reply["content"]
    cached = second["usage"]["prompt_tokens_details"]["cached_tokens"]
    assert cached >= first["usage"]["prompt_tokens"]
