"""The sections of a checkpoint's text. Each is empty when it has nothing to say."""

from collections.abc import Sequence

from . import prompts
from .events import Assistant, FileWrite, Pin, Plan, Setup, User, WindowSpan
from .excerpt import excerpt
from .parts import Value
from .tokens import count

# Even a full window names a few of the things that it could not carry.
SMALLEST_LIST_TOKENS = 30


class NoteView(Value, frozen=True):
    name: str
    tokens: int
    content: str | None  # None if it is too large to be worth loading


def _section(heading: str, body: str) -> str:
    return f"## {heading}\n{body}" if body else ""


def _listing(items: Sequence[str], max_tokens: int) -> str:
    left = max(max_tokens, SMALLEST_LIST_TOKENS)
    for listed, item in enumerate(items):
        left -= count(item) + 1
        if left < 0:
            return ", ".join([*items[:listed], f"and {len(items) - listed} more"])
    return ", ".join(items)


def opening(setup: Setup, window: int, bare: bool) -> str:
    if not setup.guided:
        return f"{prompts.APP} Earlier messages are no longer shown. This is what was kept."
    text = f"{prompts.APP} Checkpoint for window {window}. Earlier messages have left the window"
    kept = "notes or handoff were" if setup.offers("notes") else "handoff was"
    text += "; `history` can find them." if setup.offers("history") else "."
    return text + (f" No {kept} saved." if bare else "")


def pins(pinned: Sequence[Pin]) -> str:
    return _section("Pinned by the user", "\n\n".join(pin.text for pin in pinned))


def summary(text: str) -> str:
    return _section("Summary of the conversation so far", text)


def recap(text: str) -> str:
    return _section("Recap", text)


def handoff(text: str) -> str:
    return _section("Handoff", text)


def plan(current: Plan | None, max_tokens: int) -> str:
    return _section("Plan", excerpt(prompts.describe_plan(current), max_tokens)) if current else ""


def files(written: Sequence[FileWrite], max_tokens: int) -> str:
    return _section("Files", _listing([event.file.name for event in reversed(written)], max_tokens))


def notes(newest_first: Sequence[NoteView], max_tokens: int) -> str:
    everything = sum(note.tokens + count(note.name) + 4 for note in newest_first)
    left = max_tokens - (SMALLEST_LIST_TOKENS if everything > max_tokens else 0)
    carried, unlisted = [], []
    for note in newest_first:
        size = note.tokens + count(note.name) + 4
        if note.content is not None and size <= left:
            carried.append(f"### {note.name}\n{note.content}")
            left -= size
        else:
            unlisted.append(f"{note.name} ({note.tokens:,} tokens)")
    if unlisted:
        carried.append(f"Not shown, for lack of room: {_listing(unlisted, left)}")
    return _section("Notes", "\n\n".join(carried))


def index(windows: Sequence[WindowSpan], max_tokens: int) -> str:
    """As many of the latest windows as fit, and one line for all before them."""
    for start, oldest in enumerate(windows):
        lines = [f"1 to {oldest.number - 1}: up to seq {oldest.first_seq - 1}"] * (
            oldest.number > 1
        )
        lines += [
            f"{span.number}: seq {span.first_seq}-{span.last_seq}, {span.opened_at:%Y-%m-%d}"
            for span in windows[start:]
        ]
        text = _section("Earlier windows", "\n".join(lines))
        if count(text) <= max_tokens:
            return text
    return ""


def request(messages: Sequence[User], lead: Assistant | None) -> str:
    if not messages:
        return ""
    first, *later = (message.visible for message in messages)
    asked = _section("Your reply that the request answers", lead.text) + "\n\n" if lead else ""
    added = "".join(f"\n\nThe user then added:\n{text}" for text in later)
    return asked + _section(
        "The user's request, in progress (carry on; do not restart)", first + added
    )
