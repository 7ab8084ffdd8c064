"""Copying, editing and deleting presets."""

from itertools import count
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.context import meter
from sessions_app.context.budget import budget_for
from sessions_app.context.events import Setup
from sessions_app.context.options import HELP, Options
from sessions_app.context.presets import BUILT_IN, Preset
from sessions_app.context.state import fold
from sessions_app.models import CustomPreset, Preference
from sessions_app.store import presets
from sessions_app.web.access import user_of

from .preset_forms import PresetForm


def index(request: HttpRequest) -> HttpResponse:
    own = [preset for preset in presets.available(user_of(request)) if preset.id not in BUILT_IN]
    return render(request, "setup/presets.html", {"built_in": BUILT_IN.values(), "own": own})


def copy(request: HttpRequest, preset_id: str) -> HttpResponse:
    user, source = user_of(request), _preset(request, preset_id)
    label = _(source.label) if source.id in BUILT_IN else source.label
    form = _form(request, _("%(label)s (copy)") % {"label": label[:70]}, source.options)
    if form.is_valid():
        name = form.cleaned_data["label"]
        with form.refusals_beside("label"):
            made = presets.copy(user, _free_id(user, name), source.id, form.changes, name)
            Preference.objects.update_or_create(user=user, defaults={"preset": made.id})
            return redirect("home")
    return _editor(request, form, _("Copy “%(label)s”") % {"label": label})


def edit(request: HttpRequest, preset_id: str) -> HttpResponse:
    row = get_object_or_404(CustomPreset, owner=request.user, slug=preset_id)
    form = _form(request, row.label, _preset(request, preset_id).options)
    if form.is_valid():
        presets.update(row, form.changes, form.cleaned_data["label"])
        messages.success(request, _("Saved. Sessions that have started keep their own options."))
        return redirect("presets")
    return _editor(request, form, _("Edit “%(label)s”") % {"label": row.label})


@require_POST
def delete(request: HttpRequest, preset_id: str) -> HttpResponse:
    user = user_of(request)
    get_object_or_404(CustomPreset, owner=user, slug=preset_id).delete()
    Preference.objects.filter(user=user, preset=preset_id).delete()
    return HttpResponseClientRefresh()


@require_POST
def thresholds(request: HttpRequest) -> HttpResponse:
    return render(request, "setup/thresholds.html", _thresholds(PresetForm(request.POST)))


def _preset(request: HttpRequest, preset_id: str) -> Preset:
    for preset in presets.available(user_of(request)):
        if preset.id == preset_id:
            return preset
    raise Http404


def _form(request: HttpRequest, label: str, options: Options) -> PresetForm:
    return PresetForm(request.POST if request.method == "POST" else None, label, options)


def _editor(request: HttpRequest, form: PresetForm, heading: str) -> HttpResponse:
    return render(request, "setup/preset.html", {"heading": heading, **_thresholds(form)})


def _free_id(user: User, label: str) -> str:
    stem, taken = slugify(label)[:56] or "preset", {p.id for p in presets.available(user)}
    ids = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
    return next(preset_id for preset_id in ids if preset_id not in taken)


def _thresholds(form: PresetForm) -> dict[str, Any]:
    if faults := [form[name] for name in (*HELP, "size") if name in form.errors]:
        return {"form": form, "faults": faults}
    size = (form.is_bound and form.cleaned_data["size"]) or form["size"].initial
    options = form.options
    setup = Setup(
        model="",
        context_window=size,
        model_window=size,
        preset="",
        options=options,
        system_prompt="",
    )
    state, budget = fold([setup]), budget_for(setup)
    guided, point = "context" in options.tools, meter.rollover_point(state)
    rows = [
        (_("Reminder to save notes"), guided and meter.reminder_point(state)),
        (_("Last chance"), guided and budget.limit < point and budget.limit),
        (_("Summary") if options.pressure == "summary" else _("Rollover"), point),
        (_("Hard limit"), budget.usable),
        (_("Tail, at most"), budget.tail_tokens),
        (_("Recall, at most"), budget.recall_tokens),
    ]
    return {"form": form, "rows": [row for row in rows if row[1] is not False]}
