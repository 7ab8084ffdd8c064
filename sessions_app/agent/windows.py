"""Putting things into the window, and opening the next one."""

from collections.abc import Sequence
from datetime import datetime
from time import perf_counter

from django.utils.translation import gettext as _
from msgspec.structs import replace

from sessions_app.context import codec, prompts, tokens
from sessions_app.context.checkpoint import next_window
from sessions_app.context.errors import Refused
from sessions_app.context.events import UNDATED, Checkpoint, Reason, ToolResult, User
from sessions_app.context.excerpt import excerpt, fair_share, within
from sessions_app.context.room import room_in
from sessions_app.context.state import State
from sessions_app.models import Session
from sessions_app.store import notes
from sessions_app.store.files import Upload
from sessions_app.store.log import Log


def append_message(log: Log, message: User, attachments: Sequence[Upload] = ()) -> User:
    """Store a message whole, and show the model as much of it as a fresh window can hold."""
    setup, room = log.state.setup, room_in(log.state)
    refs = tuple(upload.ref for upload in attachments)
    images = sum(ref.tokens for ref in refs if ref.is_image)
    if images > room.paste:
        raise Refused(
            _("The images take %(size)d tokens, and there is room for %(room)d. Send fewer.")
            % {"size": images, "room": room.paste}
        )
    message = within(replace(message, seq=log.next_seq), room.paste - images, setup)
    if attachments:
        left = room.paste - images - message.tokens
        # With tools to read them by, documents get no more than one step's results would.
        allowed = min(left, room.step) if setup.offers("read_file") else left
        shown = [*_documents(attachments, allowed), prompts.attached(refs), message.visible]
        message = replace(message, files=refs, shown="\n\n".join(filter(None, shown)))
    return log.append(message)


def _documents(attachments: Sequence[Upload], max_tokens: int) -> list[str]:
    documents = [upload for upload in attachments if not upload.ref.is_image]
    cap = fair_share([upload.ref.tokens for upload in documents], max_tokens)
    return [
        prompts.document(upload.ref.name, excerpt(upload.text, cap))
        for upload in documents
        if cap >= min(upload.ref.tokens, 100)
    ]


def result_room(state: State) -> int:
    """The next tool result's share of what its step has left."""
    left = room_in(state).step
    for message in reversed(state.surface):
        if not isinstance(message, ToolResult):
            break
        left -= message.tokens
    return left // max(len(state.unanswered), 1) - tokens.MESSAGE_OVERHEAD


def append_result(log: Log, result: ToolResult) -> ToolResult:
    result = replace(result, seq=log.next_seq, text=result.text or "(no output)")
    return log.append(within(result, result_room(log.state), log.state.setup))


def check_handoff(state: State, handoff: str) -> None:
    """A handoff over its limit is refused, never cut."""
    fitting = len(tokens.head(handoff, room_in(state).handoff))
    limit = min(state.setup.options.handoff_max_chars, fitting)
    if len(handoff) > limit:
        raise Refused(
            _("The handoff has %(size)d characters, and the limit here is %(limit)d. Shorten it.")
            % {"size": len(handoff), "limit": limit}
        )


def preview(
    session: Session, state: State, reason: Reason, handoff: str = "", summary: str = ""
) -> Checkpoint:
    """The checkpoint that would be written now. Raises DoesNotFit."""
    carried = notes.views(session, room_in(state).most)
    return next_window(state, carried, reason, codec.scrub(handoff), summary)


def open_window(
    log: Log,
    reason: Reason,
    *,
    summary: str = "",
    since: float | None = None,
    at: datetime = UNDATED,
) -> Checkpoint:
    """The one way across a checkpoint, whatever its reason. `since` is when the wait began."""
    since = since or perf_counter()
    handoff = log.state.reset.handoff if log.state.reset else ""
    checkpoint = preview(log.session, log.state, reason, handoff, summary)
    return log.append(replace(checkpoint, at=at, millis=round((perf_counter() - since) * 1000, 2)))
