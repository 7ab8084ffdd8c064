"""Turns that use real MCP servers: a published one, one of the SDK's, and one that misbehaves."""

import json
import socket
import sys
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import psutil
import pytest
from django.contrib.auth.models import User

from sessions_app.agent import actions
from sessions_app.agent.tools import approvals
from sessions_app.agent.tools.mcp import check_server, follow_changes, servers
from sessions_app.agent.tools.registry import close_remote_tools
from sessions_app.context.errors import Refused
from sessions_app.models import AllowedTool, McpServer
from sessions_app.store.threads import spawn
from tests.chat import Chat, eventually, words
from tests.provider import call, calls
from tests.server import free_port

SMALL = {
    "command": sys.executable,
    "args": ["-S", str(Path(__file__).with_name("small_server.py"))],
}
SECRET = "sk-very-private"


@pytest.fixture(autouse=True)
def closing(owner):
    yield
    spawn(close_remote_tools()).result(timeout=20)


@pytest.fixture
def run(provider, owner):
    def run(chat, *names, **arguments):
        for name in names:
            AllowedTool.objects.get_or_create(user=owner, name=name)
        provider.script(calls(*(call(name, **arguments) for name in names)))
        chat.send("Go on")
        assert chat.events("assistant")[-1].text == "OK"
        return chat.events("tool_result")[-1]

    return run


def set_up(name="small", **config):
    McpServer.objects.update_or_create(name=name, defaults={"config": config})


def small_with(*tools, **config):
    set_up(**SMALL, env={"EXTRA_TOOLS": json.dumps(tools)}, **config)


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def told(chat):
    return [info.text for info in chat.events("info") if info.topic == "tools"]


def test_the_published_time_server_answers_once_approved(chat, provider):
    set_up("time", command=sys.executable, args=["-m", "mcp_server_time"])
    assert check_server("time") == ["time__convert_time", "time__get_current_time"]
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    provider.script(call("time__convert_time", time="03:15", **zones))
    chat.post("What is 03:15 UTC in Tokyo?")
    [asked] = eventually(lambda: chat.state.approvals)
    actions.answer_approval(chat.session, asked.call.id, allowed=True)
    eventually(lambda: not chat.session.running)
    assert "T12:15:00+09:00" in provider.requests[-1].text
    assert provider.requests[-1].extends(provider.requests[0])
    assert chat.replays()


@contextmanager
def http_server(port):
    import uvicorn
    from mcp.server import MCPServer
    from starlette.responses import Response

    adder = MCPServer("adder", log_level="WARNING")

    @adder.tool()
    def add(numbers: list[int]) -> int:
        return sum(numbers)

    app = adder.streamable_http_app()

    async def guarded(scope, receive, send):
        known = (b"authorization", f"Bearer {SECRET}".encode()) in scope.get("headers", [])
        await (app if known or scope["type"] != "http" else Response(None, 401))(
            scope, receive, send
        )

    running = uvicorn.Server(uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", port)) as listener:
        (thread := Thread(target=running.run, args=([listener],))).start()
        try:
            yield
        finally:
            running.should_exit = True
            thread.join()


def test_streamable_http_through_an_outage_and_a_wrong_key(chat, run, provider, monkeypatch):
    monkeypatch.setenv("http_proxy", provider.url)  # not for an address on this machine
    monkeypatch.setenv("no_proxy", "")
    url = f"http://127.0.0.1:{(port := free_port())}/mcp"
    set_up("web", url=url, headers={"Authorization": f"Bearer {SECRET}"})
    with http_server(port):
        assert check_server("web") == ["web__add"]
        assert run(chat, "web__add", numbers=[2, 3]).text == "5"
    assert run(chat, "web__add").text == "Not run. The MCP server web could not be reached."
    with http_server(port):
        assert run(chat, "web__add", numbers=[4, 5]).text == "9"
        set_up("web", url=url)
        with pytest.raises(Refused, match="web answered with HTTP 401"):
            check_server("web")
    assert provider.requests[-1].extends(provider.requests[0])


def test_a_server_is_kept_between_turns_and_follows_its_config(chat, run, provider):
    set_up(**SMALL)
    first = run(chat, "small__pid").text
    assert run(chat, "small__pid").text == first
    set_up(**SMALL, tools=["p*d"])
    second = run(chat, "small__pid").text
    assert [name for name in provider.requests[-1].tools if "__" in name] == ["small__pid"]
    assert second != first
    McpServer.objects.all().delete()
    follow_changes()
    eventually(lambda: has_ended(first) and has_ended(second))
    assert "There is no tool small__pid" in run(chat, "small__pid").text


def test_closing_ends_a_server_that_ignores_its_stdin(chat, run, monkeypatch):
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.1)
    set_up(**SMALL, env={"LINGER": "60"})
    pid = run(chat, "small__pid").text
    spawn(close_remote_tools()).result(timeout=20)
    assert has_ended(pid)


