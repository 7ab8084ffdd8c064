"""Adding, rewording and removing pins."""

from uuid import UUID

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from sessions_app.agent import keepsakes, setups
from sessions_app.context.errors import Conflict
from sessions_app.web.access import refusing, session_for
from sessions_app.web.form_base import Form, LongText

from .editing import saved


class PinForm(Form):
    starts_in = "text"
    text = LongText(
        label=_("Text"),
        rows=4,
        max_length=1_000_000,
        help_text=_("It crosses into every new window, word for word."),
    )


@refusing
def edit(request: HttpRequest, session_id: UUID, seq: int | None = None) -> HttpResponse:
    session = session_for(request, session_id)
    pinned = {pin.seq: pin.text for pin in setups.present_state(session).standing.pins}
    if request.method != "POST" and seq and seq not in pinned:
        raise Conflict(_("That pin has been removed."))
    data = request.POST if request.method == "POST" else None
    form = PinForm(data, initial={"text": pinned.get(seq or 0)})
    if form.is_valid():
        # If the new wording does not fit, the old pin stays.
        with form.refusals_beside("text"), transaction.atomic():
            if seq and pinned.get(seq) != form.cleaned_data["text"]:
                keepsakes.unpin(session, seq)
            keepsakes.pin(session, form.cleaned_data["text"])
            return saved()
    return render(request, "panel/pin_form.html", {"form": form, "seq": seq})


@require_POST
@refusing
def delete(request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
    keepsakes.unpin(session_for(request, session_id), seq)
    return saved()
