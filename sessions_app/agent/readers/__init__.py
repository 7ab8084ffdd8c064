"""Reading PDF, DOCX and images, each in a process of its own.

The parsers hold the interpreter's lock for seconds, and a damaged file can make them loop or
swell. Nothing here imports Django, so that the process starts quickly.
"""

import os
import subprocess
import sys
from threading import BoundedSemaphore
from typing import Literal

import msgspec

MAX_SECONDS = 120
MAX_MEMORY_BYTES = 2 * 1024**3
MAX_UNPACKED_BYTES = 200 * 1024**2
MAX_CHARS = 10_000_000
MAX_PAGES = 5000
MAX_PIXELS = 120_000_000

Format = Literal["pdf", "word", "image"]

_at_once = BoundedSemaphore(os.cpu_count() or 2)


class Content(msgspec.Struct, tag=True):
    media_type: str
    text: str = ""
    pages: int = 0
    image: bytes = b""
    image_tokens: int = 0


class Failure(msgspec.Struct, tag=True):
    """Why a file cannot be read. attachments.py has the words for each cause."""

    cause: str
    number: int = 0  # the page, or the size that is over its limit


def read(format: Format, data: bytes) -> Content | Failure:
    # -P keeps the working directory, which may be a workspace, off the import path.
    command = [sys.executable, "-P", "-m", __name__, format]
    try:
        with _at_once:
            child = subprocess.run(command, input=data, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        return Failure("slow", MAX_SECONDS)
    if child.returncode:
        return Failure("damaged")
    answer: Content | Failure = msgspec.msgpack.decode(child.stdout, type=Content | Failure)
    return answer
