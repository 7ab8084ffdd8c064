"""Moving from SQLite, and backing up and restoring, as docs/deploy.md says to."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import httpx

from tests import services
from tests.provider import call, say
from tests.server import Server

from .viewers import Browser


def all_about(server, session):
    paths = ("", "/export", "/notes", "/history?q=lighthouse")
    return [server.api.get(f"/sessions/{session}{path}").raise_for_status().text for path in paths]


def test_an_installation_survives_a_backup_a_move_and_a_restore(
    pair, provider, postgresql, redis, tmp_path
):
    provider.script(call("notes", action="write", name="plan", content="a\x00b"), say("Noted"))
    with Server(tmp_path / "old", provider, DATABASE_URL=None) as old, Browser(old.url) as browser:
        session = old.new_session(instructions="Tabs\tand \\N, \x00, 汉字", temperature=0.5)
        old.send(session, "The lighthouse is red")
        old.api.post(f"/sessions/{session}/compact").raise_for_status()
        browser.as_owner()
        expected = all_about(old, session)

        folder = shutil.copytree(
            old.folder, tmp_path / "new", ignore=shutil.ignore_patterns("*.sqlite3*")
        )
        with closing(sqlite3.connect(old.folder / "rollover.sqlite3")) as live:
            live.execute("VACUUM INTO ?", [str(folder / "rollover.sqlite3")])

        moved = postgresql.new_database()
        early = old.command("copy_from_sqlite", env=old.env | {"DATABASE_URL": moved})
        assert "Stop Rollover first" in early.stderr

    mover = Server(folder, DATABASE_URL=moved)
    assert "1 sessions" in mover.command("copy_from_sqlite").stdout
    assert "Give a new, empty one" in mover.command("copy_from_sqlite").stderr

    programs, restored = Path(services.INITDB).resolve().parent, postgresql.new_database()
    dump = subprocess.check_output([programs / "pg_dump", "--format=custom", moved])
    subprocess.run(
        [programs / "pg_restore", "--no-owner", "--dbname", restored], input=dump, check=True
    )

    with Server(folder, provider, DATABASE_URL=restored, REDIS_URL=redis.url) as new:
        assert all_about(new, session) == expected
        assert httpx.get(f"{new.url}/accounts/", cookies=browser.cookies).is_success
        for each in (session, new.new_session()):
            assert new.send(each, "The harbour is green")["reply"] == "OK"
            assert new.api.get(f"/sessions/{each}/history?q=harbour").json()
        # It shares a Redis with the pair, and hears nothing of theirs.
        assert redis.subscribers() == [1, 2]
