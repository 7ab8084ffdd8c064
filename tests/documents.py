"""Small documents and images, made as other programs would make them."""

from io import BytesIO

import docx
from fpdf import FPDF
from PIL import Image


def pdf(*pages, **encryption):
    """A page is its text, or an image."""
    document = FPDF()
    document.set_font("helvetica", size=9)
    for page in pages:
        document.add_page()
        if isinstance(page, str):
            document.multi_cell(0, text=page)
        else:
            document.image(BytesIO(page))
    if encryption:
        document.set_encryption(**encryption)
    return bytes(document.output())


def word(build):
    build(document := docx.Document())
    document.save(buffer := BytesIO())
    return buffer.getvalue()


def image(size=(40, 30), format="PNG", mode="RGB", color="red", **options):
    Image.new(mode, size, color).save(buffer := BytesIO(), format, **options)
    return buffer.getvalue()
