"""What a release stored opens, whole, in every later one. Each folder here is one format version.

They are written by `python -m tests.stored.write`, once for each version, and never again.
"""

import gzip
import json
from pathlib import Path

import pytest

from sessions_app.context.codec import FORMAT_VERSION
from tests.provider import call
from tests.server import Server

HERE = Path(__file__).parent
VERSIONS = [HERE / f"format-{version}" for version in range(1, FORMAT_VERSION + 1)]


def assert_whole_and_alive(server, provider, session, stored):
    lines = [json.loads(line) for line in (stored / "export.jsonl").read_text().splitlines()]
    written = [(line["seq"], line["kind"]) for line in lines if "seq" in line]
    assert [(event["seq"], event["kind"]) for event in server.events(session)] == written
    assert server.command("verify", session).stdout == "8 requests checked\n"
    assert server.api.get(f"/sessions/{session}/files/menu.txt").text == "Soup, then 饺子"

    provider.script(call("history", action="search", query="cabin"))
    assert server.send(session, "Where were we?")["reply"] == "OK"
    for kept in ("Ferry on Friday", "Never book flights", "Book the hotel", "cabin 412"):
        assert kept in provider.requests[-1].text


@pytest.mark.parametrize("stored", VERSIONS, ids=lambda folder: folder.name)
def test_a_data_folder_and_an_export_open_verify_and_go_on(stored, provider, tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    database = gzip.decompress((stored / "rollover.sqlite3.gz").read_bytes())
    (folder / "rollover.sqlite3").write_bytes(database)
    with Server(folder, provider, DATABASE_URL=None, REDIS_URL=None) as server:
        (opened,) = server.api.get("/sessions").json()
        assert_whole_and_alive(server, provider, opened["id"], stored)

        upload = {"file": ("export.jsonl", (stored / "export.jsonl").read_bytes())}
        (imported,) = server.api.post("/import", files=upload).json()
        assert_whole_and_alive(server, provider, imported["id"], stored)
