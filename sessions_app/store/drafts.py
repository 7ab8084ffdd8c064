"""The reply in progress. It lives outside the log until it is whole."""

from collections.abc import Mapping
from typing import Literal
from uuid import UUID

import msgspec

from sessions_app import models
from sessions_app.context.events import Assistant, Error, Info, Pause, SideCall
from sessions_app.context.parts import Value
from sessions_app.context.state import State

Purpose = Literal["reply", "summary", "recap"]


class Draft(Value, frozen=True, kw_only=True):
    after_seq: int  # the log's length when the request was made, which also names the attempt
    purpose: Purpose = "reply"
    text: str = ""
    reasoning: str = ""
    fault: str = ""  # what went wrong, when it cannot even be written to the log

    def is_current(self, state: State) -> bool:
        """Whether the log has yet to record how this attempt ended."""
        opened = state.checkpoint.seq if state.checkpoint else 0
        if not opened <= self.after_seq <= state.seq:
            return False
        for event in reversed(state.events):
            if event.seq <= self.after_seq:
                break
            if isinstance(event, Assistant | SideCall | Pause | Error | Info):
                return False
        return True


def newest(state: State, *drafts: Draft | None) -> Draft | None:
    current = (draft for draft in drafts if draft and draft.is_current(state))
    return max(current, key=lambda d: (d.after_seq, len(d.text) + len(d.reasoning)), default=None)


def save(drafts: Mapping[UUID, Draft]) -> None:
    rows = [
        models.Draft(session_id=session_id, body=msgspec.json.encode(draft).decode())
        for session_id, draft in drafts.items()
    ]
    models.Draft.objects.bulk_create(
        rows, update_conflicts=True, update_fields=["body"], unique_fields=["session"]
    )


def saved(session_id: UUID) -> Draft | None:
    body = models.Draft.objects.filter(pk=session_id).values_list("body", flat=True).first()
    return msgspec.json.decode(body, type=Draft) if body else None


def discard(session_id: UUID) -> None:
    models.Draft.objects.filter(pk=session_id).delete()
