"""Reading what users attach, and refusing what cannot be read."""

import random
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from fpdf.enums import EncryptionMethod
from PIL import Image
from pypdf import PdfWriter
from pypdf.annotations import FreeText
from pypdf.generic import NameObject, TextStringObject

from sessions_app.agent import attachments, readers
from sessions_app.agent.attachments import read_upload
from sessions_app.agent.readers import Failure
from sessions_app.agent.readers import image as image_reader
from sessions_app.agent.readers import pdf as pdf_reader
from sessions_app.agent.readers import word as word_reader
from sessions_app.context.errors import Refused
from tests.chat import words
from tests.documents import image, pdf, word


def archive(**members):
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return buffer.getvalue()


def shown(data):
    return Image.open(BytesIO(image_reader.read(data).image))


@pytest.mark.parametrize(
    "data", [b"one\ntwo \xe4\xb8\x89\n", b"\xef\xbb\xbfone\r\ntwo \xe4\xb8\x89\r\n"]
)
@pytest.mark.parametrize("name", ["a.py", "A.TXT", "会议 记录.md", "Makefile", "a.svg"])
def test_text_reads_the_same_however_it_was_saved(name, data):
    upload = read_upload(name, data)
    assert (upload.text, upload.data) == ("one\ntwo 三\n", data)
    assert (upload.ref.name, upload.ref.media_type) == (name, "text/plain")


@pytest.mark.parametrize(
    ("given", "kept"),
    [("C:\\Users\\a.txt", "a.txt"), ("../b.txt", "b.txt"), ("a\nb\0", "a b"), ("..", "file")],
)
def test_a_name_is_one_printable_step(given, kept):
    assert read_upload(given, b"text").ref.name == kept


def test_a_stray_nul_does_not_make_text_binary():
    assert (
        read_upload("a.log", b"the disk was\0 full at noon").text == "the disk was\0 full at noon"
    )


def test_a_pdf_keeps_its_page_numbers_past_blank_and_scanned_pages():
    upload = read_upload("报告.PDF", pdf("First", "", image(), "Fourth"))
    assert upload.text.split("\f") == ["First", "", pdf_reader.PICTURE_ONLY, "Fourth"]
    assert (upload.ref.pages, upload.ref.media_type) == (4, "application/pdf")


def test_damage_inside_a_pdf_is_never_silent():
    data = pdf("First", "Second")
    stream = data.index(b"stream\n") + len(b"stream\n")
    garbled = data[:stream] + b"?" * 12 + data[stream + 12 :]
    assert pdf_reader.read(garbled).text == f"{pdf_reader.DAMAGED}\fSecond"
    assert pdf_reader.read(data.replace(b"/Kids [3 0 R", b"/Kids [     ")) == Failure("damaged")


def test_a_pdf_that_opens_with_no_password_is_read():
    data = pdf("Open", owner_password="owner", encryption_method=EncryptionMethod.AES_128)
    assert pdf_reader.read(data).text == "Open"


def test_a_pdf_gives_what_was_filled_in_and_letters_in_place_of_their_shapes():
    form = PdfWriter(clone_from=BytesIO(pdf("Lease", "Sign here")))
    form.add_annotation(0, FreeText(text="O\ufb03ce, 三\u2f49\u2ed3", rect=(0, 0, 9, 9)))
    for name, value in [("Tenant", "Ada"), ("Pets", "/Yes"), ("Car", "/Off"), ("Phone", "")]:
        field = {"/Subtype": "/Widget", "/T": name, "/V": value}
        form.add_annotation(1, {NameObject(k): pdf_string(v) for k, v in field.items()})
    form.write(buffer := BytesIO())
    assert pdf_reader.read(buffer.getvalue()).text.split("\f") == [
        "Lease\n[note: Office, 三月长]",
        "Sign here\n[Tenant: Ada]\n[Pets: Yes]",
    ]


