"""write_file and edit_file. With a folder they write there, and otherwise into the session."""

import re
from collections import Counter
from difflib import unified_diff
from itertools import takewhile

from msgspec import Struct

from sessions_app.agent import attachments
from sessions_app.agent.tools.base import Outcome
from sessions_app.context.errors import Refused
from sessions_app.context.parts import FileRef

from .folder import is_legible
from .workspace import ATTACHED, Workspace, stored_name

BOM = "\ufeff"
LINE_END = r"(?:\r\n|\r(?!\n)|\n)"
CONTEXT_LINES = 3
MAX_DIFF_LINES = 2000
MAX_DIFF_CHARS = 200_000


class WriteArguments(Struct, forbid_unknown_fields=True):
    path: str
    content: str = ""


class EditArguments(Struct, forbid_unknown_fields=True):
    path: str
    old_text: str = ""
    new_text: str = ""


def write_file(workspace: Workspace, room: int, arguments: WriteArguments) -> Outcome:
    old = _current(workspace, arguments.path) or ""
    if old and not arguments.content:
        raise Refused("content is empty, so the file was left as it is.")
    new = _with_endings_of(old, arguments.content)
    if old.startswith(BOM):
        new = BOM + new.removeprefix(BOM)
    return _save(workspace, arguments.path, old, new)


def edit_file(workspace: Workspace, room: int, arguments: EditArguments) -> Outcome:
    path, old = arguments.path, _current(workspace, arguments.path)
    if old is None:
        raise Refused(f"There is no file {path} to edit. write_file makes one.")
    if arguments.old_text == arguments.new_text:
        raise Refused("old_text and new_text are the same, so nothing would change.")
    start, end = _only_place(old, arguments.old_text) if arguments.old_text else (len(old),) * 2
    new = old[:start] + _with_endings_of(old, arguments.new_text) + old[end:]
    return _save(workspace, path, old, new)


def _only_place(text: str, wanted: str) -> tuple[int, int]:
    """A model reads every line ending as a newline, so any of them matches."""
    pattern = re.compile(LINE_END.join(map(re.escape, re.split(LINE_END, wanted))))
    if not (match := pattern.search(text)):
        raise Refused("old_text is not in the file. Read it again, and copy the text exactly.")
    if pattern.search(text, match.start() + 1 + match[0].startswith("\r\n")):
        raise Refused("old_text is in the file more than once. Give more of the text around it.")
    return match.span()


def _with_endings_of(old: str, new: str) -> str:
    usual = Counter(re.findall(LINE_END, old)).most_common(1)
    return re.sub(LINE_END, usual[0][0], new) if usual else new


def _current(workspace: Workspace, path: str) -> str | None:
    """The file that a write would replace, exactly as it is."""
    if workspace.folder and path.startswith(ATTACHED):
        raise Refused("Beside a folder, attachments are read-only. Write to a path in the folder.")
    exists = workspace.folder.has(path) if workspace.folder else _name(path) in workspace.stored
    exact = workspace.exact(path)
    data = workspace.data(exact) if exists else b""
    found = workspace.find(exact) if exists else None
    if attachments.format_of(path, data) or (isinstance(found, FileRef) and found.is_image):
        raise Refused(f"Only text files can be written, and {path} is not one. Try a .md file.")
    attachments.content_of(path, data)
    return data.decode() if exists else None


def _name(path: str) -> str:
    name = stored_name(path)
    if not name or ".." in path.split("/") or not is_legible(name):
        raise Refused("path must be a plain name, such as report.md.")
    if len(name) > attachments.MAX_NAME_CHARS:
        raise Refused(f"A path has at most {attachments.MAX_NAME_CHARS} characters.")
    return name


def _save(workspace: Workspace, path: str, old: str, new: str) -> Outcome:
    data = new.encode()
    content = attachments.content_of(path, data)
    saved, diff = f"Saved {path} ({len(content.text):,} characters).", _diff(path, old, new)
    if workspace.folder:
        workspace.folder.write(path, data)
        return Outcome(saved, diff=diff)
    return Outcome(saved, (attachments.as_upload(_name(path), data, content),), diff=diff)


def _diff(path: str, old: str, new: str) -> str:
    before, after = _lines(old), _lines(new)
    # difflib can be quadratic, so it gets only the stretch that differs, and only so much of that.
    first = _shared_start(before, after)
    before, after = before[first:], after[first:]
    same_end = _shared_start(before[::-1], after[::-1])
    before, after = before[: len(before) - same_end], after[: len(after) - same_end]

    lines = unified_diff(before[:MAX_DIFF_LINES], after[:MAX_DIFF_LINES], f"a/{path}", f"b/{path}")
    diff = "".join(_placed(line, first) for line in lines)
    if max(len(before), len(after)) > MAX_DIFF_LINES or len(diff) > MAX_DIFF_CHARS:
        return diff[:MAX_DIFF_CHARS].rstrip("\n") + "\n\\ The rest of the change is not shown\n"
    return diff


def _shared_start(before: list[str], after: list[str]) -> int:
    """How many lines the diff can do without."""
    return max(sum(takewhile(bool, map(str.__eq__, before, after))) - CONTEXT_LINES, 0)


def _lines(text: str) -> list[str]:
    return re.findall(r".*\n|.+", re.sub(LINE_END, "\n", text.removeprefix(BOM)))


def _placed(line: str, skipped_lines: int) -> str:
    if line.startswith("@@"):
        return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + skipped_lines), line)
    return line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"
