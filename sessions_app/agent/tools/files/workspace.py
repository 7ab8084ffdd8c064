"""A session's own files and those of its folder, under one set of paths."""

import posixpath
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from cachetools import LRUCache, cached

from sessions_app.agent import attachments
from sessions_app.agent.readers import MAX_CHARS
from sessions_app.context.errors import Refused
from sessions_app.context.events import FileWrite
from sessions_app.context.parts import FileRef
from sessions_app.context.state import State
from sessions_app.models import Session
from sessions_app.store import files

from .folder import Folder

# Beside a folder, this sets the session's own files apart.
ATTACHED = "attached:"


@dataclass(frozen=True)
class Entry:
    path: str
    size: int
    ref: FileRef | None = None  # None for a file of the folder


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    skipped: list[str]
    complete: bool


class Workspace:
    def __init__(self, session: Session, state: State, root: str) -> None:
        self.session = session
        self.folder = Folder(root) if root else None
        self.stored = {write.file.name: write for write in state.standing.files}

    def path_of(self, name: str) -> str:
        return ATTACHED + name if self.folder else name

    def exact(self, path: str) -> str:
        """`path` as a listing means it: a bare name is the folder's, if there is a folder."""
        return f"./{path}" if self.folder and path in self.stored else path

    def stored_under(self, path: str) -> list[FileWrite]:
        inside = f"{stored_name(path)}/".removeprefix("/")
        return [write for name, write in self.stored.items() if f"{name}/".startswith(inside)]

    def listing(self, path: str = "") -> Listing:
        refs = [write.file for write in self.stored_under(path)]
        entries = [Entry(self.path_of(ref.name), ref.size, ref) for ref in refs]
        if not self.folder or path.startswith(ATTACHED):
            return Listing(entries, [], True)
        try:
            walk = self.folder.walk(path)
        except Refused:
            if not entries:
                raise
            return Listing(entries, [], True)  # They outlast a folder that has gone.
        entries += (Entry(name, size) for name, size in walk.sizes.items())
        return Listing(entries, walk.skipped, walk.complete)

    def find(self, path: str) -> FileRef | Path:
        stored = self.stored.get(stored_name(path))
        if self.folder and not path.startswith(ATTACHED):
            if not stored or path != stored.file.name:
                return self.folder.file(path)
            if self.folder.root.is_dir() and self.folder.has(path):
                raise Refused(f"Two files have that name. Use {ATTACHED}{path} or ./{path}.")
        if not stored:
            raise Refused(f"There is no file {path}. list_files gives the paths.")
        return stored.file

    def data(self, path: str) -> bytes:
        found = self.find(path)
        if isinstance(found, FileRef):
            return files.contents(self.session, [found.digest])[found.digest]
        return _read(found, path)

    def text(self, path: str) -> str:
        found = self.find(path)
        if isinstance(found, FileRef) and not found.is_image:
            return files.texts(self.session, [found.digest])[found.digest]
        data = b"" if isinstance(found, FileRef) else _read(found, path)
        format = "image" if isinstance(found, FileRef) else attachments.format_of(path, data)
        if format == "image":
            raise Refused(f"{path} is an image. You see one only when the user attaches it.")
        text = _parsed(path, data) if format else attachments.content_of(path, data).text
        if isinstance(text, Refused):
            raise Refused(str(text))
        return text


def stored_name(path: str) -> str:
    return posixpath.normpath("/" + path.removeprefix(ATTACHED).lstrip("/"))[1:]


def _read(file: Path, path: str) -> bytes:
    try:
        attachments.check_size(path, file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise Refused(f"{path}: {error.strerror}.") from None


@cached(
    LRUCache(MAX_CHARS, getsizeof=lambda text: len(str(text)) + 100),
    key=lambda path, data: (path, attachments.digest_of(data)),
    lock=Lock(),
)
def _parsed(path: str, data: bytes) -> str | Refused:
    """Paging and searching come back to a document many times, and parsing takes seconds."""
    try:
        return attachments.content_of(path, data).text
    except Refused as refusal:
        return Refused(str(refusal))  # A new one, with no traceback to hold the bytes.
