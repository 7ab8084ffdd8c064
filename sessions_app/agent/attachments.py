"""Turning a file that a user brings into one that a session can hold."""

import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from mimetypes import guess_extension, guess_type
from pathlib import PurePosixPath
from unicodedata import normalize

from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext_lazy as _
from msgspec.structs import replace

from sessions_app.context import tokens
from sessions_app.context.errors import Refused
from sessions_app.context.parts import FileRef
from sessions_app.store.files import Upload

from . import readers
from .readers import Content, Failure, Format

MAX_FILE_BYTES = 50 * 1024**2
MAX_REQUEST_BYTES = 200 * 1024**2
MAX_REQUEST_CHARS = 20_000_000  # all indexed in one transaction, which other writers wait for
MAX_NAME_CHARS = 255
PLAIN_TEXT = "text/plain"

SIGNATURES: dict[Format, bytes] = {
    "pdf": rb"%PDF-",
    "word": rb"PK\x03\x04",
    "image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|....ftypavif|BM....\0{4}",
}
# So that a damaged file is refused as what it claims to be.
SUFFIXES: dict[str, Format] = {".pdf": "pdf", ".docx": "word"} | dict.fromkeys(  # type: ignore[assignment]
    (".png", ".jpg", ".jpeg", ".gif", ".webp"), "image"
)
OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"  # of old formats, and of any encrypted one

CAUSES = {
    "empty": _("%(name)s is empty."),
    "blank": _("%(name)s has no text in it."),
    "large": _("%(name)s is larger than the limit of %(file_mb)d MB. Split it."),
    "long": _("%(name)s has more than the limit of %(chars)s characters. Split it."),
    "together": _(
        "Together those files pass the limit of %(request_mb)d MB or %(request_chars)s characters. "
        "Send them in parts."
    ),
    "pages": _("%(name)s has %(number)s pages, and the limit is %(pages)s. Split it."),
    "pixels": _("%(name)s has %(number)s pixels, and the limit is %(pixels)s. Scale it down."),
    "unpacked": _(
        "%(name)s unpacks to %(number)s bytes, and the limit is %(unpacked_mb)d MB. Split it."
    ),
    "slow": _("%(name)s was still not read after %(number)s seconds. Split it, or export it anew."),
    "memory": _("%(name)s needs too much memory to read. Split it, or export it anew."),
    "truncated": _("%(name)s is cut short at byte %(number)s. Download or export it again."),
    "damaged": _("%(name)s is damaged, or is not what its name says. Download or export it again."),
    "page": _("%(name)s is damaged on page %(number)s. Download or export it again."),
    "encrypted": _("%(name)s is encrypted. Save a copy with no password."),
    "scan": _(
        "%(name)s is a scan, with no text up to its last page (%(number)s). Run it through OCR, "
        "or attach its pages as images."
    ),
    "encoding": _("%(name)s is not UTF-8 text, at line %(number)s. Save it as UTF-8."),
    "unknown": _(
        "%(name)s is in a format that cannot be read. Convert it to UTF-8 text, PDF, DOCX, PNG "
        "or JPEG."
    ),
}


def read_posted(files: Sequence["UploadedFile[bytes]"]) -> list[Upload]:
    """All of one request's files, or a refusal of the first that cannot be read."""
    for file in files:
        check_size(file.name or "", file.size or 0)
    if sum(file.size or 0 for file in files) > MAX_REQUEST_BYTES:
        raise _refusal("", Failure("together"))
    uploads: dict[str, Upload] = {}
    for file in files:
        upload = _set_apart(read_upload(file.name or "", file.read()), uploads)
        uploads[upload.ref.name] = upload
        if sum(len(upload.text) for upload in uploads.values()) > MAX_REQUEST_CHARS:
            raise _refusal("", Failure("together"))
    return list(uploads.values())


def _set_apart(upload: Upload, others: Mapping[str, Upload]) -> Upload:
    """Files from two folders may share a name, and one would replace the other."""
    name, number = upload.ref.name, 1
    path = PurePosixPath(name)
    while name in others and others[name].data != upload.data:
        number += 1
        name = f"{path.stem} ({number}){path.suffix}"
    return Upload(replace(upload.ref, name=name), upload.data, upload.text)


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise _refusal(name, Failure("large"))


def digest_of(data: bytes) -> str:
    return sha256(data).hexdigest()


def read_upload(name: str, data: bytes) -> Upload:
    """Check a file and take out its text. This can take seconds, so hold no lock meanwhile."""
    name = _printable(re.split(r"[/\\]", name)[-1])
    content = content_of(name, data)
    if not content.image and not content.text.strip():
        raise _refusal(name, Failure("blank" if data else "empty"))
    if content.image and guess_type(name)[0] != content.media_type:
        name = str(PurePosixPath(name).with_suffix(guess_extension(content.media_type) or ""))
    return as_upload(name, content.image or data, content)


def as_upload(name: str, data: bytes, content: Content) -> Upload:
    ref = FileRef(
        name=name,
        digest=digest_of(data),
        media_type=content.media_type,
        size=len(data),
        pages=content.pages,
        tokens=content.image_tokens or tokens.count(content.text),
    )
    return Upload(ref, data, content.text)


def format_of(name: str, data: bytes) -> Format | None:
    """Which reader a file needs; text needs none."""
    signed = (f for f, signature in SIGNATURES.items() if re.match(signature, data, re.DOTALL))
    return next(signed, SUFFIXES.get(PurePosixPath(name).suffix.lower()))


def content_of(name: str, data: bytes) -> Content:
    check_size(name, len(data))
    format = format_of(name, data) if data else None
    content: Content | Failure
    if data.startswith(OFFICE_CONTAINER):
        content = Failure("encrypted" if format == "word" else "unknown")
    else:
        content = readers.read(format, data) if format else _plain(data)
    if isinstance(content, Failure):
        raise _refusal(name, content)
    return content


def _plain(data: bytes) -> Content | Failure:
    start = data[:8192]
    if start.count(0) > len(start) // 20:  # A log may hold a stray NUL.
        return Failure("unknown")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        return Failure("unknown") if 0 in start else Failure("encoding", line)
    if len(text) > readers.MAX_CHARS:
        return Failure("long")
    text = re.sub(r"\r\n?", "\n", text)
    return Content(PLAIN_TEXT, text, pages=text.count("\f") + 1 if "\f" in text else 0)


def _printable(name: str) -> str:
    name = "".join(c if c.isprintable() else " " for c in normalize("NFC", name))
    name = name[-MAX_NAME_CHARS:].strip()
    return name if name.strip(".") else "file"


def _refusal(name: str, failure: Failure) -> Refused:
    return Refused(
        CAUSES[failure.cause]
        % {
            "name": name,
            "number": f"{failure.number:,}",
            "file_mb": MAX_FILE_BYTES >> 20,
            "request_mb": MAX_REQUEST_BYTES >> 20,
            "request_chars": f"{MAX_REQUEST_CHARS:,}",
            "unpacked_mb": readers.MAX_UNPACKED_BYTES >> 20,
            "chars": f"{readers.MAX_CHARS:,}",
            "pages": f"{readers.MAX_PAGES:,}",
            "pixels": f"{readers.MAX_PIXELS:,}",
        }
    )
