"""The text of a PDF, page by page."""

from io import BytesIO

from pypdf import PageObject, PdfReader

from sessions_app.context.codec import scrub

from . import MAX_CHARS, MAX_PAGES, Content, Failure

PICTURE_ONLY = "[This page is a picture, with no text to read.]"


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

    pages, size = [], 0
    for number, page in enumerate(document.pages, 1):
        try:
            pages.append(_text_of(page))
        except Exception:  # pypdf raises errors of every kind on a damaged page.
            return Failure("page", number)
        if (size := size + len(pages[-1])) > MAX_CHARS:
            return Failure("long")
    if set(pages) <= {"", PICTURE_ONLY}:
        return Failure("scan" if PICTURE_ONLY in pages else "blank", len(pages))
    return Content("application/pdf", "\f".join(pages), len(pages))


def _text_of(page: PageObject) -> str:
    text = scrub(page.extract_text()).replace("\f", "\n").strip()
    return text or (PICTURE_ONLY if page.images else "")
