"""The JSON documents in an upload: the file itself, or the conversations in a zip."""

import io
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import IO, Any, cast

import msgspec

from sessions_app.context.errors import Refused

from .conversation import Tally
from .jsonstream import CHUNK_BYTES, JsonStream

MAX_FILE_BYTES = 20 * 10**9  # a zip with years of pictures
MAX_JSON_BYTES = 4 * 10**9

_CONVERSATIONS = re.compile(r"(^|/)conversations([-_]\d+)?\.json$", re.IGNORECASE)
_JSON = re.compile(r"\.jsonl?(\.zst)?$", re.IGNORECASE)
_ZSTD = b"\x28\xb5\x2f\xfd"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class Document:
    """Can be read more than once, since some formats need a first pass to find the branch."""

    def __init__(self, name: str, reopen: Opener) -> None:
        self.name = name  # inside the zip, or ""
        self.siblings: Sequence[Document] = ()  # all those in the zip
        self.open = reopen
        self._stream: JsonStream | None = None

    def records(self) -> Iterator[Any]:
        with self.open() as file:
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
    _check_size("The file", size, MAX_JSON_BYTES)
    document = Document("", lambda: nullcontext(_rewound(file)))
    if _rewound(file).read(len(_ZSTD)) == _ZSTD:
        _decompress([document], MAX_JSON_BYTES)
    return [document]


def _rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file


def _check_size(subject: str, size: int, limit: int) -> None:
    if size > limit:
        raise Refused(
            f"{subject} is {size:,} bytes, and the limit is {limit:,}. Import it in several parts."
        )


def _decompress(documents: Iterable[Document], room: int) -> None:
    """Read these through Zstandard from now on. It need not declare a size, so this counts it."""
    for document in documents:
        document.open = partial(_zstandard, document.open)
        with document.placing_faults(), document.open() as file:
            while chunk := file.read(CHUNK_BYTES):
                if (room := room - len(chunk)) < 0:
                    raise Refused(
                        f"Unpacked, the JSON is over the limit of {MAX_JSON_BYTES:,} bytes. "
                        "Import it in several parts."
                    )


@contextmanager
def _zstandard(reopen: Opener) -> Iterator[IO[bytes]]:
    try:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
    except ImportError:  # It is an optional part of Python.
        raise Refused("This Python cannot read Zstandard. Unpack the file with unzstd.") from None
    with reopen() as packed, zstd.open(packed) as file:
        try:
            yield cast(IO[bytes], file)
        except (zstd.ZstdError, EOFError) as error:
            raise Refused(f"The file is damaged or cut short ({error}). Copy it again.") from None


def _unzipped(file: IO[bytes], left_out: Tally) -> list[Document]:
    with _refusing_damage():
        archive = zipfile.ZipFile(file)
    members = [
        member
        for member in archive.infolist()
        if not (member.filename.endswith("/") or member.filename.startswith("__MACOSX/"))
    ]
    chosen = [member for member in members if _CONVERSATIONS.search(member.filename)]
    chosen = chosen or [member for member in members if _JSON.search(member.filename)]
    # Codex compresses its older logs, and goes by the plain one if it finds both.
    copies = {f"{member.filename}.zst" for member in chosen}
    chosen = [member for member in chosen if member.filename not in copies]
    if not chosen:
        raise Refused(
            "The zip holds no .json or .jsonl file. If it holds another zip, import that one."
        )
    if any(member.flag_bits & 1 for member in chosen):
        raise Refused("The zip is encrypted. Unpack it with its password, and import the JSON.")
    # zipfile never yields more than the size that a member declares.
    size = sum(member.file_size for member in chosen)
    _check_size("Unpacked, the zip's JSON", size, MAX_JSON_BYTES)
    left_out["other files in the zip"] += len(members) - len(chosen)
    documents = [Document(member.filename, partial(_member, archive, member)) for member in chosen]
    for document in documents:
        document.siblings = documents
    _decompress((d for d in documents if d.name.lower().endswith(".zst")), MAX_JSON_BYTES - size)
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
