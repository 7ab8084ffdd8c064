"""The text of a PDF, page by page."""

import logging
import sys
from io import BytesIO
from logging.handlers import BufferingHandler
from typing import Any

from pypdf import PageObject, PdfReader

from sessions_app.context.codec import scrub

from . import MAX_CHARS, MAX_PAGES, Content, Failure

PICTURE_ONLY = "[This page is a picture, with no text to read.]"
DAMAGED = "[This page is damaged, so some of its text may be missing.]"


def read(data: bytes) -> Content | Failure:
    if b"%PDF-" not in data[:1024]:
        return Failure("damaged")
    # pypdf would make do with the part that is there, and lose the rest in silence.
    if b"%%EOF" not in data.rstrip(b"\0")[-4096:]:
        return Failure("truncated", len(data))
    document = PdfReader(BytesIO(data))
    if document.is_encrypted and not document.decrypt(""):
        return Failure("encrypted")
    if len(document.pages) > MAX_PAGES:
        return Failure("pages", len(document.pages))
    # It would also skip a page that it cannot find, and so renumber the rest.
    if len(document.pages) < _declared_pages(document):
        return Failure("damaged")

    pages, size = [], 0
    for number, page in enumerate(document.pages, 1):
        try:
            pages.append(_text_of(page))
        except Exception:  # pypdf raises errors of every kind on a damaged page.
            return Failure("page", number)
        if (size := size + len(pages[-1])) > MAX_CHARS:
            return Failure("long")
    if set(pages) <= {"", PICTURE_ONLY, DAMAGED}:
        if DAMAGED in pages:
            return Failure("page", pages.index(DAMAGED) + 1)
        return Failure("scan" if PICTURE_ONLY in pages else "blank", len(pages))
    return Content("application/pdf", "\f".join(pages), len(pages))


def _declared_pages(document: PdfReader) -> int:
    tree: Any = document.root_object["/Pages"]
    return int(tree["/Count"]) if "/Count" in tree else 0


def _text_of(page: PageObject) -> str:
    """pypdf tells of content that it could not unpack or find only in its log."""
    logger, complaints = logging.getLogger("pypdf"), BufferingHandler(sys.maxsize)
    logger.addHandler(complaints)
    try:
        text = scrub(page.extract_text()).replace("\f", "\n").strip()
    finally:
        logger.removeHandler(complaints)
    sources = {record.name for record in complaints.buffer}
    if "pypdf.filters" in sources or (not text and "pypdf._reader" in sources):
        return f"{text}\n{DAMAGED}".strip()
    return text or (PICTURE_ONLY if page.images else "")
