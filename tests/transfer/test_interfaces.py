"""Import and export through the API and the command line, on a real server."""

import json

from tests.transfer.samples import FILES, zipped


def upload(server, data, name="export.json", **params):
    return server.api.post("/import", files={"file": (name, data)}, params=params)


def test_the_api_imports_in_order_and_exports_a_stream(server):
    data = zipped({"conversations.json": FILES["chatgpt.json"]})
    response = upload(server, data, "导出.ZIP", preset="handoff", context_window=5000)
    assert response.status_code == 201
    assert json.loads(response.headers["Import-Report"])["left_out"]["empty conversations"] == 1
    bread, rye = response.json()
    assert (bread["title"], rye["title"]) == ("Sourdough", "Rye")
    assert (bread["preset"], bread["preset_locked"], bread["status"]) == ("handoff", True, "idle")
    assert bread["meter"]["context_window"] == 5000
    assert server.send(bread["id"], "Thanks")["reply"] == "OK"

    export = server.api.get(f"/sessions/{bread['id']}/export")
    assert export.headers["Transfer-Encoding"] == "chunked"
    assert export.headers["Content-Disposition"] == 'attachment; filename="sourdough.jsonl"'
    [copy] = upload(server, export.content).json()
    assert server.events(copy["id"]) == server.events(bread["id"])
    markdown = server.api.get(f"/sessions/{copy['id']}/export", params={"format": "markdown"})
    assert markdown.text.startswith("# Sourdough\n")


def test_the_api_refuses_with_a_detail(server):
    for response, cause in [
        (upload(server, b""), "empty"),
        (upload(server, FILES["openai.json"], preset="nope"), "no preset"),
        (server.api.post("/import"), "file"),
        (server.api.post("/import", files=[("file", b"[]")] * 2), "one file at a time"),
        (server.api.post("/import", files={"file": b"[]"}, data={"preset": "a"}), "?preset="),
    ]:
        assert response.status_code == 422
        assert cause in response.json()["detail"]


def test_the_commands_import_and_export_beside_a_running_server(server, tmp_path):
    path = tmp_path / "渡轮.JSON"
    path.write_bytes(FILES["openai.json"])
    imported = server.command("import", path)
    session_id, title = imported.stdout.split()
    assert title == server.session(session_id)["title"] == "Ferries"
    assert imported.stderr.startswith("Imported 1 session.\n")

    narrow_console = server.env | {"PYTHONIOENCODING": "cp1252"}
    exported = server.command("export", session_id, env=narrow_console, text=False)
    assert exported.stdout == server.api.get(f"/sessions/{session_id}/export").content

    missing = server.command("import", tmp_path / "absent.json")
    assert missing.returncode == 1
    assert "absent.json: No such file" in missing.stderr
