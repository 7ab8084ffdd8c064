"""Events as stored JSON."""

import json

import msgspec

from .errors import Refused
from .events import Event

FORMAT_VERSION = 1

_decoder = msgspec.json.Decoder(Event)


def encode(event: Event) -> str:
    return msgspec.json.encode(event).decode()


def decode(body: str | bytes) -> Event:
    event: Event = _decoder.decode(body)
    return event


def check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise Refused(
            f"This session is stored in format {version}, and this release reads up to format "
            f"{FORMAT_VERSION}. Upgrade Rollover to open it."
        )


def scrub(text: str) -> str:
    """Replace lone surrogates, which no database or provider takes."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def well_formed(event: Event) -> Event:
    try:
        msgspec.json.encode(event)
    except UnicodeEncodeError:
        return decode(scrub(json.dumps(msgspec.to_builtins(event), ensure_ascii=False)))
    return event
