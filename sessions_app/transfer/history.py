"""Turns another app's conversation into a log, cut into windows with no model call."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import takewhile

from django.utils import timezone
from msgspec.structs import replace

from sessions_app.agent import actions, setups, windows
from sessions_app.context import codec, tokens
from sessions_app.context.errors import Refused
from sessions_app.context.events import UNDATED, Assistant, Info, Pause, Setup, User
from sessions_app.context.meter import is_due
from sessions_app.context.parts import ToolCall
from sessions_app.context.room import check_prefix_fits
from sessions_app.context.state import State
from sessions_app.models import MIN_WINDOW, Session
from sessions_app.store.log import Log, editing

from . import pairing, titles
from .conversation import SYSTEM, Conversation
from .pairing import Step
from .report import Outcome
from .writing import EVENT_WEIGHT, SESSION_WEIGHT, Job, batches

# Small enough that the session can still be moved to a window of any size.
MAX_INSTRUCTION_TOKENS = MIN_WINDOW // 4
MAX_TITLE_CHARS = 200
MAX_CALLS = 1000  # in one reply


class History:
    """One conversation on its way into a session."""

    def __init__(self, conversation: Conversation, source: str) -> None:
        self.conversation = conversation
        self.source = source
        self.outcome = Outcome(left_out=conversation.left_out)
        self._at = UNDATED
        self._request = ""  # the title that the user's first words give

    def jobs(self, new_session: Callable[[], Session]) -> Iterator[Job]:
        """The writes. A conversation in which nothing is said has none."""
        steps = pairing.steps(
            self.conversation.messages, self.outcome.left_out, self.outcome.mended
        )
        session = None
        for batch, weight, last in batches(steps, _weight):
            if not batch:
                self.outcome.left_out["empty messages"] = 0
                self.outcome.left_out["empty conversations"] += 1
                return
            first = session is None
            session = session or new_session()
            write = partial(self._write, session, batch, first=first, last=last)
            yield Job(weight + SESSION_WEIGHT * first, write)

    def _write(self, session: Session, steps: list[Step], *, first: bool, last: bool) -> None:
        if first:
            self._at = next((s.message.at for s in steps if s.message.at != UNDATED), UNDATED)
            setup, steps = self._set_up(session, steps)
            session.save(force_insert=True)
        with editing(session.pk) as log:
            if first:
                setups.adopt(log, replace(setup, at=self._at))
            for step in steps:
                self._append(log, step)
                if is_due(log.state):
                    windows.open_window(log, "pressure", at=self._at)
            if last:
                self._finish(log)

    def _set_up(self, session: Session, steps: list[Step]) -> tuple[Setup, list[Step]]:
        """The setup, with the opening system messages as its instructions if they fit."""
        system = list(takewhile(_is_system, steps[:-1]))
        text = codec.scrub("\n\n".join(step.message.text for step in system))
        if text and tokens.fits(text, MAX_INSTRUCTION_TOKENS):
            session.instructions = text
            setup = setups.setup_for(session, State())
            with suppress(Refused):
                check_prefix_fits(tokens.priced(setup))
                self._remark("A system message became the session's instructions.")
                return setup, steps[len(system) :]
            session.instructions = ""
        return setups.setup_for(session, State()), steps

    def _append(self, log: Log, step: Step) -> None:
        name = actions.one_line(step.message.name)[:100]
        message = replace(step.message, name=name, at=self._dated(step.message.at))
        if isinstance(message, User):
            if _is_system(step):
                self._remark(
                    "A system message stays in the history, being too long or too late to serve "
                    "as instructions."
                )
            else:
                log.session.title = log.session.title or actions.title_from(message.text)
                if not self._request and name != self.source:
                    self._request = titles.from_request(message.text)
            windows.append_message(log, replace(message, text=codec.scrub(message.text)))
            return
        reply = log.append(_with_new_call_ids(message, log.state.seq))
        for call, result in zip(reply.calls, step.results, strict=True):
            text, at = codec.scrub(result.text), self._dated(result.at)
            windows.append_result(log, replace(result, call_id=call.id, text=text, at=at))

    def _dated(self, at: datetime) -> datetime:
        """A message with no date takes that of the one before it."""
        self._at = self._at if at == UNDATED else at
        return self._at

    def _remark(self, text: str) -> None:
        self.outcome.include(Outcome(remarks=[text]))

    def _finish(self, log: Log) -> None:
        session = log.session
        given = actions.one_line(self.conversation.title)[:MAX_TITLE_CHARS]
        session.title = given or self._request or session.title
        session.active_at = min(session.active_at, timezone.now())
        text = " ".join([f"Imported from {self.source}.", *self.outcome.lines])
        log.append(Info(topic="import", text=text))
        if log.state.running:
            text = "The imported conversation ends in the middle of a turn."
            log.append(Pause(reason="stopped", text=text))


def _is_system(step: Step) -> bool:
    return isinstance(step.message, User) and step.message.name == SYSTEM


def _weight(step: Step) -> int:
    sizes = [len(message.text) for message in (step.message, *step.results)]
    if isinstance(step.message, Assistant):
        sizes[0] += len(step.message.reasoning) + sum(len(c.arguments) for c in step.message.calls)
    if max(sizes) > actions.MAX_MESSAGE_CHARS or len(step.results) > MAX_CALLS:
        start = actions.title_from(step.message.text)
        raise Refused(
            f"A message is over the limit of {actions.MAX_MESSAGE_CHARS:,} characters or "
            f"{MAX_CALLS:,} tool calls. Shorten the step that begins “{start}”."
        )
    return sum(sizes) + EVENT_WEIGHT * len(sizes)


def _with_new_call_ids(reply: Assistant, seq: int) -> Assistant:
    """Other apps' ids may be reused, missing, or of a form that another provider refuses."""
    parts = (
        replace(part, id=f"call_{seq}_{position}") if isinstance(part, ToolCall) else part
        for position, part in enumerate(reply.parts)
    )
    return replace(reply, parts=tuple(parts))
