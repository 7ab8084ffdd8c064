"""A session's present, as the parts of the page that change with it need it."""

from dataclasses import dataclass
from functools import cached_property

from sessions_app.context import meter
from sessions_app.context.events import Assistant, Checkpoint, Error, Pause, Resume, User
from sessions_app.context.presets import Preset
from sessions_app.context.state import State
from sessions_app.models import Session
from sessions_app.store import presets


@dataclass
class Present:
    session: Session
    state: State

    @cached_property
    def meter(self) -> meter.Meter:
        return meter.read_meter(self.state)

    @cached_property
    def gauge(self) -> dict[str, str]:
        """Places on the meter's bar, as shares of the window."""
        size = self.meter.context_window
        if not size:
            return {}
        marks = {"used": self.meter.used, "rollover": meter.rollover_point(self.state)}
        if self.state.setup.guided:
            marks["reminder"] = meter.reminder_point(self.state)
        return {name: f"{min(tokens / size, 1):.1%}" for name, tokens in marks.items()}

    @property
    def nearly_full(self) -> bool:
        return bool(self.gauge) and self.meter.used >= meter.reminder_point(self.state)

    @property
    def summarises(self) -> bool:
        return self.state.setup.options.pressure == "summary"

    @cached_property
    def presets(self) -> list[Preset]:
        """The picker's choices, with the session's own even if it has since been deleted."""
        choices, own = presets.available(self.session.owner_id), self.session.preset
        if self.session.preset_locked and all(choice.id != own for choice in choices):
            choices.append(
                Preset(id=own, label=own, description="", options=self.state.setup.options)
            )
        return choices

    @cached_property
    def halt(self) -> Error | Pause | None:
        """What ended the last turn early, if nothing has happened since."""
        for event in reversed(self.state.events):
            if isinstance(event, Error | Pause):
                return event
            if isinstance(event, User | Assistant | Resume | Checkpoint):
                break
        return None

    @property
    def carried_seqs(self) -> list[int]:
        """The messages from before the last checkpoint that the model still sees."""
        opening = self.state.checkpoint
        if opening is None:
            return []
        carried = [*opening.tail, *opening.standing.request, *opening.standing.queue]
        return [message.seq for message in carried]
