"""Writing and editing, and the bounds of a folder."""

import os

import pytest

from sessions_app.agent import branches
from sessions_app.agent.tools.files import downloads
from tests.documents import pdf
from tests.provider import call


def stored(chat):
    session = chat.session
    paths = [entry.path for entry in downloads.listing(session).entries]
    return {path: downloads.download(session, path).content for path in paths}


def test_calls_in_one_reply_see_each_others_writes(chat, attach, run_all):
    attach(chat, "a.txt", b"text")
    *_, read, found = run_all(
        chat,
        call("write_file", path="out/报告.md", content="One\nTwo\n"),
        call("edit_file", path="out/报告.md", old_text="Two", new_text="Zebra"),
        call("edit_file", path="out/报告.md", new_text="Three\n"),
        call("read_file", path="out/报告.md"),
        call("search_files", query="zebras"),
    )
    assert read.text == "One\nZebra\nThree\n"
    assert found.text == "[out/报告.md, offset 0] One\nZebra\nThree"
    assert not chat.events("approval_request")


def test_an_edit_keeps_the_other_bytes_and_the_mode(working, folder, run):
    file = folder / "run.sh"
    start = b"\xef\xbb\xbf" + b"".join(b"line %d\r\n" % n for n in range(1, 9))
    file.write_bytes(start + b"old\r\ntext\r\nodd\nend")
    file.chmod(0o751)
    result = run(working, "edit_file", path="run.sh", old_text="old\ntext", new_text="new\ntext")
    assert file.read_bytes() == start + b"new\r\ntext\r\nodd\nend"
    assert file.stat().st_mode & 0o777 == 0o751
    assert result.diff.splitlines() == [
        *("--- a/run.sh", "+++ b/run.sh", "@@ -6,7 +6,7 @@", " line 6", " line 7", " line 8"),
        *("-old", "+new", " text", " odd", " end", "\\ No newline at end of file"),
    ]


def test_a_rewrite_keeps_the_line_endings_and_the_mark(working, folder, run_all):
    (folder / "a.csv").write_bytes(b"\xef\xbb\xbfa\r\nb\r\n")
    run_all(
        working,
        call("write_file", path="a.csv", content="c\nd\n"),
        call("write_file", path="new/__init__.py", content=""),
    )
    assert stored(working) == {"a.csv": b"\xef\xbb\xbfc\r\nd\r\n", "new/__init__.py": b""}


def test_a_bad_write_changes_nothing_and_says_why(working, folder, attach, run_all):
    attach(working, "given.txt", b"given")
    for name, data in {"a.txt": b"aaa b", "a.pdf": pdf("a"), "latin": b"\xe9"}.items():
        (folder / name).write_bytes(data)
    before = stored(working)
    causes = {
        "more than once": call("edit_file", path="a.txt", old_text="aa", new_text="c"),
        "not in the file": call("edit_file", path="a.txt", old_text="z", new_text="c"),
        "unknown field": call("edit_file", path="a.txt", old_text="b", replacement="c"),
        "no file nil": call("edit_file", path="nil", new_text="c"),
        "content is empty": call("write_file", path="a.txt"),
        "Only text": call("write_file", path="a.pdf", content="c"),
        "not UTF-8": call("write_file", path="latin", content="c"),
        "read-only": call("write_file", path="attached:given.txt", content="c"),
        "too long": call("write_file", path="n" * 300, content="c"),
        "a.txt/b": call("write_file", path="a.txt/b", content="c"),
    }
    for cause, result in zip(causes, run_all(working, *causes.values()), strict=True):
        assert result.failed
        assert cause in result.text
    assert stored(working) == before


def test_a_write_that_fails_half_way_leaves_the_old_file(working, folder, run, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (folder / "a.txt").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in run(working, "write_file", path="a.txt", content="new").text
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"a.txt": "old"}


def test_no_path_or_link_leads_out(working, folder, run_all, settings):
    outside = folder.with_name("work-2")
    settings.DATA_DIR = folder / "data"
    closed = [outside, settings.DATA_DIR, folder / ".git"]
    for place in closed:
        place.mkdir()
        (place / "secret").write_text("PRIVATE")
    links = {"file": outside / "secret", "dir": outside, "new": outside / "new", "own": "data"}
    for name, target in {**links, "loop": "loop", "circle": "."}.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")

    paths = ["../work-2/secret", str(outside / "secret"), "file", "dir/secret", "new", "a\0"]
    paths += ["data/secret", "own/secret", ".git/secret", "loop/../dir/secret", "pipe", "loop"]
    for tool, more in {"read_file": {}, "write_file": {"content": "changed"}}.items():
        results = run_all(working, *(call(tool, path=path, **more) for path in paths))
        assert [path for path, r in zip(paths, results, strict=True) if not r.failed] == []
    places = ["", "..", "dir", "data", "own", ".git"]
    run_all(working, *(call("list_files", path=place) for place in places))
    run_all(working, *(call("search_files", query="priv", path=place) for place in places))

    texts = [result.text for result in working.events("tool_result")]
    assert not any("PRIVATE" in text or "secret (" in text or "failed:" in text for text in texts)
    assert [[f.read_text() for f in place.iterdir()] for place in closed] == [["PRIVATE"]] * 3
    assert stored(working) == {}


def test_a_link_within_the_folder_is_written_through(working, folder, run):
    (folder / "real").write_text("old")
    (folder / "link").symlink_to("real")
    run(working, "write_file", path="link", content="new")
    assert stored(working) == {"link": b"new", "real": b"new"}


@pytest.mark.parametrize("times", [1, 2])
def test_regenerating_takes_back_the_models_writes(chat, attach, run, run_all, times):
    attach(chat, "a.txt", b"walrus")
    run(chat, "write_file", path="b.txt", content="walrus too")
    run_all(chat, *(call("write_file", path=f"{name}.txt", content="narwhal") for name in "abc"))
    for _ in range(times):
        assert branches.regenerate(chat.session, chat.events("assistant")[-1].seq) == chat.session
        chat.wait()
    assert stored(chat) == {"a.txt": b"walrus", "b.txt": b"walrus too"}
    assert run(chat, "search_files", query="narwhal").text == "No match."
    assert len(run(chat, "search_files", query="walrus").text.splitlines()) == 2
    assert chat.replays()