def pdf_string(text):
    return NameObject(text) if text.startswith("/") else TextStringObject(text)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            b"schemas.openxmlformats.org/wordprocessingml/2006",
            b"purl.oclc.org/ooxml/wordprocessingml",
        ),
        (b"document.main+xml", b"template.main+xml"),
        (b'Target="styles.xml"', b'Target="../NULL"'),
        (b'Target="word/document.xml"', b'Target="/word/document.xml"'),
    ],
    ids=["strict", "template", "dead link", "absolute link"],
)
def test_docx_reads_the_same_however_it_was_saved(old, new):
    saved = ZipFile(BytesIO(word(lambda document: document.add_heading("Budget"))))
    data = archive(**{name: saved.read(name).replace(old, new) for name in saved.namelist()})
    assert word_reader.read(data).text == "# Budget"


def test_docx_does_not_run_a_power_or_a_fraction_into_one_number():
    def build(document):
        paragraph = document.add_paragraph()
        for base, raised in [("10", "6"), (" on the 21", "st"), (": ", "")]:
            paragraph.add_run(base)
            paragraph.add_run(raised).font.superscript = True
        half = "<m:f {}><m:num><m:t>1</m:t></m:num><m:den><m:t>2</m:t></m:den></m:f>"
        paragraph._p.append(parse_xml(half.format(nsdecls("m"))))

    assert word_reader.read(word(build)).text == "10^6 on the 21st: (1)/(2)"


def test_docx_gives_tables_in_place_and_tracked_changes_as_accepted():
    def build(document):
        document.add_heading("Budget", 2)
        table = document.add_table(2, 3)
        table.cell(0, 0).merge(table.cell(0, 1)).text = "Item"
        for (row, column), text in {(0, 2): "Cost", (1, 0): "Rope", (1, 2): "12"}.items():
            table.cell(row, column).text = text
        paragraph = document.add_paragraph("Due on ", style="List Bullet")
        for change in (
            "<w:del {}><w:r><w:delText>Monday</w:delText></w:r></w:del>",
            "<w:ins {}><w:r><w:t>Friday</w:t></w:r></w:ins>",
        ):
            paragraph._p.append(parse_xml(change.format(nsdecls("w"))))
        document.add_comment(paragraph.runs, "Too soon")
        document.sections[0].header.paragraphs[0].text = "Draft"

    assert read_upload("a.DOCX", word(build)).text.splitlines() == [
        *("## Budget", "| Item |  | Cost |", "| Rope |  | 12 |", "- Due on Friday"),
        *("", "[header]", "Draft", "", "[comments]", "Too soon"),
    ]


def test_a_photo_is_turned_upright_scaled_down_and_stripped():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "CameraMaker"})
    upload = read_upload("IMG.JPG", image((4000, 3000), "JPEG", exif=exif))
    width, height = Image.open(BytesIO(upload.data)).size
    assert 900 < width < height
    assert width * height <= 1_150_000
    assert b"CameraMaker" not in upload.data
    assert (upload.ref.name, upload.ref.media_type) == ("IMG.JPG", "image/jpeg")
    assert upload.ref.tokens == pytest.approx(width * height / 750, rel=0.05)


def test_an_image_is_named_for_the_format_that_it_is_stored_in():
    ref = read_upload("sticker.webp", image(format="WEBP")).ref
    assert (ref.name, ref.media_type) == ("sticker.png", "image/png")


@pytest.mark.parametrize(
    ("data", "pixel"),
    [
        (image(format="GIF"), (255, 0, 0)),
        (image(format="BMP"), (255, 0, 0)),
        (image(mode="RGBA", color=(1, 2, 3, 4)), (1, 2, 3, 4)),
        (image(mode="I;16", color=0x8000), (128, 128, 128)),
        (image((9000, 1)), (255, 0, 0)),
    ],
    ids=["gif", "bmp", "transparent", "16-bit", "thin"],
)
def test_other_images_keep_their_colours(data, pixel):
    assert (shown(data).format, shown(data).getpixel((0, 0))) == ("PNG", pixel)


def test_an_image_that_does_not_compress_becomes_a_jpeg():
    noise = Image.frombytes("RGB", (800, 800), random.Random(1).randbytes(3 * 800 * 800))
    noise.save(buffer := BytesIO(), "BMP")
    assert shown(buffer.getvalue()).format == "JPEG"


