"""The JSON documents in an upload: the file itself, or the conversations in a zip."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import IO, Any

import msgspec

from sessions_app.context.errors import Refused

from .conversation import Tally
from .jsonstream import JsonStream

MAX_FILE_BYTES = 20 * 10**9  # a zip with years of pictures
MAX_JSON_BYTES = 4 * 10**9

_CONVERSATIONS = re.compile(r"(^|/)conversations([-_]\d+)?\.json$", re.IGNORECASE)
_JSON = re.compile(r"\.jsonl?$", re.IGNORECASE)
_ZSTD = b"\x28\xb5\x2f\xfd"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)


class Document:
    """Can be read more than once, since some formats need a first pass to find the branch."""

    def __init__(self, name: str, reopen: Callable[[], AbstractContextManager[IO[bytes]]]) -> None:
        self.name = name  # inside the zip, or ""
        self.siblings: Sequence[Document] = ()  # all those in the zip
        self._reopen = reopen
        self._stream: JsonStream | None = None

    def records(self) -> Iterator[Any]:
        with self._reopen() as file:
            self._stream = JsonStream(file)
            yield from self._stream.records()

    @contextmanager
    def placing_faults(self) -> Iterator[None]:
        """Say where in the upload the reading had got to, if it fails."""
        inside = f"In {self.name}: " if self.name else ""
        try:
            yield
        except (msgspec.ValidationError, UnicodeError, RecursionError) as error:
            place = self._stream.place if self._stream else "the start"
            raise Refused(
                f"{inside}The record near {place} cannot be read: {str(error)[:300]}. "
                "Mend it, or export the file again."
            ) from None
        except Refused as refusal:
            raise Refused(f"{inside}{refusal}") from None


def documents_in(file: IO[bytes], left_out: Tally) -> list[Document]:
    size = file.seek(0, io.SEEK_END)
    if _rewound(file).read(2) == b"PK":
        _check_size("The zip", size, MAX_FILE_BYTES)
        return _unzipped(file, left_out)
    if _rewound(file).read(len(_ZSTD)) == _ZSTD:
        raise _compressed("The file")
    _check_size("The file", size, MAX_JSON_BYTES)
    return [Document("", lambda: nullcontext(_rewound(file)))]


def _rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file


def _check_size(subject: str, size: int, limit: int) -> None:
    if size > limit:
        raise Refused(
            f"{subject} is {size:,} bytes, and the limit is {limit:,}. Import it in several parts."
        )


def _compressed(subject: str) -> Refused:
    return Refused(
        f"{subject} is compressed with Zstandard, as Codex's older logs are. Unpack each .zst file "
        "with unzstd, and import the .jsonl files."
    )


def _unzipped(file: IO[bytes], left_out: Tally) -> list[Document]:
    with _refusing_damage():
        archive = zipfile.ZipFile(file)
    members = [
        member
        for member in archive.infolist()
        if not (member.filename.endswith("/") or member.filename.startswith("__MACOSX/"))
    ]
    names = {member.filename for member in members}
    for name in names:
        if name.endswith(".jsonl.zst") and name.removesuffix(".zst") not in names:
            raise _compressed(name)
    chosen = [member for member in members if _CONVERSATIONS.search(member.filename)]
    chosen = chosen or [member for member in members if _JSON.search(member.filename)]
    if not chosen:
        raise Refused(
            "The zip holds no .json or .jsonl file. If it holds another zip, import that one."
        )
    if any(member.flag_bits & 1 for member in chosen):
        raise Refused("The zip is encrypted. Unpack it with its password, and import the JSON.")
    # zipfile never yields more than the size that a member declares.
    _check_size("Unpacked, the zip's JSON", sum(m.file_size for m in chosen), MAX_JSON_BYTES)
    left_out["other files in the zip"] += len(members) - len(chosen)
    documents = [Document(member.filename, partial(_member, archive, member)) for member in chosen]
    for document in documents:
        document.siblings = documents
    return documents


@contextmanager
def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    # These two unpack a bounded amount at a time; the others would let a small zip fill the memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refused("The zip uses an unusual compression. Unpack it, and import the JSON.")
    with _refusing_damage(), archive.open(member) as file:
        yield file


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise Refused(f"The zip is damaged or cut short ({error}). Download it again.") from None