def test_with_no_one_to_ask_only_the_allowed_tools_are_offered(chat, provider, monkeypatch):
    monkeypatch.setattr(approvals, "unattended", ["small__e*"])
    set_up(**SMALL)
    provider.script(call("small__echo", a=1))
    chat.send("Go")
    offered = [name for name in provider.requests[0].tools if "__" in name]
    assert offered == ["small__echo", "small__environment"]
    assert chat.events("tool_result")[0].text == '{"a": 1}'


def test_secrets_stay_out_of_the_child_the_events_and_the_log(chat, run, monkeypatch, caplog):
    monkeypatch.setenv("ROLLOVER_TOKEN", "ours")
    set_up(**SMALL, env={"API_KEY": SECRET, "ROOT": "/srv/notes"})
    seen = json.loads(run(chat, "small__environment").text)
    assert (seen["API_KEY"], seen["ROOT"]) == ("[hidden]", "/srv/notes")
    assert not {"OPENAI_API_KEY", "ROLLOVER_TOKEN", "ROLLOVER_DATA_DIR"} & seen.keys()
    assert SECRET not in repr(chat.events()) + caplog.text


@pytest.mark.parametrize(
    ("tool", "cause"), [("hang", "no answer in 0.3 seconds"), ("die", "closed the connection")]
)
def test_a_server_that_hangs_or_dies_gives_an_error_and_starts_anew(
    chat, run, monkeypatch, tool, cause
):
    monkeypatch.setattr(servers, "PROBE_SECONDS", 0.2)
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.1)
    set_up(**SMALL, timeout=0.3 if tool == "hang" else 20)
    result = run(chat, f"small__{tool}")
    assert result.failed
    assert cause in result.text
    assert run(chat, "small__echo", a=1).text == '{"a": 1}'


def test_stop_ends_a_call_that_hangs(chat, run, provider, owner, monkeypatch):
    monkeypatch.setattr(servers, "PROBE_SECONDS", 0.2)
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.1)
    set_up(**SMALL, env={"LINGER": "60"})
    AllowedTool.objects.create(user=owner, name="small__hang")
    provider.script(call("small__hang"))
    chat.post("Go")
    eventually(lambda: (server := servers._servers.get("small")) and server._calls)
    chat.stop()
    assert chat.events("tool_result")[0].text.startswith("Interrupted")
    assert not run(chat, "small__echo").failed


def test_errors_and_pictures_reach_the_model_as_text(chat, run):
    set_up(**SMALL)
    assert run(chat, "small__refuse").failed
    assert "image data, which cannot be shown" in run(chat, "small__picture").text


