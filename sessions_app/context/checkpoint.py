"""What a new window opens with. Its budget is filled in order of importance."""

from collections.abc import Sequence
from itertools import chain
from math import ceil

from msgspec.structs import replace

from . import sections
from .errors import Refused
from .events import Assistant, Checkpoint, Reason, User, WindowSpan
from .excerpt import SMALLEST_EXCERPT, excerpt, within
from .meter import is_due
from .room import Room, room_in
from .sections import NoteView
from .state import State, fold
from .tail import Carried, Step, cost, light, plain, shrink, steps_backwards
from .tokens import count, priced

# "Yes" and "the second one" mean nothing without the reply that they answer.
SHORT_REQUEST_TOKENS = 40
INDEXED_WINDOWS = 6
# Where a last retry aims when nothing is known of the window: what the smallest one holds.
LAST_RESORT_TOKENS = 1500


class DoesNotFit(Refused):
    pass


def next_window(
    state: State, notes: Sequence[NoteView], reason: Reason, handoff: str = "", summary: str = ""
) -> Checkpoint:
    """The checkpoint that would follow `state`, or DoesNotFit."""
    setup, standing = state.setup, state.standing
    room = _after_overflow(state) if reason == "overflow" else room_in(state)
    method = "summary" if summary else "rollover"
    summary = summary or ("" if handoff else standing.summary)
    handoff = handoff or standing.handoff
    # These two were sized when written, so they give way only in a window that has shrunk.
    essentials = [
        sections.pins(standing.pins),
        sections.summary(excerpt(summary, room.most // 2)),
        sections.handoff(excerpt(handoff, room.most // 2)),
    ]
    reserved = sum(map(count, essentials))

    steps = steps_backwards(state, room.step)
    open_work: list[Carried] = []
    older: list[Step] = []
    for step, is_open in steps:
        if not is_open:
            older.append(step)
            break
        open_work[:0] = step
    request, tail = _fit_open_work(state, open_work, room.most - reserved)
    reserved += cost(request) + cost([m for m in tail if not isinstance(m, User)])

    reply_room = min(room.tail, max(room.target - reserved, SMALLEST_EXCERPT), room.most - reserved)
    lead = _latest_reply(state, tail, older, reply_room)
    lead_tokens = lead.tokens if lead else 0
    left = room.target - reserved - lead_tokens

    extras = [sections.plan(standing.plan, left)]
    extras.append(sections.files(standing.files, (left - count(extras[0])) // 2))
    left -= sum(map(count, extras))
    extras.append(sections.notes(notes, left))
    left -= count(extras[-1])

    if room.tail:
        earlier = chain(older, (step for step, _ in steps))
        paid = [*request, lead] if lead else request
        before = cost([*tail, *(m for m in paid if all(m.seq != t.seq for t in tail))])
        tail = _reach_back(earlier, paid, min(left, room.tail - lead_tokens)) + tail
        left -= cost([*tail, *(m for m in paid if all(m.seq != t.seq for t in tail))]) - before

    in_tail = {message.seq for message in tail}
    quoted = [message for message in request if message.seq not in in_tail]
    if lead and lead.seq in in_tail:
        lead = None
    elif lead and not (quoted and standing.lead and lead.seq == standing.lead.seq):
        tail, lead = [lead, *tail], None
    opening = state.checkpoint or state.events[0]
    span = WindowSpan(
        number=state.window, first_seq=opening.seq, last_seq=state.seq, opened_at=opening.at
    )
    windows = (*standing.windows, span)[-INDEXED_WINDOWS:]
    bare = not (notes or handoff or summary)
    text = [
        sections.opening(setup, state.window + 1, bare),
        *essentials,
        *extras,
        sections.index(windows, left) if setup.offers("history") else "",
        sections.request(quoted, lead),
    ]
    checkpoint = priced(
        Checkpoint(
            window=state.window + 1,
            text="\n\n".join(filter(None, text)),
            method=method,  # type: ignore[arg-type]
            reason=reason,
            first_seq=span.first_seq,
            last_seq=span.last_seq,
            tail=tuple(tail),
            images=tuple(image for message in quoted for image in message.images),
            tokens_before=state.used,
            tokens_after=0,
            bare=bare,
            standing=replace(
                standing,
                request=tuple(map(light, standing.request)),
                lead=standing.lead and plain(standing.lead),
                handoff=handoff,
                summary=summary,
                windows=windows,
                turn_checkpoints=standing.turn_checkpoints + 1,
            ),
        )
    )
    after = fold([checkpoint])
    must_free = reason in ("pressure", "overflow")
    if is_due(after) or (must_free and after.used >= state.used):
        raise DoesNotFit(_what_does_not_fit(state, after, count(essentials[0])))
    return replace(checkpoint, tokens_after=after.used)


def _after_overflow(state: State) -> Room:
    """The meter was wrong, so size the new window by the request that was refused."""
    room, last_try = room_in(state), state.standing.overflows > 1
    most = min(room.most, state.body_tokens * (2 if last_try else 3) // 4)
    if last_try and state.setup.model_window is None:
        most = min(most, LAST_RESORT_TOKENS)
    return replace(room, most=most, target=min(room.target, most // 2))


def _fit_open_work(
    state: State, open_work: list[Carried], max_tokens: int
) -> tuple[list[User], list[Carried]]:
    """The request and the open steps. The request is the last thing to be excerpted."""
    asked = [light(message) for message in state.standing.request]
    work = [message for message in open_work if not isinstance(message, User)]
    work = shrink(work, max(max_tokens - cost(asked), max_tokens // 3), state.setup)
    request = [
        m for m in shrink(asked, max_tokens - cost(work), state.setup) if isinstance(m, User)
    ]
    fitted = {message.seq: message for message in chain(request, work)}
    return request, [fitted[message.seq] for message in open_work]


def _latest_reply(
    state: State, open_work: list[Carried], older: list[Step], max_tokens: int
) -> Assistant | None:
    """The words that the user's next or present message answers."""
    request = state.standing.request
    reply: Carried | None = None
    if request and request[0].tokens <= SHORT_REQUEST_TOKENS:
        reply = state.standing.lead
    if reply is None and older and all(isinstance(message, User) for message in open_work):
        reply = older[0][0]
    if not isinstance(reply, Assistant) or not reply.text.strip() or max_tokens <= 0:
        return None
    return within(plain(reply), max_tokens, state.setup)


def _reach_back(steps: chain[Step], paid: Sequence[Carried], max_tokens: int) -> list[Carried]:
    """Whole steps, with no gap. Messages in `paid` cross in any case, so cost nothing here."""
    prepaid = {message.seq: message for message in paid}
    taken: list[Step] = []
    for step in steps:
        crossing = prepaid.get(step[0].seq)
        if isinstance(crossing, User):
            step = [crossing]
        extra = cost(step) - (crossing.tokens if crossing else 0)
        if extra > max(max_tokens, 0):
            break
        max_tokens -= extra
        taken.append(step)
    return [message for step in reversed(taken) for message in step]


def _what_does_not_fit(state: State, after: State, pin_tokens: int) -> str:
    scale = state.standing.scale
    prefix, pins = ceil(state.setup.tokens * scale), ceil(pin_tokens * scale)
    pinned = f", {pins:,} for pins" if pins else ""
    return (
        f"A fresh window would still take {after.used:,} tokens, which frees too little: "
        f"{prefix:,} for the system prompt and tools{pinned}, and {after.used - prefix - pins:,} "
        "for the work in progress. Choose a larger window or model, or shorten one of those."
    )
