"""The `rollover` library of template tags."""

import json
from typing import Any
from urllib.parse import urlencode

from django import template
from django.contrib.auth.models import User
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from sessions_app.context.codec import scrub
from sessions_app.context.events import Event
from sessions_app.models import Session
from sessions_app.store import search

from . import markdown, phrases

SESSIONS_PER_PAGE = 30
BRIEF_CHARS = 120
SNIPPET_CHARS = 280

register = template.Library()
register.filter("highlighted", markdown.highlighted)
register.filter("translated", phrases.translated)


@register.inclusion_tag("shell/sessions.html")
def session_list(user: User, offset: int = 0) -> dict[str, Any]:
    end = offset + SESSIONS_PER_PAGE
    rows = list(Session.objects.owned_by(user).values_list("pk", "title")[offset : end + 1])
    return {
        "sessions": rows[:SESSIONS_PER_PAGE],
        "offset": offset,
        "next_offset": end if len(rows) > SESSIONS_PER_PAGE else None,
    }


@register.inclusion_tag("chat/text_part.html")
def text_part(
    session: Session, event: Event, field: str, chars: int, offset: int = 0, style: str = ""
) -> dict[str, Any]:
    """Some of an event's text, with a button for what follows. `style` is markdown or diff."""
    whole, end = getattr(event, field), offset + chars
    text = whole[offset:end]
    if style == "markdown":
        text = markdown.render_cached(text)
    elif style:
        text = markdown.highlighted(text, style)
    return {
        "session": session,
        "seq": event.seq,
        "field": field,
        "text": text,
        "end": end,
        "left": max(len(whole) - end, 0),
    }


@register.filter
def argument_list(arguments: str) -> list[tuple[str, str]]:
    """A tool call's arguments by name, or as they came if they are not a JSON object."""
    try:
        named = json.loads(arguments).items()
    except (ValueError, AttributeError, RecursionError):
        return [("", arguments)]
    pairs = ((k, v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)) for k, v in named)
    return [(scrub(name), scrub(value)) for name, value in pairs]


@register.filter
def brief(arguments: str) -> str:
    values = (value[:BRIEF_CHARS] for _name, value in argument_list(arguments)[:2])
    return " · ".join(value for value in values if not value.startswith(("[", "{")))


@register.filter
def duration(millis: float) -> str:
    if millis < 1000:
        return _("%(count)d ms") % {"count": max(round(millis), 1)}
    return _("%(count).1f s") % {"count": millis / 1000}


def _first_match(text: str, query: str) -> tuple[int, int]:
    start = 0
    for piece, matches in search.highlight(text, query):
        if matches:
            return start, start + len(piece)
        start += len(piece)
    return 0, 0


@register.filter
def place(hit: search.Hit, query: str) -> str:
    """The query string that opens a session at a hit's first match."""
    start, end = _first_match(hit.text, query)
    return urlencode({"at": hit.seq, "start": hit.offset + start, "end": hit.offset + end})


@register.filter
def snippet(text: str, query: str) -> SafeString:
    """The part of a passage around its first match, with the matches marked."""
    start = max(_first_match(text, query)[0] - SNIPPET_CHARS // 4, 0)
    end = start + SNIPPET_CHARS
    part = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
    return format_html_join(
        "",
        "{}",
        (
            [format_html("<mark>{}</mark>", piece) if matches else piece]
            for piece, matches in search.highlight(part, query)
        ),
    )
