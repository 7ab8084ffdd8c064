"""A reply in progress, as the swaps that bring one viewer's copy of it up to date.

A block that has closed is sent once. The open block grows by appended text, and is drawn again
only while that is cheap, so the bytes sent for a token do not grow with the reply.
"""

import re
from collections.abc import Iterator
from html import escape

from django.template.loader import render_to_string

from sessions_app.store.drafts import Draft

from . import markdown

SHORT_BLOCK_CHARS = 1500
FRAME_CHARS = 8000
# Enough for a line to show what it is: a list item, a heading, the end of a fence.
LINE_START_CHARS = 6
MARKUP = re.compile(r"[\n*_`~$|)\]]")
FENCE = re.compile("```|~~~")
CLOSING_TAGS = re.compile(
    r"(</code></pre>|</(p|li|[ou]l|h\d|blockquote|t[dhr]|tbody|thead|table|div)>|(?<=>)\n)*\Z"
)
CARET = '<span id="caret"></span>'


def swap(how: str, target: str, html: str) -> str:
    return f'<div hx-swap-oob="{how}:#{target}">{html}</div>'


class Stream:
    """One attempt at a reply or a summary, and how much of it the viewer has."""

    def __init__(self, attempt: int) -> None:
        self.attempt = attempt
        self.folded_chars = 0
        self.text_chars = 0
        self.fault = ""
        self.block = ""
        self.drawn_chars = 0
        self.in_fence = False

    def catch_up(self, draft: Draft) -> Iterator[str]:
        is_reply = draft.purpose == "reply"
        folded, text = (draft.reasoning, draft.text) if is_reply else (draft.text, "")
        while delta := folded[self.folded_chars : self.folded_chars + FRAME_CHARS]:
            start = "" if self.folded_chars else _piece("afterbegin", "fold", draft)
            self.folded_chars += len(delta)
            yield start + swap("beforeend", "thought", escape(delta))
        while delta := text[self.text_chars : self.text_chars + FRAME_CHARS]:
            start = "" if self.text_chars else _piece("beforeend", "reply", draft)
            self.text_chars += len(delta)
            yield start + self._grow(delta)
        if draft.fault and not self.fault:
            self.fault = draft.fault
            yield _piece("beforeend", "fault", draft)

    def _grow(self, delta: str) -> str:
        recent = self.block[-LINE_START_CHARS:] + delta
        fresh = len(self.block) < LINE_START_CHARS
        self.block += delta
        if fresh or self._may_have_changed(delta, recent):
            start, kind = markdown.last_block(self.block)
            if start or fresh or self._worth_drawing():
                return self._draw(start, kind)
        return swap("beforebegin", "caret", escape(delta))

    def _may_have_changed(self, delta: str, recent: str) -> bool:
        if self.in_fence:
            return bool(FENCE.search(recent))
        if len(self.block) <= SHORT_BLOCK_CHARS:
            return "\n" in recent or bool(MARKUP.search(delta))
        return "\n\n" in recent or ("\n" in recent and self._worth_drawing())

    def _worth_drawing(self) -> bool:
        size = len(self.block)
        return not self.in_fence and (size <= SHORT_BLOCK_CHARS or size >= self.drawn_chars * 1.5)

    def _draw(self, start: int, kind: str) -> str:
        closed, self.block = self.block[:start], self.block[start:]
        self.drawn_chars = len(self.block)
        self.in_fence = kind == "fence" and "\n" in self.block
        html = markdown.render(self.block).rstrip("\n")
        end = next(CLOSING_TAGS.finditer(html, max(len(html) - 400, 0))).start()
        # Markdown drops the space that the next word must follow.
        space = " " if self.block[-1:].isspace() and not self.in_fence else ""
        opened = swap("innerHTML", "open-block", html[:end] + space + CARET + html[end:])
        if not closed:
            return opened
        return swap("beforebegin", "open-block", markdown.render(closed)) + opened


def _piece(how: str, name: str, draft: Draft) -> str:
    return swap(how, "draft", render_to_string(f"chat/draft/{name}.html", {"draft": draft}))
