"""The fold over a log. Everything that the app knows about a session's present is here."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from dataclasses import replace as copy_of
from math import ceil
from typing import Any

from msgspec.structs import replace

from .calibration import Reading, resent_output
from .events import (
    Approval,
    ApprovalRequest,
    Assistant,
    Checkpoint,
    Delivery,
    Error,
    Event,
    Excerptable,
    FileWrite,
    Message,
    NoteWrite,
    Notice,
    Pause,
    Pin,
    Plan,
    ResetRequest,
    Resume,
    Rewind,
    Setup,
    SideCall,
    Standing,
    ToolResult,
    Unpin,
    User,
    Withdrawal,
)
from .parts import ToolCall

HOUSEKEEPING_TOOLS = frozenset({"new_context", "get_context_remaining", "notes", "todo_write"})
WINDOW_TOPICS = ("open", "level", "reminder", "last_chance")
# A reply this long is work in itself, as a chapter of a story is.
SUBSTANTIAL_CHARS = 600
FEW_MESSAGES = 8

Change = NoteWrite | Plan | Pin | Unpin


@dataclass(slots=True)
class State:
    standing: Standing = field(default_factory=Standing)
    seq: int = 0
    window: int = 1
    checkpoint: Checkpoint | None = None
    events: list[Event] = field(default_factory=list)  # since the checkpoint, less those rewound
    surface: list[Message] = field(default_factory=list)  # what follows the checkpoint's text
    body_tokens: int = 0  # the estimate of both
    reading: Reading | None = None  # the latest, with the reply that it came with
    peak: Reading | None = None
    baseline: int | None = None
    opened: bool = False
    level: float = 0  # the highest that a notice has covered
    reset: ResetRequest | None = None
    unanswered: tuple[ToolCall, ...] = ()
    approvals: tuple[ApprovalRequest, ...] = ()  # waiting for the user
    changes: tuple[Change, ...] = ()  # the user's edits that the model has not been told of

    @property
    def setup(self) -> Setup:
        assert self.standing.setup, "a log starts with its setup"
        return self.standing.setup

    @property
    def running(self) -> bool:
        return self.standing.turn == "running"

    @property
    def can_continue(self) -> bool:
        return self.standing.turn not in ("done", "running")

    @property
    def estimate(self) -> int:
        return self.body_tokens + (self.standing.setup.tokens if self.standing.setup else 0)

    @property
    def used(self) -> int:
        """The price of the next request."""
        reported, estimated = (
            (self.reading.reported, self.reading.estimated) if self.reading else (0, 0)
        )
        return max(reported + ceil((self.estimate - estimated) * self.standing.scale), 0)

    @property
    def shown(self) -> list[Message | Checkpoint]:
        """All that the model sees after the system prompt."""
        return [self.checkpoint, *self.surface] if self.checkpoint else [*self.surface]

    @property
    def news(self) -> list[Message]:
        """The conversation since this window opened."""
        carried = len(self.checkpoint.tail) if self.checkpoint else 0
        return [message for message in self.surface[carried:] if not isinstance(message, Notice)]

    @property
    def whole_seqs(self) -> set[int]:
        """The messages that the model sees in full, so need not look up."""
        text = self.checkpoint.text if self.checkpoint else ""
        quoted = (message for message in self.standing.request if message.visible in text)
        return {message.seq for message in (*self.surface, *quoted) if not _is_excerpt(message)}

    def copy(self) -> "State":
        return copy_of(self, events=self.events.copy(), surface=self.surface.copy())

    def after(self, events: Iterable[Event]) -> "State":
        state = self.copy()
        for event in events:
            state.apply(event)
        return state

    def apply(self, event: Event) -> None:
        self.seq = event.seq
        self.events.append(event)
        standing = self.standing
        match event:
            case Assistant():
                self._take_reply(event)
            case User(queued=False):
                self._take_message(event)
            case User():
                self._stand(queue=(*standing.queue, event), queue_held=False)
            case Delivery() | Withdrawal():
                self._dequeue(event)
            case ToolResult():
                self._show(event)
                self.unanswered = tuple(c for c in self.unanswered if c.id != event.call_id)
                self._settle(event.call_id)
            case Notice():
                self._take_notice(event)
            case Checkpoint():
                self._open(event)
            case Rewind():
                self._rewind(event)
            case Setup():
                self._take_setup(event)
            case NoteWrite() | Plan() | Pin() | Unpin():
                self._take_change(event)
            case FileWrite():
                others = (old for old in standing.files if old.file.name != event.file.name)
                self._stand(files=(*others, event))
            case ApprovalRequest():
                self.approvals += (event,)
            case Approval():
                self._settle(event.call_id)
            case ResetRequest():
                self.reset = event
                self._stand(overflows=standing.overflows + (event.reason == "overflow"))
            case SideCall(usage=usage) if usage:
                self._stand(spent=standing.spent + usage)
            case Pause() | Error():
                self._halt(event)
            case Resume():
                self._stand(queue_held=False)
                if self.can_continue:
                    self._start_turn()

    def _stand(self, **changes: Any) -> None:
        self.standing = replace(self.standing, **changes)

    def _show(self, message: Message) -> None:
        self.surface.append(message)
        self.body_tokens += message.tokens

    def _settle(self, call_id: str) -> None:
        self.approvals = tuple(asked for asked in self.approvals if asked.call.id != call_id)

    def _start_turn(self, **changes: Any) -> None:
        self._stand(
            turn="running", turn_steps=0, turn_checkpoints=0, idle_resets=0, overflows=0, **changes
        )

    def _take_message(self, message: User) -> None:
        request, turn = self.standing.request, self.standing.turn
        if turn == "running" and message.steer:
            self._stand(request=(*request, message), idle_resets=0)
        elif self._goes_on_with(message):
            # The earlier request is unfinished, so it is still part of the task. Of the tries
            # since, the last few will do.
            tries = [earlier for earlier in request[1:] if not earlier.steer]
            kept = (earlier for earlier in request if earlier not in tries[:-2])
            self._start_turn(request=(*kept, message))
        else:
            last = next((m for m in reversed(self.surface) if not isinstance(m, Notice)), None)
            lead = last if isinstance(last, Assistant) else None
            # A handoff goes with the turn that was given up, unless the user has typed it since.
            typed = self.checkpoint and self.checkpoint.reason == "manual" and not self.news
            handoff = self.standing.handoff if turn == "done" or typed else ""
            self._start_turn(request=(message,), lead=lead, handoff=handoff)
        self._show(message)

    def _goes_on_with(self, message: User) -> bool:
        request, turn = self.standing.request, self.standing.turn
        if turn == "unfit" and (len(request) > FEW_MESSAGES or any(m.images for m in request)):
            return False  # A few texts can be excerpted until they fit. These might never.
        return turn == "halted" or (self.can_continue and (message.is_short or message.steer))

    def _dequeue(self, event: Delivery | Withdrawal) -> None:
        for message in self.standing.queue:
            if message.seq == event.message_seq:
                self._stand(queue=tuple(m for m in self.standing.queue if m is not message))
                if isinstance(event, Delivery):
                    self._take_message(message)

    def _take_reply(self, reply: Assistant) -> None:
        report = reply.usage and Reading(reply.usage.input, self.estimate)
        if report and not report.credible:
            report = None
        if self.baseline is None:
            self.baseline = report.reported if report else self.used
        if reply.parts:
            self._show(reply)
        if report:
            output = resent_output(reply)
            self.reading = (
                report if output is None else Reading(report.reported + output, self.estimate)
            )
            if not self.peak or report.reported > self.peak.reported:
                self.peak = report
            self._stand(scale=report.scale or self.standing.scale)

        calls = self.unanswered = tuple(reply.calls)
        standing = self.standing
        worked = any(call.name not in HOUSEKEEPING_TOOLS for call in calls) or (
            len(reply.text) >= SUBSTANTIAL_CHARS
        )
        self._stand(
            turn_steps=standing.turn_steps + 1,
            overflows=0,
            idle_resets=(0 if worked else standing.idle_resets)
            + any(call.name == "new_context" for call in calls),
            spent=standing.spent + reply.usage if reply.usage else standing.spent,
        )
        if reply.finish == "done" and not calls:
            self._stand(turn="done", request=(), lead=None, handoff="")

    def _take_notice(self, notice: Notice) -> None:
        self._show(notice)
        self.level = max(self.level, notice.level)
        self.opened |= notice.topic == "open"
        if notice.topic == "change":
            self.changes = ()

    def _take_setup(self, setup: Setup) -> None:
        self.peak = None
        if self.standing.setup and self.standing.setup.model != setup.model:
            self.reading = None
            self._stand(scale=1.0)
        self._stand(setup=setup)
        if not setup.guided:
            # The prefix has changed anyway, and these speak of tools that the model has lost.
            stale = [m for m in self.surface if isinstance(m, Notice) and m.topic in WINDOW_TOPICS]
            for notice in stale:
                self.surface.remove(notice)
                self.body_tokens -= notice.tokens

    def _take_change(self, change: Change) -> None:
        if isinstance(change, Plan):
            self._stand(plan=change if change.goal or change.todos else None)
        elif isinstance(change, Pin):
            self._stand(pins=(*self.standing.pins, change))
        elif isinstance(change, Unpin):
            self._stand(pins=tuple(pin for pin in self.standing.pins if pin.seq != change.pin_seq))
        if isinstance(change, Pin | Unpin) or change.by == "user":
            self.changes += (change,)

    def _halt(self, event: Pause | Error) -> None:
        crashed = isinstance(event, Pause) and event.reason == "interrupted"
        if isinstance(event, Error) and event.source == "summary" and self.reset:
            self._stand(handoff=self.reset.handoff or self.standing.handoff)  # for the retry
        if not (crashed and self.reset and self.reset.reason == "model"):
            self.reset = None
        self._stand(queue_held=True)
        if not self.running:
            return
        if isinstance(event, Pause):
            self._stand(turn="stopped" if event.reason == "stopped" else "halted")
        else:
            self._stand(turn="unfit" if event.source == "window" else "halted")

    def _open(self, checkpoint: Checkpoint) -> None:
        self._become(
            State(
                standing=checkpoint.standing,
                window=checkpoint.window,
                checkpoint=checkpoint,
                surface=list(checkpoint.tail),
                body_tokens=checkpoint.tokens + sum(message.tokens for message in checkpoint.tail),
            )
        )

    def _rewind(self, rewind: Rewind) -> None:
        gone = {rewind.seq, *rewind.seqs}
        start = [self.checkpoint] if self.checkpoint else []
        earlier = fold([*start, *(event for event in self.events if event.seq not in gone)])
        kept = self.standing
        earlier._stand(queue=kept.queue, queue_held=kept.queue_held, spent=kept.spent)
        self._become(earlier)

    def _become(self, other: "State") -> None:
        other.seq = self.seq
        for name in self.__slots__:
            setattr(self, name, getattr(other, name))


def _is_excerpt(message: Message) -> bool:
    if isinstance(message, Notice):
        return False
    cut = isinstance(message, Excerptable) and message.shown and message.text not in message.shown
    return bool(cut) or message.length is not None


def fold(events: Iterable[Event]) -> State:
    """The state after `events`, which start with a log's first event or with any checkpoint."""
    return State().after(events)
