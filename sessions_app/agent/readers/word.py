"""The text of a DOCX file, with its tables, text boxes, notes and comments."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import BadZipFile, ZipFile

import docx
from docx.oxml import parse_xml

from . import MAX_CHARS, MAX_UNPACKED_BYTES, Content, Failure

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
SIDE_PARTS = ("header", "footer", "footnotes", "endnotes", "comments")
MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting, what tracked changes removed, and the copy of a drawing kept for older readers.
SKIPPED = {"pPr", "del", "moveFrom", "Fallback"}


def read(data: bytes) -> Content | Failure:
    try:
        members = ZipFile(BytesIO(data)).infolist()
    except BadZipFile:
        return Failure("truncated", len(data))
    if not any(member.filename.startswith("word/") for member in members):
        return Failure("unknown")
    if (unpacked := sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
        return Failure("unpacked", unpacked)

    document = docx.Document(BytesIO(data))
    sections = [_text(document.element.body).strip()]
    for kind in SIDE_PARTS:
        for link in document.part.rels.values():
            if link.reltype.endswith(f"/{kind}") and (
                side := _text(parse_xml(link.target_part.blob)).strip()
            ):
                sections.append(f"[{kind}]\n{side}")
    text = "\n\n".join(dict.fromkeys(filter(None, sections)))
    if len(text) > MAX_CHARS:
        return Failure("long")
    return Content(MEDIA_TYPE, text) if text else Failure("blank")


def _text(element: Any) -> str:
    """python-docx's own `text` leaves out tracked insertions, content controls and text boxes."""
    return "".join(piece for child in element.iterchildren("{*}*") for piece in _pieces(child))


def _pieces(element: Any) -> Iterator[str]:
    match element.tag.rpartition("}")[2]:
        case "t":
            yield element.text or ""
        case "p":
            if (text := _text(element)).strip():
                yield f"{_marker(element)}{text}\n"
        case "tr":
            yield f"| {_text(element).rstrip()}\n"
        case "tc":
            span = element.find(f"{W}tcPr/{W}gridSpan")
            columns = 1 if span is None else min(int(span.get(f"{W}val", 1)), 64)
            yield " ".join(_text(element).split()) + " | " * columns
        case "footnoteReference" | "endnoteReference":
            yield f"[^{element.get(f'{W}id')}]"
        case "footnote" | "endnote":
            if text := _text(element).strip():
                yield f"[^{element.get(f'{W}id')}]: {text}\n"
        case tag if tag in MARKS:
            yield MARKS[tag]
        case tag if tag not in SKIPPED:
            yield _text(element)


def _marker(paragraph: Any) -> str:
    """Markdown's sign for a heading or a list item."""
    style = paragraph.style or ""
    if heading := re.fullmatch(r"Heading([1-6])", style):
        return "#" * int(heading[1]) + " "
    listed = style.startswith("List") or paragraph.find(f"{W}pPr/{W}numPr") is not None
    return "- " if listed else ""