REFUSALS = {
    "empty.pdf": (b"", "is empty"),
    "blank.txt": (b"\xef\xbb\xbf \r\n", "has no text"),
    "latin.txt": ("one\ntwo\ncafé".encode("latin-1"), "not UTF-8 text, at line 3"),
    "wide.txt": ("text".encode("utf-16"), "Convert it to UTF-8 text"),
    "program.exe": (b"MZ\x90\0\3\0", "format that cannot be read"),
    "sheet.xlsx": (archive(**{"xl/workbook.xml": "<a/>"}), "format that cannot be read"),
    "half.pdf": (pdf("Text")[:600], "cut short at byte 600"),
    "page.pdf": (b"<html>Sign in</html>", "is not what its name says"),
    "locked.pdf": (pdf("Text", owner_password="a", user_password="b"), "is encrypted"),
    "scan.pdf": (pdf(image(), image()), r"is a scan, .* \(2\)"),
    "half.docx": (word(lambda document: None)[:900], "cut short at byte 900"),
    "locked.docx": (attachments.OFFICE_CONTAINER + bytes(600), "is encrypted"),
    "half.jpg": (image((400, 400), "JPEG")[:1500], "cut short"),
    "broken.png": (b"\x89PNG\r\n\x1a\nnonsense", "is damaged"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_names_the_file_and_the_cause(name):
    data, cause = REFUSALS[name]
    with pytest.raises(Refused, match=f"^{name} .*{cause}"):
        read_upload(name, data)


def test_each_limit_refuses_with_the_size(monkeypatch):
    monkeypatch.setattr(pdf_reader, "MAX_PAGES", 2)
    monkeypatch.setattr(word_reader, "MAX_UNPACKED_BYTES", 999)
    monkeypatch.setattr(image_reader, "MAX_PIXELS", 1199)
    assert pdf_reader.read(pdf("a", "b", "c")) == Failure("pages", 3)
    assert word_reader.read(archive(**{"word/a.xml": bytes(1000)})) == Failure("unpacked", 1000)
    assert image_reader.read(image((40, 30))) == Failure("pixels", 1200)
    with pytest.raises(Refused, match="10,000,000 characters"):
        read_upload("long.txt", b"a" * 10_000_001)


def test_posted_files_are_refused_by_size_before_any_is_read():
    files = [SimpleUploadedFile(f"{n}.txt", b"") for n in range(5)]
    for file in files:
        file.size = 45 << 20
    with pytest.raises(Refused, match=r"Together .* 200 MB"):
        attachments.read_posted(files)
    files[3].size = 51 << 20
    with pytest.raises(Refused, match=r"3\.txt .* 50 MB"):
        attachments.read_posted(files)


def test_posted_files_are_refused_for_too_much_text_together(monkeypatch):
    monkeypatch.setattr(attachments, "MAX_REQUEST_CHARS", 7)
    with pytest.raises(Refused, match=r"Together .* 7 characters"):
        attachments.read_posted([SimpleUploadedFile(name, b"text") for name in "ab"])


def test_a_reader_that_takes_too_long_is_ended(monkeypatch):
    monkeypatch.setattr(readers, "MAX_SECONDS", 0)
    with pytest.raises(Refused, match="still not read"):
        read_upload("a.pdf", pdf("Text"))


def test_an_image_reaches_the_model_and_the_meter(chat, provider):
    provider.usage = "missing"
    upload, before = read_upload("a.png", image((800, 800))), chat.meter.used
    chat.send("What is this?", attachments=[upload])
    assert sum(message.images for message in provider.requests[-1].messages) == 1
    assert chat.meter.used > before + upload.ref.tokens > before + 800


def test_a_document_larger_than_the_window_is_stored_whole(chat, provider):
    text = words(20_000, "START") + " END"
    chat.send("Read this", attachments=[read_upload("big.txt", text.encode())])
    request = provider.requests[-1]
    assert request.tokens < 4000
    assert all(piece in request.text for piece in ("START", "END", "left out", "big.txt"))
    assert chat.session.blobs.get().text == text
