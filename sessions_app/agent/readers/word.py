"""The text of a DOCX file, with its tables, text boxes, notes and comments."""

import posixpath
import re
from collections.abc import Iterator
from io import BytesIO
from xml.etree.ElementTree import Element, fromstring
from zipfile import BadZipFile, ZipFile

from . import MAX_CHARS, MAX_UNPACKED_BYTES, Content, Failure

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
SIDE_PARTS = ("header", "footer", "footnotes", "endnotes", "comments")
MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# The parts of an equation. Run together, a half would read as 12.
FORMULAS = {
    "num": "({})/",
    "den": "({})",
    "sup": "^({})",
    "sub": "_({})",
    "rad": "√({})",
    "d": "({})",
}
# Formatting, what tracked changes removed, and the copy of a drawing kept for older readers.
SKIPPED = {"pPr", "del", "moveFrom", "Fallback"}


def read(data: bytes) -> Content | Failure:
    try:
        archive = ZipFile(BytesIO(data))
    except BadZipFile:
        return Failure("truncated", len(data))
    members = archive.infolist()
    if not any(member.filename.startswith("word/") for member in members):
        return Failure("unknown")
    if (unpacked := sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
        return Failure("unpacked", unpacked)

    [main] = _linked(archive, "", "officeDocument")
    sections = [_text(fromstring(archive.read(main))).strip()]
    for kind in SIDE_PARTS:
        for part in _linked(archive, main, kind):
            if side := _text(fromstring(archive.read(part))).strip():
                sections.append(f"[{kind}]\n{side}")
    text = "\n\n".join(dict.fromkeys(filter(None, sections)))
    if len(text) > MAX_CHARS:
        return Failure("long")
    return Content(MEDIA_TYPE, text) if text else Failure("blank")


def _linked(archive: ZipFile, part: str, kind: str) -> Iterator[str]:
    """python-docx refuses strict files, templates and any with macros or a dead link."""
    folder, name = posixpath.split(part)
    if (links := posixpath.join(folder, "_rels", f"{name}.rels")) in archive.namelist():
        for link in fromstring(archive.read(links)):
            if link.get("Type", "").endswith(f"/{kind}"):
                yield posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"]))[1:]


def _value(element: Element, path: str, name: str = "val") -> str:
    """An attribute in any namespace, since strict files have their own."""
    found = element.find(path, {"": "*"})
    attributes = {} if found is None else found.attrib
    return next((value for key, value in attributes.items() if key.endswith("}" + name)), "")


def _text(element: Element) -> str:
    return "".join(piece for child in element for piece in _pieces(child))


def _pieces(element: Element) -> Iterator[str]:
    match element.tag.rpartition("}")[2]:
        case "t":
            yield element.text or ""
        case "r":
            text = _text(element)
            raised = _value(element, "rPr/vertAlign") == "superscript"
            yield f"^{text}" if raised and re.match(r"[-−]?\d", text) else text
        case "p":
            if (text := _text(element)).strip():
                yield f"{_marker(element)}{text}\n"
        case "tr":
            yield f"| {_text(element).rstrip()}\n"
        case "tc":
            columns = min(int(_value(element, "tcPr/gridSpan") or 1), 64)
            yield " ".join(_text(element).split()) + " | " * columns
        case "footnoteReference" | "endnoteReference":
            yield f"[^{_value(element, '.', 'id')}]"
        case "footnote" | "endnote":
            if text := _text(element).strip():
                yield f"[^{_value(element, '.', 'id')}]: {text}\n"
        case tag if tag in FORMULAS:
            if text := _text(element):
                yield FORMULAS[tag].format(text)
        case tag if tag in MARKS:
            yield MARKS[tag]
        case tag if tag not in SKIPPED:
            yield _text(element)


def _marker(paragraph: Element) -> str:
    """Markdown's sign for a heading or a list item."""
    style = _value(paragraph, "pPr/pStyle")
    if heading := re.fullmatch(r"Heading([1-6])", style):
        return "#" * int(heading[1]) + " "
    listed = style.startswith("List") or paragraph.find("{*}pPr/{*}numPr") is not None
    return "- " if listed else ""
