"""The context panel: what fills the window, what it has cost, and the windows so far."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.functional import SimpleLazyObject
from django.utils.translation import gettext_lazy as _

from sessions_app.agent import actions, setups
from sessions_app.context.meter import read_meter
from sessions_app.models import Session
from sessions_app.web.access import session_for
from sessions_app.web.form_base import Form, WindowField

from . import charts
from .editing import fresh_picker


class WindowForm(Form):
    context_window = WindowField(
        label=_("This session's window"),
        help_text=_(
            "Every request sends the whole window again, so a smaller one costs less. Leave it "
            "empty for all that the model takes."
        ),
    )


def panel(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session = session_for(request, session_id)
    data = request.POST if request.method == "POST" else None
    form = WindowForm(data, initial={"context_window": session.context_window})
    if form.is_valid():
        with form.refusals_beside("context_window"):
            session = actions.configure(session, **form.cleaned_data)
    context = {"form": form, **_usage(session)}
    return render(request, "panel/context.html", context | fresh_picker(request, session))


def live_part(request: HttpRequest, session_id: UUID, template: str) -> HttpResponse:
    """The parts above and below the form refresh alone, and leave what is typed in it."""
    return render(request, template, _usage(session_for(request, session_id)))


def _usage(session: Session) -> dict[str, Any]:
    state = setups.present_state(session)
    spent = state.standing.spent
    return {
        "session": session,
        "setup": state.setup,
        "meter": read_meter(state),
        "segments": charts.segments(state),
        "marks": charts.marks(state),
        "bars": SimpleLazyObject(lambda: charts.bars(session, state)),
        "spent": spent,
        "cached_percent": round(100 * spent.cached / spent.input) if spent.input else None,
    }
