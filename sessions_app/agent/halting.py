"""Ending a turn early. A stop, a fault and a crash all leave the log the same way."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from uuid import UUID

from django.utils.translation import gettext as _

from sessions_app.context import prompts
from sessions_app.context.events import Assistant, Error, Pause, ToolResult
from sessions_app.context.parts import Reasoning, Text
from sessions_app.context.surface import derive_request
from sessions_app.store import drafts, leases, live
from sessions_app.store.log import Log, editing


def halt(log: Log, why: Pause | Error) -> None:
    """Keep the partial reply, answer every open call, say why, and give up the lease."""
    session, state = log.session, log.state
    draft = drafts.newest(state, live.draft_of(session.pk), drafts.saved(session.pk))
    if draft and draft.purpose == "reply" and draft.text.strip():
        thoughts = [Reasoning(text=draft.reasoning)] if draft.reasoning else []
        log.append(
            Assistant(
                parts=(*thoughts, Text(text=draft.text)),
                finish="partial",
                model=state.setup.model,
                request_digest=derive_request(state).digest,
            )
        )
    for call in state.unanswered:
        log.append(
            ToolResult(call_id=call.id, name=call.name, text=prompts.INTERRUPTED, failed=True)
        )
    if state.running or state.reset or state.standing.queue or isinstance(why, Error):
        log.append(why)
    release(log)


def release(log: Log) -> None:
    drafts.discard(log.session.pk)
    leases.release(log.session)


def interruption() -> Pause:
    return Pause(reason="interrupted", text=_("The server stopped before this turn was finished."))


@contextmanager
def recovered(session_id: UUID) -> Iterator[Log]:
    """Edit a session, first closing any turn that a dead process left open."""
    with editing(session_id) as log:
        if leases.is_abandoned(log.session.lease_holder, log.session.lease_until):
            halt(log, interruption())
        yield log


def recover_all(alive: Collection[UUID] = ()) -> None:
    """`alive` runs here, though its leases may have lapsed while the machine slept."""
    for session_id in set(leases.abandoned_sessions()).difference(alive):
        with recovered(session_id):
            pass
