"""The models on offer: adding and testing them, their windows, and the default."""

from django import forms
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from rollover_site.accounts.access import owner_only
from sessions_app.agent import routing
from sessions_app.context.errors import Refused
from sessions_app.llm import windows
from sessions_app.llm.errors import ProviderError
from sessions_app.llm.local import install
from sessions_app.models import ModelChoice
from sessions_app.web.form_base import Form, WindowField

FOUND_OUT = _("Leave it empty to go by what the provider says.")


class OfferForm(Form):
    name = forms.CharField(
        label=_("Model"),
        max_length=300,
        help_text=_("As provider:name, such as ollama:qwen3 or local:/path/model.gguf."),
    )
    context_window = WindowField(help_text=FOUND_OUT)

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        with self.refusals_beside("name"):
            routing.endpoint_of(name)
        return name


class ModelWindowForm(Form):
    starts_in = "context_window"
    context_window = WindowField(help_text=FOUND_OUT)


@transaction.atomic
def put_on_offer(name: str, context_window: int | None = None) -> None:
    """The first model becomes the default, so that a later one never takes its place unasked."""
    first = not ModelChoice.objects.exists()
    choice = ModelChoice.objects.get_or_create(name=name, defaults={"is_default": first})[0]
    if context_window:
        choice.context_window = context_window
        choice.save()


@require_POST
@owner_only
def add(request: HttpRequest) -> HttpResponse:
    form = OfferForm(request.POST)
    if form.is_valid():
        put_on_offer(**form.cleaned_data)
        return HttpResponseClientRefresh()
    return render(request, "setup/offer_form.html", {"offer_form": form})


@owner_only
def set_window(request: HttpRequest, pk: int) -> HttpResponse:
    choice = get_object_or_404(ModelChoice, pk=pk)
    data = request.POST if request.method == "POST" else None
    form = ModelWindowForm(data, initial={"context_window": choice.context_window})
    if form.is_valid():
        choice.context_window = form.cleaned_data["context_window"]
        choice.save()
        return HttpResponseClientRefresh()
    return render(request, "setup/model_window.html", {"form": form, "choice": choice})


@require_POST
@owner_only
def make_default(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(ModelChoice, pk=pk)
    ModelChoice.objects.update(is_default=Q(pk=pk))
    return HttpResponseClientRefresh()


@require_POST
@owner_only
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    ModelChoice.objects.filter(pk=pk).delete()
    return HttpResponseClientRefresh()


@require_POST
@owner_only
def test(request: HttpRequest) -> HttpResponse:
    try:
        tone, text = _try(request.POST.get("model", ""))
    except (Refused, ProviderError) as error:
        tone, text = "error", str(error)
    return render(request, "setup/verdict.html", {"tone": tone, "text": text})


def _try(model: str) -> tuple[str, str]:
    """Asks only for the list of models, which costs nothing."""
    endpoint = routing.endpoint_of(model)
    if endpoint.kind == "local":
        if install.progress(endpoint.model).stage == "ready":
            return "", str(_("It is installed, and starts with the first message."))
        return "warning", str(_("It is not installed yet. The first message will wait for that."))
    if not {endpoint.model, f"{endpoint.model}:latest"} & set(windows.list_models(endpoint)):
        text = _("Connected, but the provider does not list “%(name)s”. Check the name.")
        return "warning", text % {"name": endpoint.model}
    if size := routing.window_of(model):
        return "", _("Connected. Its window is %(size)s tokens.") % {"size": f"{size:,}"}
    return "warning", str(_("Connected, but its window is not known. Enter it if you know it."))
