"""Reading environment variables. No error repeats an address, which may hold a password."""

import os
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured


def text(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def number(variable: str, least: int) -> int | None:
    value = text(variable)
    digits = value.replace(",", "").replace("_", "")
    if value and not (digits.isdecimal() and int(digits) >= least):
        raise ImproperlyConfigured(
            f"{variable} is {value!r}. Set it to a whole number of at least {least}."
        )
    return int(digits) if value else None


def address(variable: str, schemes: tuple[str, ...], example: str) -> str:
    value = text(variable)
    try:
        parts = urlsplit(value)
        # An @ past the host is the sign of a password with a bare /, ? or # in it.
        sound = parts.scheme in schemes and parts.port != 0 and "@" not in "".join(parts[2:])
    except ValueError:
        sound = False
    if value and not sound:
        raise ImproperlyConfigured(
            f"{variable} is not an address such as {example}. "
            "Correct it, and percent-encode any punctuation in a name or password."
        )
    return value


def public_url() -> str:
    """The origin that browsers use, written as they write it."""
    parts = urlsplit(text("ROLLOVER_URL").lower())
    if not parts.geturl():
        return ""
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
        raise ImproperlyConfigured(
            "ROLLOVER_URL must be an address with no path, such as https://chat.example.com."
        )
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"


def postgresql() -> dict[str, Any] | None:
    example = "postgres://user:password@host:5432/name"
    if not (url := address("DATABASE_URL", ("postgres", "postgresql"), example)):
        return None
    database = dict(dj_database_url.parse(url), ENGINE="rollover_site.postgresql")
    if not database["NAME"]:
        raise ImproperlyConfigured(f"DATABASE_URL must end with a database's name: {example}.")
    options: Any = database.setdefault("OPTIONS", {})
    options.setdefault("connect_timeout", 5)
    # A pool that gives up soon starts afresh when asked, in place of ever longer pauses.
    options["pool"] = {"min_size": 2, "max_size": 24, "timeout": 10, "reconnect_timeout": 2}
    return database
