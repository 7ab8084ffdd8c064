"""Previewing a rollover, and confirming it."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from sessions_app.agent import actions, setups, windows
from sessions_app.context.errors import Refused
from sessions_app.context.state import fold
from sessions_app.context.surface import derive_request
from sessions_app.models import Session
from sessions_app.store import events
from sessions_app.web.access import session_for
from sessions_app.web.form_base import Form, LongText

from . import layout
from .editing import saved

SUMMARY_TO_COME = _("[The model writes this when you confirm.]")


class HandoffForm(Form):
    starts_in = "handoff"
    handoff = LongText(
        label=_("Handoff"),
        rows=4,
        required=False,
        help_text=_("Optional: what is done, and what comes next. The new window opens with it."),
    )


def preview(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session = session_for(request, session_id)
    data = request.POST if request.method == "POST" else None
    form = HandoffForm(data, initial={"handoff": events.state_of(session).standing.handoff})
    if form.is_valid():
        with form.refusals_beside("handoff"):
            actions.compact(session, form.cleaned_data["handoff"])
            return saved()
    return render(request, "panel/preview.html", {"form": form, **_next_window(session, form)})


@require_POST
def next_window(request: HttpRequest, session_id: UUID) -> HttpResponse:
    """Follows the handoff as it is typed."""
    context = _next_window(session_for(request, session_id), HandoffForm(request.POST))
    return render(request, "panel/next_window.html", context)


def _next_window(session: Session, form: HandoffForm) -> dict[str, Any]:
    state = setups.present_state(session)
    options = state.setup.options
    handoff = form.fields["handoff"].to_python(form["handoff"].value()) or ""
    summarises = options.pressure == "summary"
    context = {
        "session": session,
        "empty": not state.news,
        "summarises": summarises,
        "recaps": options.reset_mode == "handoff-summarize" and not (summarises or handoff),
    }
    if not state.news:
        return context
    try:
        windows.check_handoff(state, handoff)
        summary = str(SUMMARY_TO_COME) if summarises else ""
        checkpoint = windows.preview(session, state, "manual", handoff, summary)
    except Refused as refusal:
        return context | {"fault": refusal}
    opened = fold([checkpoint])
    return context | {"checkpoint": checkpoint, "rows": layout.rows(derive_request(opened), opened)}
