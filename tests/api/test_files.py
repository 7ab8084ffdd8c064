"""Files through the API, and a folder through `rollover run`."""

import json

from tests.documents import image, pdf
from tests.provider import call, calls


def posted(**files):
    return [("file", pair) for pair in files.items()]


def test_files_are_added_listed_and_downloaded_as_inert_bytes(server):
    path = f"/sessions/{server.new_session()}/files"
    files = {"页面 #1.html": b"<script>alert(1)</script>\r\n", "a.svg": b"<svg onload='x()'/>"}
    added = server.api.post(path, files=posted(**files))
    assert added.status_code == 201
    assert added.json() == server.api.get(path).json()
    assert [file["path"] for file in added.json()] == list(files)
    for name, data in files.items():
        got = server.api.get(f"{path}/{name.replace('#', '%23')}")
        assert (got.content, got.headers["Content-Type"]) == (data, "application/octet-stream")
        assert got.headers["Content-Disposition"].startswith("attachment")
        assert got.headers["X-Content-Type-Options"] == "nosniff"
    assert server.api.get(f"{path}/nil").status_code == 404
    assert server.api.get(f"{path}/a.svg", headers={"Authorization": ""}).status_code == 401


def test_a_message_takes_attachments(server, provider):
    path = f"/sessions/{server.new_session()}/messages/with-files?wait=true"
    files = posted(**{"a.pdf": pdf("The gate code is 4471."), "b.png": image()})
    assert server.api.post(path, data={"text": "The code?"}, files=files).json()["reply"] == "OK"
    message = provider.requests[-1].messages[-1]
    assert message.images == 1
    assert "4471" in message.text
    assert "The code?" in message.text


def test_one_bad_file_stores_none(server):
    session = server.new_session()
    for route in ("files", "messages/with-files"):
        files = posted(**{"good.txt": b"text", "bad.txt": b"\xff"})
        refused = server.api.post(f"/sessions/{session}/{route}", files=files)
        assert refused.status_code == 422
        assert refused.json()["detail"].startswith("bad.txt is not UTF-8")
    assert server.events(session) == []


def test_a_form_that_cannot_be_taken_gets_a_detail(server):
    path = f"/sessions/{server.new_session()}/files"
    crowded = server.api.post(path, files=[("file", b"text")] * 101)
    assert (crowded.status_code, "100 files" in crowded.json()["detail"]) == (413, True)
    broken = server.api.post(path, content="x", headers={"Content-Type": "multipart/form-data"})
    assert (broken.status_code, "boundary" in broken.json()["detail"]) == (400, True)


def test_files_of_one_name_in_one_request_are_all_kept(server):
    path = f"/sessions/{server.new_session()}/files"
    files = [("file", (f"{folder}/README.md", folder)) for folder in ("one", "two", "one", "six")]
    names = [file["path"] for file in server.api.post(path, files=files).json()]
    assert {name: server.api.get(f"{path}/{name}").text for name in names} == {
        "README.md": "one",
        "README (2).md": "two",
        "README (3).md": "six",
    }


def test_run_writes_to_its_workspace_only_as_its_flags_allow(server, provider, tmp_path):
    (folder := tmp_path / "work").mkdir()
    (folder / "a.txt").write_text("old")
    (tmp_path / "outside.txt").write_text("private")
    provider.script(
        calls(
            call("read_file", path="a.txt"),
            call("edit_file", path="a.txt", old_text="old", new_text="new"),
            call("write_file", path="out/b.txt", content="made"),
        )
    )
    done = server.command("run", "--json", "--workspace", folder, "--allow", "write*", "Work")
    assert done.returncode == 0, done.stderr
    session = json.loads(done.stdout)["id"]
    read, edited, _ = server.events(session, "tool_result")
    assert (read["text"], (folder / "a.txt").read_text()) == ("old", "old")
    assert "no one to ask" in edited["text"]
    path = f"/sessions/{session}/files"
    assert [file["path"] for file in server.api.get(path).json()] == ["a.txt", "out/b.txt"]
    assert server.api.get(f"{path}/out/b.txt").text == "made"
    assert server.api.get(f"{path}/..%2Foutside.txt").status_code == 404

    # The flags held for that run alone.
    provider.script(call("write_file", path="a.txt", content="made"))
    assert server.send(session, "Try again")["status"] == "waiting"
    assert server.api.post(f"/sessions/{session}/stop").json()["status"] == "idle"
    assert (folder / "a.txt").read_text() == "old"
