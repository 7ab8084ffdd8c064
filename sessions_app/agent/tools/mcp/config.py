"""The `mcpServers` JSON, and the secrets in it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

import msgspec
from django.utils.translation import gettext as _

from sessions_app.context.errors import Refused

MAX_NAME_CHARS = 64
HIDDEN = "[hidden]"
SHORTEST_SECRET = 6
SECRET_NAME = re.compile(r"key|token|secret|pass|pwd|auth|credential|cookie|(?:\b|_)pat\b", re.I)

HeaderText = Annotated[str, msgspec.Meta(pattern=r"\A[ -~]*\Z")]


class Config(msgspec.Struct, frozen=True):
    """One server. Keys that only other apps know are ignored."""

    type: Literal["", "stdio", "http", "streamable-http", "streamableHttp", "sse"] = ""
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = ""
    headers: dict[HeaderText, HeaderText] = {}
    tools: tuple[str, ...] = ("*",)  # the patterns of those to offer
    timeout: Annotated[float, msgspec.Meta(gt=0, le=3600)] = 60  # seconds, for one call
    disabled: bool = False

    def __repr__(self) -> str:
        return "Config(...)"

    def without_secrets(self, text: str) -> str:
        """For what tools say, where a setting such as a folder's path must stay readable."""
        return _hide(text, self._secrets())

    def without_values(self, text: str) -> str:
        """For faults, where nothing is lost by hiding every value."""
        address = urlsplit(self.url)
        values = (*self.env.values(), *self.headers.values(), *self.args, address.path)
        return _hide(text, iter((*self._secrets(), *values, address.query)))

    def _secrets(self) -> Iterator[str]:
        flags = [
            (flag, value) for flag, value in pairwise(self.args) if re.fullmatch(r"-[\w-]+", flag)
        ]
        named = [*self.env.items(), *self.headers.items(), *flags]
        for text in (self.url, *self.args, *self.env.values()):
            named += re.findall(r"([\w-]+)(?:=|: )([^&;]+)", text)
            named += (("password", found) for found in re.findall(r"://[^/:@]*:([^/]+)@", text))
        for name, value in named:
            if SECRET_NAME.search(name) and not value.startswith("-"):
                yield from (value, unquote(value), value.rpartition(" ")[2])  # as after "Bearer"


def _hide(text: str, values: Iterator[str]) -> str:
    for value in sorted(set(values), key=len, reverse=True):
        if len(value) >= SHORTEST_SECRET:
            text = text.replace(value, HIDDEN)
    return text


def parse_servers(text: str) -> dict[str, dict[str, Any]]:
    """Each server's checked entry, by name, as McpServer stores it. Blank text has none."""
    try:
        document = json.loads(text.lstrip("\ufeff").rstrip() or "{}", object_pairs_hook=_unique)
        # No database takes NaN, a lone surrogate or NUL in JSON.
        stored = json.dumps(document, allow_nan=False, ensure_ascii=False).encode()
        if b"\\u0000" in stored.replace(b"\\\\", b""):
            raise ValueError
    except json.JSONDecodeError as error:
        raise Refused(
            _("That is not valid JSON, at line %(line)d, column %(column)d: %(cause)s.")
            % {"line": error.lineno, "column": error.colno, "cause": error.msg}
        ) from None
    except (ValueError, RecursionError):
        raise Refused(_("That JSON is nested too deeply, or holds a broken value.")) from None
    if isinstance(document, dict):
        document = document.get("mcpServers", document.get("servers", document))
    if not isinstance(document, dict) or not all(isinstance(e, dict) for e in document.values()):
        raise Refused(_('Give the servers as {"mcpServers": {"NAME": {"command": "..."}}}.'))
    for name, entry in document.items():
        checked(name, entry)
    return document


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _value in pairs).items():
        if count > 1:
            raise Refused(_("%(name)a is there twice. Remove or rename one.") % {"name": name})
    return dict(pairs)


def checked(name: str, entry: object) -> Config:
    if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_CHARS):
        raise Refused(
            _("A server's name has 1 to %(limit)d characters.") % {"limit": MAX_NAME_CHARS}
        )
    try:
        config = msgspec.convert(entry, Config)
    except msgspec.ValidationError as error:
        raise Refused(f"{name}: {error}.") from None
    if fault := _fault_in(config):
        raise Refused(f"{name}: {fault}")
    return config


def _fault_in(config: Config) -> str:
    if bool(config.command) == bool(config.url):
        return _('Give either "command" or "url".')
    if config.type == "sse":
        return _(
            "The old SSE transport is not supported. Use the server's streamable HTTP address."
        )
    if config.url and not _is_web_address(config.url):
        return _('"url" must be an address that starts with http:// or https://.')
    if any("${" in value for value in (config.url, *config.env.values(), *config.headers.values())):
        return _("Variables such as ${NAME} are not filled in. Write the value itself.")
    return ""


def _is_web_address(url: str) -> bool:
    try:
        address = urlsplit(url)
        return address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False
