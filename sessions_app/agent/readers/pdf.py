"""The text of a PDF, page by page."""

import logging
import sys
from collections.abc import Iterator
from io import BytesIO
from logging.handlers import BufferingHandler
from typing import Any
from unicodedata import normalize

from pypdf import PageObject, PdfReader
from pypdf.generic import DictionaryObject, NameObject, PdfObject

from sessions_app.context.codec import scrub

from . import MAX_CHARS, MAX_PAGES, Content, Failure

PICTURE_ONLY = "[This page is a picture, with no text to read.]"
DAMAGED = "[This page is damaged, so some of its text may be missing.]"
# A PDF often names the shape that was drawn, a ligature or a radical, and no query would match it.
_SHAPES = {
    code: normalize("NFKC", chr(code)) for code in (*range(0xFB00, 0xFB07), *range(0x2F00, 0x2FD6))
} | str.maketrans(
    "⺟⺠⻁⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰⻳",
    "母民虎西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙龟",
)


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
            text = "\n".join([_text_of(page), *_notes_on(page)])
        except Exception:  # pypdf raises errors of every kind on a damaged page.
            return Failure("page", number)
        pages.append(scrub(text).translate(_SHAPES).replace("\f", "\n").strip())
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
        text = page.extract_text().strip()
    finally:
        logger.removeHandler(complaints)
    sources = {record.name for record in complaints.buffer}
    if "pypdf.filters" in sources or (not text and "pypdf._reader" in sources):
        return f"{text}\n{DAMAGED}".strip()
    return text or (PICTURE_ONLY if page.images else "")


def _notes_on(page: PageObject) -> list[str]:
    try:
        return list(dict.fromkeys(_filled_in(page)))
    except Exception:  # The page's own text is still worth having.
        return [DAMAGED]


def _filled_in(page: PageObject) -> Iterator[str]:
    """A form's answers, and what was typed on to the page, are no part of its content."""
    annotations = page.annotations
    for reference in annotations if isinstance(annotations, list) else ():
        if not isinstance(note := reference.get_object(), DictionaryObject):
            continue
        if note.get("/Subtype") == "/Widget":
            label = note.get_inherited("/TU") or note.get_inherited("/T") or "field"
            value = note.get_inherited("/V")
        else:
            label, value = "note", note.get("/Subtype") != "/Link" and note.get("/Contents")
        for entry in value if isinstance(value, list) else [value]:
            entry = entry.get_object() if isinstance(entry, PdfObject) else entry
            if isinstance(entry, str) and entry.strip() and entry != "/Off":
                answer = entry.removeprefix("/") if isinstance(entry, NameObject) else entry
                yield f"[{label}: {answer}]".replace("\r", "\n")
