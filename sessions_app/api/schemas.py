"""The bodies that the API takes and gives."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

import msgspec
from pydantic import BaseModel, ConfigDict

from sessions_app.context.events import Assistant, Checkpoint, Event, NoteWrite


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class SessionIn(Body):
    preset: str | None = None
    model: str | None = None
    context_window: int | None = None
    title: str | None = None
    instructions: str | None = None
    temperature: float | None = None
    reasoning_effort: str | None = None
    output_limit: int | None = None
    cache_lifetime: str | None = None


class MessageIn(Body):
    text: str
    steer: bool = False


class CompactIn(Body):
    handoff: str | None = None


class ForkIn(Body):
    seq: int | None = None
    preset: str | None = None


class MeterOut(Answer):
    window: int
    context_window: int | None
    used: int
    remaining: int | None
    until_rollover: int | None
    measured: bool


class SessionOut(Answer):
    id: UUID
    title: str
    preset: str
    preset_locked: bool
    model: str
    status: Literal["idle", "running", "waiting"]
    meter: MeterOut


class TurnOut(SessionOut):
    reply: str | None
    error: str | None
    paused: str | None


class EventOut(Answer):
    """Each kind adds its own fields."""

    model_config = ConfigDict(extra="allow")

    seq: int
    window: int
    kind: str
    at: datetime
    text: str


class HitOut(Answer):
    seq: int
    window: int
    role: str
    text: str
    at: datetime


class NoteOut(Answer):
    name: str
    content: str


class PinIn(Body):
    text: str = ""
    seq: int | None = None


class PinOut(Answer):
    seq: int
    text: str


class ApprovalIn(Body):
    call_id: str
    allowed: bool


class PresetIn(Body):
    id: str
    copy_of: str
    label: str = ""
    options: dict[str, Any] = {}


class PresetOut(Answer):
    id: str
    label: str
    options: dict[str, Any]


def describe_event(event: Event) -> dict[str, Any]:
    described: dict[str, Any] = msgspec.to_builtins(event)
    described.setdefault("text", "")
    match event:
        case Assistant():
            described["text"] = event.text
        case NoteWrite():
            described["text"] = event.content or ""
        case Checkpoint():
            # The fold's own copy of earlier events; an export has it.
            del described["standing"]
            if event.bare:
                described["hint"] = "No note or handoff crossed. rollover-recap writes one for you."
    return described
