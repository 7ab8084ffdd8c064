"""The import page: upload, progress and report."""

from io import BytesIO
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.context.presets import BUILT_IN, HEADLESS_DEFAULT
from sessions_app.store import presets
from sessions_app.web.access import user_of
from sessions_app.web.form_base import Form

from . import import_runs

# Most files are done by then, and need no progress bar.
WAIT_SECONDS = 0.5


class ImportForm(Form):
    file = forms.FileField(
        label=_("File"),
        widget=forms.FileInput({"accept": ".json,.jsonl,.zip"}),
        help_text=_("A .json, .jsonl or .zip file, just as it was downloaded."),
        error_messages={"required": _("Choose a file to import.")},
    )
    preset = forms.ChoiceField(label=_("Preset to go on with"), initial=HEADLESS_DEFAULT)

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.fields["preset"].choices = [  # type: ignore[attr-defined]
            (preset.id, gettext(preset.label) if preset.id in BUILT_IN else preset.label)
            for preset in presets.available(user)
        ]


def upload(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    if request.method != "POST":
        return _page(request, ImportForm(user), import_runs.latest(user))
    form = ImportForm(user, request.POST, request.FILES)
    if form.is_valid():
        posted = form.cleaned_data["file"]
        # Django closes an upload with its request, and the import may outlast that.
        file, posted.file = posted.file, BytesIO()
        with form.refusals_beside("file"):
            worker = import_runs.start(user, file, posted.name, form.cleaned_data["preset"])
            worker.join(WAIT_SECONDS)
            run = import_runs.latest(user)
            if not run or run.stage != "failed":
                return HttpResponseClientRefresh()
            import_runs.dismiss(user)
            form.add_error("file", run.error)
    return render(request, "setup/import_form.html", {"form": form})


def progress(request: HttpRequest) -> HttpResponse:
    run = import_runs.latest(user_of(request))
    if run and run.stage == "running":
        return render(request, "setup/import_progress.html", {"run": run})
    return HttpResponseClientRefresh()


def _page(request: HttpRequest, form: ImportForm, run: import_runs.Run | None) -> HttpResponse:
    response = render(request, "setup/import.html", {"form": form, "run": run})
    if run and run.stage != "running":
        import_runs.dismiss(user_of(request))  # it names sessions, which may be deleted later
    return response
