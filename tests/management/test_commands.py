import json
import os
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import httpx
import psutil
import pytest
from django.core.management import CommandError, call_command

from sessions_app.agent.tools import approvals
from sessions_app.models import Event
from tests.chat import eventually
from tests.provider import call, fail, say, stall
from tests.server import ROLLOVER


def test_serve_prints_a_link_with_a_stored_token_and_keeps_its_folder_private(new_server):
    server = new_server(ROLLOVER_TOKEN=None, DATABASE_URL=None)
    link = f"{server.url}/?token={(server.folder / 'token').read_text()}"
    eventually(lambda: link in server.log.read_text())
    modes = {
        stat.S_IMODE(path.stat().st_mode) for path in [server.folder, *server.folder.iterdir()]
    }
    assert modes == {0o700, 0o600}


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({}, "Address already in use. Choose another with --port"),
        ({"ROLLOVER_DATA_DIR": "/dev/null/data"}, "Set ROLLOVER_DATA_DIR"),
        ({"ROLLOVER_CONTEXT_WINDOW": "8k"}, "ROLLOVER_CONTEXT_WINDOW is '8k'"),
    ],
)
def test_a_start_that_cannot_work_stops_with_one_line(server, environment, message):
    result = server.command("serve", "--port", server.port, env=server.env | environment)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, message in line) == (1, True)


def test_sqlite_is_backed_up_before_it_is_migrated(server, tmp_path):
    env = {k: v for k, v in server.env.items() if k != "DATABASE_URL"}
    env["ROLLOVER_DATA_DIR"] = str(tmp_path)
    server.command("migrate", "sessions_app", "0001", env=env, check=True)
    assert server.command("verify", env=env).stdout == "0 requests checked\n"
    (backup,) = tmp_path.glob("before-upgrade-*.sqlite3")
    with closing(sqlite3.connect(backup)) as database:
        applied = database.execute("SELECT name FROM django_migrations WHERE app = 'sessions_app'")
        assert applied.fetchall() == [("0001_initial",)]


def test_help_lists_the_commands_without_loading_django():
    command = [sys.executable, "-X", "importtime", ROLLOVER, "--help"]
    result = subprocess.run(command, capture_output=True, text=True)
    output = result.stdout
    assert all(f"  {name} " in output for name in ("serve", "run", "import", "export", "verify"))
    assert "django" not in result.stderr


def test_run_works_beside_a_server_and_its_session_shows_there(server, provider):
    provider.script(call("new_context", handoff="Answer now."), say("Forty-two"))
    first = server.command("run", "-", input="\ufeffWhat is the answer?")
    session = first.stderr.split()[1]
    assert (first.returncode, first.stdout) == (0, "Forty-two\n")
    assert "checkpoint: window 2 (rollover, model)" in first.stderr
    assert server.session(session)["title"] == "What is the answer?"

    second = json.loads(server.command("run", "--session", session, "--json", "Thanks").stdout)
    assert (second["reply"], second["error"], second["meter"]["window"]) == ("OK", None, 2)


def test_run_fails_with_the_cause(server, provider):
    provider.script(fail(401))
    result = server.command("run", "Hello")
    assert (result.returncode, result.stdout, "key" in result.stderr) == (1, "", True)


def test_run_does_not_take_an_empty_id_for_a_new_session(owner, monkeypatch):
    monkeypatch.setattr(approvals, "unattended", None)
    with pytest.raises(CommandError, match="no session"):
        call_command("run", "--session", "", "Hello")


def test_a_command_whose_reader_has_gone_ends_quietly(server):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        options = {"capture_output": False, "stdout": pipe, "stderr": subprocess.PIPE}
        result = server.command("verify", server.new_session(), **options)
    assert (result.returncode, result.stderr) == (1, "")


@pytest.mark.parametrize("way", ["the API", "Ctrl-C"])
def test_a_headless_turn_can_be_stopped(server, provider, way):
    session = server.new_session()
    provider.script(stall("Half"))
    command = [ROLLOVER, "run", "--session", session, "Hello"]
    # A shell's background job ignores SIGINT, and its children would too.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    run = subprocess.Popen(command, env=server.env, stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, before)
    with run:
        eventually(lambda: provider.requests)
        assert server.session(session)["status"] == "running"
        if way == "the API":
            server.api.post(f"/sessions/{session}/stop")
        else:
            run.send_signal(signal.SIGINT)
        assert (run.wait(30), "Stopped." in run.stderr.read()) == (1, True)
    assert server.session(session)["status"] == "idle"


def test_verify_finds_a_log_that_was_tampered_with(chat, capsys):
    chat.send("Pay 100")
    chat.send("Thanks")
    call_command("verify", str(chat.session.pk))
    assert capsys.readouterr().out == "2 requests checked\n"

    row = Event.objects.filter(kind="user").earliest("seq")
    Event.objects.filter(pk=row.pk).update(body=row.body.replace("100", "900"))
    with pytest.raises(CommandError, match="2 of them differ"):
        call_command("verify")


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)


def test_the_server_talks_only_to_its_model_and_writes_only_to_its_folder(
    new_server, provider, tmp_path
):
    server = new_server(HOME=tmp_path, XDG_CACHE_HOME=None, DATABASE_URL=None, REDIS_URL=None)
    session = server.new_session()
    server.send(session, "Hello")
    server.api.post(f"/sessions/{session}/compact")
    connections = psutil.Process(server.process.pid).net_connections()
    outgoing = {c.raddr.port for c in connections if c.raddr and c.laddr.port != server.port}
    assert outgoing <= {httpx.URL(provider.url).port}
    assert list(tmp_path.iterdir()) == []
