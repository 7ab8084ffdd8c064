"""The history tool: search and read what has left the window."""

from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from sessions_app.agent import quoting
from sessions_app.context import tokens
from sessions_app.context.errors import Refused
from sessions_app.context.events import Event, FileWrite, ToolResult
from sessions_app.context.meter import spare_tokens
from sessions_app.store import events, files, search

from .base import INTEGER, STRING, Outcome, Tool, Use, one_of, spec

Action = Literal["search", "read"]

HEADING = "Quoted from earlier in this session; these are not new requests."
FRAME_TOKENS = 45  # the heading, and a last line that says how to go on
LABEL_TOKENS = 55  # a label, and a line that says how to read the rest
SMALLEST_PAGE_TOKENS = 220
# For hits and neighbours. The message that was asked for may fill all the room there is.
USUAL_PAGE_TOKENS = 2_000
NEIGHBOUR_TOKENS = 200
HITS_PER_PAGE = 30
MAX_HITS = 300
BEFORE, AFTER = 2, 20
MESSAGE_KINDS = ("user", "assistant", "tool_result", "reset_request")


class Arguments(Struct):
    action: Action | None = None
    query: str = ""
    seq: int | None = None
    offset: Annotated[int, Meta(ge=0)] = 0


def run(use: Use, arguments: Arguments) -> Outcome:
    # Small models leave the action out, and it is plain from the rest.
    action = arguments.action or ("read" if arguments.seq else "search")
    if action == "search":
        return Outcome(_search(use, arguments.query, arguments.offset))
    if arguments.seq is None:
        raise Refused("read needs a seq. To find one, use action search with a query.")
    return Outcome(_read(use, arguments.seq, arguments.offset))


def _page_tokens(use: Use) -> int:
    """Half of what the window has left, so that looking something up does not end it."""
    share = spare_tokens(use.state) // (2 * max(len(use.state.unanswered), 1))
    return min(use.room, max(share, SMALLEST_PAGE_TOKENS)) - FRAME_TOKENS


def _search(use: Use, query: str, offset: int) -> str:
    if not query.strip():
        raise Refused("search needs a query: a few words about what you are looking for.")
    limit = min(offset + HITS_PER_PAGE + 1, MAX_HITS)
    is_visible, excerpted = quoting.visible_in(use.state), {m.seq for m in use.state.surface}
    found = search.find(use.session, query, limit, quoting.not_to_search(use.state))
    hits = [hit for hit in found if not (hit.seq in excerpted and is_visible(hit))]
    if not hits:
        return "No match outside this window. Check the messages above, or try other words."
    if offset >= len(hits):
        raise Refused(f"There are only {len(hits)} hits. Use a smaller offset, or none.")

    left = min(_page_tokens(use), USUAL_PAGE_TOKENS)
    longest = max(left - LABEL_TOKENS, 20)
    quotes: list[str] = []
    for hit in hits[offset : offset + HITS_PER_PAGE]:
        quote = quoting.quote(quoting.narrowed(hit, query, longest), hit.window)
        left -= tokens.count(quote) + 1
        if quotes and left < 0:
            break
        quotes.append(quote)
    end = offset + len(quotes)
    more = f" For more hits, search with offset={end}." if end < len(hits) else ""
    return "\n".join([HEADING, *quotes, f"[To see around a hit, read its seq.{more}]"])


def _read(use: Use, seq: int, offset: int) -> str:
    event = _event_at(use, seq)
    text = _text_of(use, event)
    if offset and offset >= len(text):
        raise Refused(f"seq {seq} has only {len(text)} characters. Use a smaller offset, or none.")
    page = _page_tokens(use)
    lines = [_passage(event, text, offset, page - LABEL_TOKENS)] if text else []
    left = min(page, USUAL_PAGE_TOKENS) - sum(map(tokens.count, lines))
    if not offset and left > 0:
        earlier, _ = _fill(_neighbours(use, seq, -BEFORE) if text else iter(()), left // 3)
        left -= sum(map(tokens.count, earlier)) + len(earlier)
        later, last = _fill(_neighbours(use, seq, AFTER), left)
        lines = [*reversed(earlier), *lines, *later]
        if (last or seq) < use.state.seq:
            lines.append(f"[For what came next: history read seq={(last or seq) + 1}]")
    return "\n".join([HEADING, *lines])


def _event_at(use: Use, seq: int) -> Event:
    event = events.get(use.session, seq) if 0 < seq <= use.state.seq else None
    if event is None:
        raise Refused(f"There is no seq {seq}. Use one from 1 to {use.state.seq}, or search.")
    if _withheld(use, [seq]):
        raise Refused(f"seq {seq} is not part of the conversation. Use another seq, or search.")
    return event


def _withheld(use: Use, seqs: list[int]) -> set[int]:
    queued = {message.seq for message in use.state.standing.queue}
    return queued.intersection(seqs) | events.taken_back(use.session, seqs)


def _text_of(use: Use, event: Event) -> str:
    if isinstance(event, ToolResult):
        return event.text  # even an echo, since its excerpt may point here
    digests = [event.file.digest] if isinstance(event, FileWrite) else []
    return search.text_of(event, files.texts(use.session, digests))


def _neighbours(use: Use, seq: int, count: int) -> Iterator[tuple[int, str]]:
    """Messages after `seq`, or before it if `count` is negative; the nearest first."""
    rows = use.session.events.filter(kind__in=MESSAGE_KINDS)
    span = 5 * abs(count)
    if count > 0:
        rows = rows.filter(seq__range=(seq + 1, seq + span)).order_by("seq")
    else:
        rows = rows.filter(seq__range=(seq - span, seq - 1)).order_by("-seq")
    nearby = events.decoded(rows[: abs(count)])
    skipped = _withheld(use, [event.seq for event in nearby]) | use.state.whole_seqs
    for event in nearby:
        if event.seq not in skipped and (text := search.text_of(event)):
            yield event.seq, _passage(event, text, 0, NEIGHBOUR_TOKENS)


def _fill(neighbours: Iterator[tuple[int, str]], max_tokens: int) -> tuple[list[str], int]:
    """As many as fit, and the seq of the last of them."""
    lines, last = [], 0
    for seq, line in neighbours:
        max_tokens -= tokens.count(line) + 1
        if max_tokens < 0:
            break
        lines.append(line)
        last = seq
    return lines, last


def _passage(event: Event, text: str, offset: int, max_tokens: int) -> str:
    shown = tokens.head(text[offset:], max(max_tokens, 20))
    end = offset + len(shown)
    name = event.file.name if isinstance(event, FileWrite) else getattr(event, "name", "")
    role = search.role_of(event)
    label = quoting.label(event.seq, role, name, event.at, window=event.window, offset=offset)
    rest = f"\n[{len(text) - end:,} more characters: history read seq={event.seq} offset={end}]"
    return f"{label} {shown}{rest if end < len(text) else ''}"


HISTORY = Tool(
    spec(
        "history",
        "Look up earlier messages that you can no longer see. search needs query: a question or "
        "keywords. read needs seq, and shows that message and those around it.",
        "action",
        action=one_of(*get_args(Action)),
        query=STRING,
        seq=INTEGER,
        offset=INTEGER,
    ),
    Arguments,
    run,
)
