"""The geometry of the context panel's two pictures, in percentages."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from sessions_app.context import meter
from sessions_app.context.state import State
from sessions_app.models import Session

MAX_WINDOWS = 1000


@dataclass(frozen=True)
class Segment:
    kind: str
    label: str
    tokens: int
    start: float
    share: float = 0


@dataclass(frozen=True)
class Bar:
    window: int
    address: str
    label: str
    top: int


def segments(state: State) -> list[Segment]:
    """What fills the window, in the order in which it is sent."""
    parts, size = meter.break_down(state), state.setup.context_window
    labels = {
        "system_prompt": _("System prompt"),
        "tools": _("Tools"),
        "checkpoint": _("Checkpoint"),
        "messages": _("Messages"),
        "tool_results": _("Tool results"),
    }
    sizes = [(kind, label, getattr(parts, kind)) for kind, label in labels.items()]
    if size:
        free = meter.read_meter(state).remaining or 0
        margin = max(size - state.used - free, 0)
        sizes += [("free", _("Free"), free), ("margin", _("Safety margin"), margin)]
    found, before = [], 0
    for kind, label, tokens in sizes:
        found.append(Segment(kind, label, tokens, _share(before, state), _share(tokens, state)))
        before += tokens
    return found


def marks(state: State) -> list[Segment]:
    if not state.setup.context_window:
        return []
    summarises = state.setup.options.pressure == "summary"
    label = _("Summary at") if summarises else _("Rollover at")
    points = [("due", label, meter.rollover_point(state))]
    if state.setup.guided:
        points.insert(0, ("reminder", _("Reminder at"), meter.reminder_point(state)))
    return [Segment(kind, label, at, _share(at, state)) for kind, label, at in points]


def _share(tokens: int, state: State) -> float:
    return round(100 * tokens / max(state.setup.context_window or 0, state.used), 2)


def bars(session: Session, state: State) -> list[Bar]:
    """Each window at its fullest, which is the reading just before the next checkpoint."""
    checkpoints = session.events.filter(kind="checkpoint", seq__lte=state.seq).order_by("-seq")
    rows = list(checkpoints.values_list("window", "seq", "used")[:MAX_WINDOWS])
    openings = [*((window, seq) for window, seq, _used in rows), (1, 1)][:MAX_WINDOWS]
    peaks = [state.used, *(used for _window, _seq, used in rows)]
    full = max(*peaks, meter.rollover_point(state) if state.setup.context_window else 1)
    address, label = session.get_absolute_url(), _("Window %(number)d: %(tokens)s tokens")
    newest_first = [
        Bar(
            window,
            f"{address}?at={seq}",
            label % {"number": window, "tokens": f"{peak:,}"},
            top=min(100 - round(100 * peak / full), 98),
        )
        for (window, seq), peak in zip(openings, peaks, strict=False)
    ]
    return newest_first[::-1]
