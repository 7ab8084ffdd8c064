"""The settings panel: a session's model, window, instructions and sampling."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from sessions_app.agent import actions, routing
from sessions_app.models import Session
from sessions_app.web.access import session_for, user_of
from sessions_app.web.form_base import Form, LongText, WindowField

from .editing import fresh_picker

PROVIDER_DEFAULT = _("The provider's default")
# The settings that can leave a window with no room for a conversation, likeliest first.
SIZING = ("instructions", "context_window", "other_model", "model", "output_limit")


def _optional_choice(name: str, label: Any, **options: Any) -> forms.ChoiceField:
    choices = Session._meta.get_field(name).get_choices(blank_choice=[("", PROVIDER_DEFAULT)])
    return forms.ChoiceField(label=label, choices=choices, required=False, **options)


class SessionForm(Form):
    # The picker can change the model and the window while this form is open, so each is compared
    # with what the form showed.
    model = forms.ChoiceField(label=_("Model"), required=False, show_hidden_initial=True)
    other_model = forms.CharField(
        label=_("Or another model"),
        required=False,
        max_length=300,
        widget=forms.TextInput({"placeholder": "provider:name"}),
    )
    context_window = WindowField(
        help_text=_("Leave it empty for all that the model takes."), show_hidden_initial=True
    )
    instructions = LongText(
        label=_("Your instructions"),
        rows=5,
        required=False,
        max_length=100_000,
        help_text=_("Added to the system prompt, in every window."),
    )
    temperature = forms.FloatField(label=_("Temperature"), min_value=0, max_value=2, required=False)
    output_limit = forms.IntegerField(
        label=_("Output limit"), min_value=16, max_value=1_000_000, required=False
    )
    reasoning_effort = _optional_choice("reasoning_effort", _("Reasoning effort"))
    cache_lifetime = _optional_choice(
        "cache_lifetime",
        _("Cache lifetime"),
        help_text=_("How long the provider keeps the prompt, where it offers a choice."),
    )

    def __init__(self, data: Any, session: Session, is_owner: bool) -> None:
        super().__init__(data, initial=forms.model_to_dict(session))
        models = dict.fromkeys(filter(None, [session.model, *routing.offered_models()]))
        self.fields["model"].choices = [(name, name) for name in models]  # type: ignore[attr-defined]
        if not is_owner:
            del self.fields["other_model"]

    def clean_other_model(self) -> str:
        name: str = self.cleaned_data["other_model"]
        with self.refusals_beside("other_model"):
            if name:
                routing.endpoint_of(name)
        return name

    @property
    def changes(self) -> dict[str, Any]:
        changes = {name: self.cleaned_data[name] for name in self.changed_data}
        if other := changes.pop("other_model", ""):
            changes["model"] = other
        return changes


def panel(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session, is_owner = session_for(request, session_id), user_of(request).is_superuser
    form = SessionForm(request.POST if request.method == "POST" else None, session, is_owner)
    saved = False
    if form.is_valid():
        with form.refusals_beside(next((f for f in SIZING if f in form.changed_data), None)):
            session = actions.configure(session, **form.changes)
            form, saved = SessionForm(None, session, is_owner), True
    context = {"session": session, "form": form, "saved": saved}
    return render(request, "panel/settings.html", context | fresh_picker(request, session))
