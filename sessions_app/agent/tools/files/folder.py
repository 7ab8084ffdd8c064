"""A folder on disk, with no way out of it."""

import os
import re
import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from unicodedata import category
from uuid import uuid4

from django.conf import settings

from sessions_app.context.errors import Refused

MAX_ENTRIES = 20_000
# Left out of listings and searches, as are hidden names, which is where secrets are kept.
BULK = {"node_modules", "__pycache__", "venv", "site-packages"}
# Closed even when named: a write to one of these can make a program run.
REPOSITORIES = {".git", ".hg", ".svn"}
# Closed too: a read needs no approval, and what is read goes to the provider.
SECRETS = re.compile(
    r"\.env(rc|\.(?!example$|sample$|template$).*)?"
    r"|\.(ssh|gnupg|aws|azure|kube|netrc|npmrc|pypirc|pgpass|git-credentials)"
    r"|(?!(example|sample|template)\.env$).+\.(env|pem|key)|id_(rsa|dsa|ecdsa|ed25519)"
)


def is_legible(name: str) -> bool:
    """`isprintable` alone refuses wide and no-break spaces, and the joiners in emoji or Persian."""
    return name.isprintable() or all(
        c.isprintable() or category(c) == "Zs" or c in "\u200c\u200d" for c in name
    )


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise Refused(f"There is no file {path}. list_files gives the paths.") from None
    except OSError as error:
        raise Refused(f"{path}: {error.strerror}.") from None


class Folder:
    def __init__(self, root: str) -> None:
        self.root = Path(os.path.realpath(root))

    def locate(self, path: str) -> Path:
        """Where `path` leads once every link is followed."""
        if not self.root.is_dir():
            raise Refused("The workspace folder is gone. Choose another in the session's settings.")
        if not is_legible(path):
            raise Refused("A path cannot hold control characters.")
        real = Path(os.path.realpath(self.root / path))
        lineage = (real, *real.parents)
        # After a circle of links, realpath gives up and leaves the rest of the path unresolved.
        if not real.is_relative_to(self.root) or any(map(os.path.islink, lineage)):
            raise Refused(f"{path} is outside the workspace. Use a path inside it.")
        inner = {part.lower() for part in real.relative_to(self.root).parts}
        if inner & REPOSITORIES or any(map(_is_data_folder, lineage)):
            raise Refused(f"{path} is closed to the file tools.")
        if any(map(SECRETS.fullmatch, inner)):
            raise Refused(f"{path} may hold keys, so it is closed. The user can attach it.")
        return real

    def has(self, path: str) -> bool:
        with _explained(path):
            return self.locate(path).exists()

    def file(self, path: str) -> Path:
        with _explained(path):
            real = self.locate(path)
            real.stat()
        if not real.is_file():  # Opening a pipe would wait for ever.
            raise Refused(f"{path} is not a file. list_files shows what a folder holds.")
        return real

    def write(self, path: str, data: bytes) -> None:
        """A reader, or a crash, sees the old file or the new one and nothing between."""
        real = self.locate(path)
        draft = real.parent / f".rollover-{uuid4().hex}"
        with _explained(path):
            if real.exists() and not os.access(real, os.W_OK):
                raise Refused(f"{path} is read-only.")
            real.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("xb") as file:
                    with suppress(FileNotFoundError):
                        shutil.copymode(real, draft)
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(real)
            finally:
                draft.unlink(missing_ok=True)

    def walk(self, path: str = "") -> "Walk":
        with _explained(path):
            start = self.locate(path)
            start.stat()
        return Walk(self, start)


class Walk:
    """The files under one place, the shallowest first, with their sizes."""

    def __init__(self, folder: Folder, start: Path) -> None:
        self.sizes: dict[str, int] = {}
        self.skipped: list[str] = []
        self.complete = True
        self._folder, self._left = folder, MAX_ENTRIES
        self._waiting: deque[Path] = deque()
        self._visit(start)
        while self._waiting and self.complete:
            self._enter(self._waiting.popleft())

    def _enter(self, directory: Path) -> None:
        try:
            with os.scandir(directory) as entries:
                names = sorted(entry.name for entry in takewhile(self._spend, entries))
        except OSError:
            self._skip(directory)
            return
        for name in names:
            if name.startswith(".") or name in BULK or not is_legible(name):
                self._skip(directory / name)
            else:
                self._visit(directory / name)

    def _spend(self, entry: object) -> bool:
        self._left -= 1
        self.complete = self._left >= 0
        return self.complete

    def _visit(self, path: Path) -> None:
        try:
            if path.is_symlink():  # Never into a folder, where it could go round in a circle.
                self.sizes[self._name(path)] = self._folder.file(self._name(path)).stat().st_size
            elif path.is_file():
                self.sizes[self._name(path)] = path.stat().st_size
            elif path.is_dir() and not _is_data_folder(path):
                self._waiting.append(path)
        except (OSError, Refused):
            self._skip(path)

    def _skip(self, path: Path) -> None:
        if is_legible(path.name) and path.name.lower() not in REPOSITORIES:
            self.skipped.append(self._name(path))

    def _name(self, path: Path) -> str:
        return path.relative_to(self._folder.root).as_posix()


def _is_data_folder(path: Path) -> bool:
    """By identity, since a disk may ignore case."""
    try:
        return path.samefile(settings.DATA_DIR)
    except OSError:
        return False
