"""The settings page, and the ways to add a model, which the first-run page shows too."""

from django.conf import settings as site
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from rollover_site.accounts.access import owner_only
from sessions_app.agent import routing
from sessions_app.llm.endpoint import KINDS
from sessions_app.models import ModelChoice, Provider
from sessions_app.web.access import user_of

from . import built_in, tools
from .offers import OfferForm
from .provider_forms import AddressForm, KeyForm


def settings(request: HttpRequest) -> HttpResponse:
    context = tools.allowed_context(request)
    if user_of(request).is_superuser:
        context |= _models() | _ways() | tools.folders_context() | tools.servers_context()
    return render(request, "setup/settings.html", context)


@owner_only
def ways_to_connect(request: HttpRequest) -> HttpResponse:
    return render(request, "setup/connect.html", _ways())


def _models() -> dict[str, object]:
    saved = {choice.name: choice for choice in ModelChoice.objects.all()}
    return {
        "choices": [saved.get(name, ModelChoice(name=name)) for name in routing.offered_models()],
        "fixed_default": site.DEFAULT_MODEL,
        "fixed_window": site.DEFAULT_MODEL_WINDOW,
        "providers": [(row, KINDS[row.kind]) for row in Provider.objects.all()],
        "offer_form": OfferForm(),
    }


def _ways() -> dict[str, object]:
    return {"built_ins": built_in.offers(), "key_form": KeyForm(), "address_form": AddressForm()}
