"""Write the fixtures for the current format version."""

import gzip
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from sessions_app.context.codec import FORMAT_VERSION
from tests.provider import Provider, call, calls, fail, say, stall
from tests.server import Server


def play(server, provider):
    session = server.new_session(preset="rollover-recap", title="A trip")
    path = f"/sessions/{session}"
    server.api.post(f"{path}/files", files={"file": ("menu.txt", "Soup, then 饺子".encode())})
    server.api.post(f"{path}/pins", json={"text": "Never book flights"})
    keep = calls(
        call("notes", action="write", name="trip", content="Ferry on Friday"),
        call(
            "todo_write", goal="Bergen", todos=[{"content": "Book the hotel", "status": "pending"}]
        ),
        reasoning="Worth keeping.",
    )
    provider.script(fail(503), keep, say("Noted."), call("new_context", handoff="Hotels next."))
    server.send(session, "We have cabin 412.\0 " + "The sea is calm. " * 300)
    server.send(session, "Move on")

    provider.script(stall("Half of a"))
    server.send(session, "Which hotels?", wait=False)
    provider.wait_for(6)
    server.send(session, "Near the harbour", wait=False)
    with server.api.stream("GET", f"{path}/stream") as stream:
        next(line for line in stream.iter_lines() if line == "event: delta")
    server.api.post(f"{path}/stop")
    provider.script(fail(400), say("Two are near it."), say("They are choosing a hotel."))
    server.api.post(f"{path}/continue?wait=true")
    server.api.post(f"{path}/continue?wait=true")
    server.api.post(f"{path}/compact")
    return server.api.get(f"{path}/export").content


def main():
    target = Path(__file__).with_name(f"format-{FORMAT_VERSION}")
    target.mkdir()
    with tempfile.TemporaryDirectory() as folder, Provider() as provider:
        with Server(Path(folder, "data"), provider) as server:
            (target / "export.jsonl").write_bytes(play(server, provider))
        with closing(sqlite3.connect(server.folder / "rollover.sqlite3")) as database:
            database.execute("VACUUM INTO ?", [f"{folder}/whole"])
        (target / "rollover.sqlite3.gz").write_bytes(
            gzip.compress(Path(folder, "whole").read_bytes())
        )


if __name__ == "__main__":
    main()
