"""Listing, reading and searching, in a session's own files and in a folder."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessions_app.agent.tools.files import folder as folders
from sessions_app.agent.tools.files import reading, searching
from sessions_app.context import tokens
from tests.chat import words
from tests.documents import image, pdf
from tests.provider import call

FILE_TOOLS = {"list_files", "read_file", "search_files", "write_file", "edit_file"}


def test_the_tools_come_with_the_first_file(chat, provider, attach):
    chat.send("Hello")
    attach(chat, "a.txt", b"text")
    chat.send("Again")
    assert set(provider.requests[1].tools) - set(provider.requests[0].tools) == FILE_TOOLS
    assert provider.requests[1].prefix_tokens - provider.requests[0].prefix_tokens < 280
    assert chat.replays()


def test_a_preset_without_the_group_gets_none(new_chat, provider, folder):
    new_chat(preset="minimal", workspace=str(folder)).send("Hello")
    assert provider.requests[0].tools == []


def test_a_page_is_read_by_its_number(chat, attach, run_all):
    attach(chat, "a.pdf", pdf("Alpha", "Beta", "Gamma"))
    second, whole, beyond, listed = run_all(
        chat,
        call("read_file", path="a.pdf", page=2),
        call("read_file", path="./a.pdf"),
        call("read_file", path="a.pdf", page=4),
        call("list_files"),
    )
    assert second.text.startswith("[page 2]\nBeta\n[5 more characters, up to page 3")
    assert whole.text == "[page 1]\nAlpha\n[page 2]\nBeta\n[page 3]\nGamma"
    assert (beyond.failed, beyond.text[:19]) == (True, "The last page is 3.")
    assert listed.text.startswith("a.pdf (3 pages")


class OneText(str):
    def text(self, path):
        return str(self)


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(["word ", "\n", "\f", "汉字", "🧵", "x" * 90]), min_size=1),
    st.integers(1, 30),
    st.integers(0, 400),
)
def test_paging_gives_every_character_once_and_within_the_room(pieces, times, room):
    text, offset, seen = OneText("".join(pieces) * times), 0, ""
    while offset is not None:
        page = reading.read_file(text, room, reading.ReadArguments("a", offset=offset)).text
        assert tokens.count(page) <= max(room, 80)
        body, more = re.fullmatch(r"(.*?)(?:\n\[\d+ more .*=(\d+)\])?", page, re.DOTALL).groups()
        seen += re.sub(r"(^|\n)\[page \d+\]\n", "", body)
        assert more is None or int(more) > offset
        offset = more and int(more)
    assert seen == text.replace("\f", "")


def test_a_long_listing_is_paged(working, folder, run):
    for number in range(300):
        (folder / f"file-{number}.txt").touch()
    names, offset = [], 0
    while offset is not None:
        page = run(working, "list_files", offset=offset).text
        names += re.findall(r"file-\d+\.txt", page)
        offset = (more := re.search(r"offset=(\d+)", page)) and int(more[1])
    assert names == sorted(path.name for path in folder.iterdir())


def test_attachments_stay_readable_beside_a_folder(working, folder, attach, run_all):
    attach(working, "only.txt", b"attached only")
    attach(working, "both.txt", b"attached version")
    (folder / "both.txt").write_text("folder version")
    paths = ("only.txt", "attached:both.txt", "./both.txt", "both.txt")
    *read, unclear = run_all(working, *(call("read_file", path=path) for path in paths))
    assert [r.text for r in read] == ["attached only", "attached version", "folder version"]
    assert unclear.text == "Two files have that name. Use attached:both.txt or ./both.txt."


def test_attachments_outlast_their_folder(working, folder, attach, run_all):
    attach(working, "a.txt", b"still here")
    folder.rmdir()
    kept, lost = run_all(working, call("read_file", path="a.txt"), call("read_file", path="b"))
    assert kept.text == "still here"
    assert "folder is gone" in lost.text


def test_what_cannot_be_read_says_why(working, folder, run_all):
    files = {"a.png": image(), "a.bin": b"\0\1", "a.txt": b"caf\xe9", "empty": b""}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    results = run_all(working, *(call("read_file", path=path) for path in (*files, ".", "nil")))
    causes = ("an image", "format", "not UTF-8", "is empty", "not a file", "no file nil")
    for result, cause in zip(results, causes, strict=True):
        assert cause in result.text


def test_the_usual_places_for_keys_are_closed(working, folder, run_all):
    (folder / ".ssh").mkdir()
    closed = [".env", ".env.local", ".ssh/id", "prod.env", "id_rsa", "TLS.PEM"]
    open = [".env.example", ".gitignore", "example.env", "id_rsa.pub"]
    for name in closed + open:
        (folder / name).write_text("KEY=1")
    (folder / "link").symlink_to(".env")
    results = run_all(working, *(call("read_file", path=path) for path in [*closed, "link", *open]))
    assert ["KEY=1" in result.text for result in results] == [False] * 7 + [True] * 4


def test_names_with_wide_spaces_and_joiners_are_listed_and_read(working, folder, run_all):
    names = ["9.41\u202fAM.txt", "\u0645\u06cc\u200c\u0631\u0648\u0645.txt", "会议\u3000记录.md"]
    for name in [*names, "backwards\u202e.txt"]:
        (folder / name).write_text("text")
    listed, *read = run_all(
        working, call("list_files"), *(call("read_file", path=n) for n in names)
    )
    assert listed.text.splitlines() == [f"{name} (4 bytes)" for name in names]
    assert [result.text for result in read] == ["text"] * 3


def test_a_folder_search_gives_file_line_and_page(working, folder, run_all):
    for name in ("src/a.py", ".git/config", "node_modules/m.js", ".env"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(b"one\r\ntwo\r\nuse Harbour(key)\r\n")
    (folder / "a.bin").write_bytes(b"\0harbour(key)")
    (folder / "b.pdf").write_bytes(pdf("Nothing", "The harbour(key) is brass."))
    everywhere, narrowed, read = run_all(
        working,
        call("search_files", query="harbour(key)"),
        call("search_files", query="harbour", path="src"),
        call("read_file", path="src/a.py", offset=8),
    )
    assert everywhere.text.splitlines() == [
        "[src/a.py, line 3, offset 8] use Harbour(key)",
        "[b.pdf, page 2, offset 8] The harbour(key) is brass.",
        "[1 files were not searched: they have no text to read.]",
    ]
    assert narrowed.text == "[src/a.py, line 3, offset 8] use Harbour(key)"
    assert read.text == "use Harbour(key)\n"


@pytest.mark.parametrize(
    ("query", "name"), [("when was the ferry painted", "a.txt"), ("渡轮什么时候刷漆", "b.txt")]
)
def test_a_question_about_a_folder_gets_the_best_passage(working, folder, run, query, name):
    (folder / "0.txt").write_text("When the bus was late, the driver sang.")
    (folder / "a.txt").write_text("They paint both ferries each May.")
    (folder / "b.txt").write_bytes("每年五月给渡轮刷漆。".encode())
    assert run(working, "search_files", query=query).text.startswith(f"[{name}, offset 0]")


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(searching, "FOLDER_SECONDS", -1), (searching, "MAX_HITS", 2), (folders, "MAX_ENTRIES", 2)],
)
def test_a_search_that_meets_a_bound_says_so(
    working, folder, run, monkeypatch, module, limit, value
):
    monkeypatch.setattr(module, limit, value)
    for name in "abc":
        (folder / name).write_text("needle")
    assert "Not all was searched" in run(working, "search_files", query="needle").text


def test_talk_about_a_file_does_not_crowd_it_out_of_a_search(chat, attach, run, monkeypatch):
    monkeypatch.setattr(searching, "MAX_HITS", 2)
    attach(chat, "a.txt", words(100, "The lighthouse is closed.").encode())
    attach(chat, "b.txt", words(100, "The lighthouse is open.").encode())
    for number in range(3):
        chat.send(f"lighthouse, lighthouse {number}")
    found = run(chat, "search_files", query="lighthouse", path="b.txt").text
    assert re.findall(r"^\[.*?\]", found, re.MULTILINE) == ["[b.txt, offset 0]"]
