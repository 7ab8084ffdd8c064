"""An image, upright and no larger than models look at, as PNG or JPEG: all providers take those."""

from io import BytesIO
from math import ceil, sqrt

from PIL import Image, ImageOps

from . import MAX_PIXELS, Content, Failure

FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
SHOWN_EDGE = 1568
SHOWN_PIXELS = 1_150_000
SHOWN_BYTES = 1_500_000
# Providers differ. This is a token for each patch, and no less than Gemini's flat price.
PATCH_EDGE = 28
LEAST_TOKENS = 258

Image.MAX_IMAGE_PIXELS = None  # Checked below, so that the refusal can give the size.


def read(data: bytes) -> Content | Failure:
    source = Image.open(BytesIO(data), formats=FORMATS)
    pixels = source.width * source.height
    if pixels > MAX_PIXELS:
        return Failure("pixels", pixels)
    if source.format == "TIFF" and (pages := getattr(source, "n_frames", 1)) > 1:
        return Failure("scan", pages)
    scale = min(1, SHOWN_EDGE / max(source.size), sqrt(SHOWN_PIXELS / pixels))
    edge = max(int(max(source.size) * scale), 1)
    source.draft(None, (edge, edge))
    try:
        source.load()
    except OSError as error:
        return Failure("truncated" if "truncated" in str(error).lower() else "damaged", len(data))

    image = ImageOps.exif_transpose(source)
    if image.mode.startswith("I;16"):  # `convert` would clip these to white.
        image = image.convert("I").point(lambda level: level / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((edge, edge))
    image.info = {}  # Such as where a photo was taken.

    format = "JPEG" if source.format in ("JPEG", "MPO") else "PNG"
    if len(encoded := _encode(image, format)) > SHOWN_BYTES:
        on_white = Image.new("RGB", image.size, "white")
        on_white.paste(image, mask=image if image.mode == "RGBA" else None)
        format, encoded = "JPEG", _encode(on_white, "JPEG")
    tokens = max(ceil(image.width / PATCH_EDGE) * ceil(image.height / PATCH_EDGE), LEAST_TOKENS)
    return Content(f"image/{format.lower()}", image=encoded, image_tokens=tokens)


def _encode(image: Image.Image, format: str) -> bytes:
    image.save(buffer := BytesIO(), format, quality=90)
    return buffer.getvalue()
