"""What a new window opens with. Its budget is filled in order of importance."""

from collections.abc import Sequence
from math import ceil

from msgspec.structs import replace

from . import sections
from .errors import Refused
from .events import Checkpoint, Reason, Standing, WindowSpan
from .excerpt import excerpt
from .meter import is_due
from .room import Room, room_in
from .sections import NoteView
from .state import State, fold
from .steps import light, plain
from .tail import Tail
from .tokens import count, priced

RECAP_NOTE = "recap"
INDEXED_WINDOWS = 6
# Where a last retry aims when nothing is known of the window: what the smallest one holds.
LAST_RESORT_TOKENS = 1500


class DoesNotFit(Refused):
    pass


def next_window(
    state: State, notes: Sequence[NoteView], reason: Reason, handoff: str = "", summary: str = ""
) -> Checkpoint:
    """The checkpoint that would follow `state`, or DoesNotFit."""
    standing = _carried_standing(state, handoff, summary)
    room = _after_overflow(state) if reason == "overflow" else room_in(state)
    bare = not (notes or standing.handoff or standing.summary)
    recap, notes = _apart_from_recap(state, notes)
    # These were sized when written, so they give way only in a window that has shrunk.
    essentials = [
        sections.pins(standing.pins),
        sections.summary(excerpt(standing.summary, room.most // 2)),
        sections.recap(excerpt(recap, room.most // 2)),
        sections.handoff(excerpt(standing.handoff, room.most // 2)),
    ]
    spent = sum(map(count, essentials))

    tail = Tail(state, room, spent)
    # Even where the open work has taken the whole target, the model keeps its bearings.
    taken = spent + tail.tokens
    bearings = _bearings(
        standing, notes, max(room.target - taken, min(room.most // 6, room.most - taken))
    )
    spent += sum(map(count, bearings))
    tail.reach_back(room.target - spent - tail.tokens)
    spare = room.target - spent - tail.tokens

    messages, request, lead = tail.arranged()
    text = [
        sections.opening(state.setup, state.window + 1, bare),
        *essentials,
        *bearings,
        sections.index(standing.windows, spare) if state.setup.offers("history") else "",
        sections.request(request, lead),
    ]
    checkpoint = Checkpoint(
        window=state.window + 1,
        text="\n\n".join(filter(None, text)),
        method="summary" if summary else "rollover",
        reason=reason,
        first_seq=standing.windows[-1].first_seq,
        last_seq=state.seq,
        tail=tuple(messages),
        images=tuple(image for message in request for image in message.images),
        tokens_before=state.used,
        tokens_after=0,
        bare=bare,
        standing=standing,
    )
    return _checked(priced(checkpoint), state)


def _carried_standing(state: State, handoff: str, summary: str) -> Standing:
    standing, opening = state.standing, state.checkpoint or state.events[0]
    span = WindowSpan(
        number=state.window, first_seq=opening.seq, last_seq=state.seq, opened_at=opening.at
    )
    return replace(
        standing,
        request=tuple(map(light, standing.request)),
        queue=tuple(map(light, standing.queue)),
        lead=standing.lead and plain(standing.lead),
        handoff=handoff or standing.handoff,
        summary=summary or ("" if handoff else standing.summary),
        windows=(*standing.windows, span)[-INDEXED_WINDOWS:],
        turn_checkpoints=standing.turn_checkpoints + 1,
    )


def _apart_from_recap(state: State, notes: Sequence[NoteView]) -> tuple[str, Sequence[NoteView]]:
    """Each recap is written from the one before, so that must never be left out."""
    if state.setup.options.reset_mode == "handoff-summarize":
        for note in notes:
            if note.name == RECAP_NOTE and note.content:
                return note.content, [other for other in notes if other is not note]
    return "", notes


def _bearings(standing: Standing, notes: Sequence[NoteView], max_tokens: int) -> list[str]:
    plan = sections.plan(standing.plan, max_tokens)
    files = sections.files(standing.files, (max_tokens - count(plan)) // 2)
    return [plan, files, sections.notes(notes, max_tokens - count(plan) - count(files))]


def _after_overflow(state: State) -> Room:
    """The meter was wrong, so size the new window by the request that was refused."""
    room, last_try = room_in(state), state.standing.overflows > 1
    most = min(room.most, state.body_tokens * (2 if last_try else 3) // 4)
    if last_try and state.setup.model_window is None:
        most = min(most, LAST_RESORT_TOKENS)
    return replace(room, most=most, target=min(room.target, most // 2))


def _checked(checkpoint: Checkpoint, state: State) -> Checkpoint:
    after = fold([checkpoint])
    must_free = checkpoint.reason in ("pressure", "overflow")
    if not is_due(after) and not (must_free and after.used >= state.used):
        return replace(checkpoint, tokens_after=after.used)
    scale = state.standing.scale
    prefix = ceil(state.setup.tokens * scale)
    pins = ceil(sum(count(pin.text) for pin in state.standing.pins) * scale)
    pinned = f", {pins:,} for pins" if pins else ""
    raise DoesNotFit(
        f"A fresh window would still take {after.used:,} tokens, which frees too little: "
        f"{prefix:,} for the system prompt and tools{pinned}, and {after.used - prefix - pins:,} "
        "for the work in progress. Choose a larger window or model, or shorten one of those."
    )