def test_servers_that_cannot_start_are_named_once_and_the_rest_work(chat, run):
    set_up(**SMALL)
    set_up("missing", command="no-such-program-here")
    set_up("wrong", args=3)
    set_up("off", command="no-such-program-here", disabled=True)
    crash = ["-c", "import os, sys; sys.exit('Bad key ' + os.environ['K'])"]
    set_up("crash", command=sys.executable, args=crash, env={"K": SECRET})
    for _ in range(2):
        assert not run(chat, "small__echo").failed
    assert told(chat) == [
        "The MCP server crash closed the connection.",
        "The MCP server missing could not start, because its command was not found.",
        "wrong: Expected `array`, got `int` - at `$.args`.",
    ]
    with pytest.raises(Refused, match=r"Bad key \[hidden\]$"):
        check_server("crash")


def test_a_server_that_never_speaks_does_not_hold_the_turn(chat, monkeypatch):
    monkeypatch.setattr(servers, "START_SECONDS", 0.2)
    set_up("mute", command=sys.executable, args=["-c", "import sys; sys.stdin.read()"])
    chat.send("Hello")
    assert told(chat) == ["The MCP server mute gave no answer in 0.2 seconds."]
    assert chat.events("assistant")[-1].text == "OK"


@pytest.mark.parametrize("model", ["openai-chat", "openai", "anthropic", "google"])
def test_odd_names_and_schemas_work_with_every_provider(new_chat, provider, run, model):
    properties = {"$top": {"type": "array"}, "next": {"$ref": "#"}, "lost": {"$ref": "#/nil"}}
    small_with({"name": "查 找", "inputSchema": {"type": "object", "properties": properties}})
    chat = new_chat(model=f"{model}:scripted", context_window=8192)
    chat.send("Hello")
    name, _, schema = provider.requests[0].schemas[-1]
    [argument] = [key for key in schema["properties"] if "top" in key]
    assert run(chat, name, **{argument: [1]}).text == '{"$top": [1]}'


def test_tools_too_large_for_the_window_are_left_out_with_the_reason(new_chat, provider):
    small_with({"name": "big", "description": words(3000), "inputSchema": {"type": "object"}})
    chat = new_chat()
    chat.send("Hello")
    assert "small__big" not in provider.requests[-1].tools
    assert "small is left out: its 8 tools take 3" in told(chat)[0]


def test_a_window_that_shrinks_sheds_tools(chat, provider, settings):
    settings.DEFAULT_MODEL_WINDOW = 32_000
    small_with({"name": "big", "description": words(3000), "inputSchema": {"type": "object"}})
    chat.send("Hello")
    chat.configure(context_window=4096)
    chat.send("Again")
    assert ["small__big" in request.tools for request in provider.requests] == [True, False]


def test_other_accounts_and_presets_without_the_group_start_nothing(new_chat, provider):
    set_up(**SMALL)
    new_chat(preset="minimal").send("Hello")
    Chat(actions.create_session(User.objects.create(username="guest"))).send("Hello")
    assert not any("__" in name for request in provider.requests for name in request.tools)
    assert not any(SMALL["args"][1] in child.cmdline() for child in living_children())


def living_children():
    return [child for child in psutil.Process().children() if not has_ended(child.pid)]


def test_approval_through_the_api_and_a_child_that_ends_with_the_app(new_server, provider):
    server = new_server()
    config = SMALL | {"env": {"LINGER": "60"}}
    added = server.command("shell", "-c", f"McpServer.objects.create(name='s', config={config!r})")
    assert added.returncode == 0, added.stderr
    provider.script(call("s__pid"))
    session = server.new_session()
    assert server.send(session, "Go")["status"] == "waiting"
    [asked] = server.events(session, "approval_request")
    answer = {"call_id": asked["call"]["id"], "allowed": True}
    assert server.api.post(f"/sessions/{session}/approvals", json=answer).status_code == 200
    assert server.api.post(f"/sessions/{session}/approvals", json=answer).status_code == 409
    [result] = eventually(lambda: server.events(session, "tool_result"))
    assert not has_ended(result["text"])
    server.kill()
    eventually(lambda: has_ended(result["text"]))
