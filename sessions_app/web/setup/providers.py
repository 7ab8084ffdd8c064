"""Connecting a provider, then choosing among the models that it lists."""

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from rollover_site.accounts.access import owner_only
from sessions_app.llm import windows
from sessions_app.llm.errors import ProviderError
from sessions_app.models import ModelChoice, Provider

from .offers import put_on_offer
from .provider_forms import (
    AddressForm,
    ChooseModelForm,
    EditProviderForm,
    KeyForm,
    ProviderForm,
    endpoint_of,
)


@require_POST
@owner_only
def connect_by_key(request: HttpRequest) -> HttpResponse:
    return _connect(request, KeyForm(request.POST), "setup/key_form.html")


@require_POST
@owner_only
def connect_by_address(request: HttpRequest) -> HttpResponse:
    return _connect(request, AddressForm(request.POST), "setup/address_form.html")


def _connect(request: HttpRequest, form: ProviderForm, template: str) -> HttpResponse:
    if not form.is_valid():
        return render(request, template, {"form": form})
    form.provider.save()
    choice = ChooseModelForm(None, form.provider, form.models)
    context = {"form": choice, "provider": form.provider, "listed": form.models}
    return render(request, "setup/choose_model.html", context)


@owner_only
def choose_model(request: HttpRequest, pk: int) -> HttpResponse:
    provider = get_object_or_404(Provider, pk=pk)
    data = request.POST if request.method == "POST" else None
    if (form := ChooseModelForm(data, provider, [])).is_valid():
        chosen = form.cleaned_data
        put_on_offer(f"{provider.name}:{chosen['model']}", chosen["context_window"])
        return HttpResponseClientRefresh()
    try:
        listed, fault = windows.list_models(endpoint_of(provider)), ""
    except ProviderError as error:
        listed, fault = [], str(error)
    form = ChooseModelForm(data, provider, listed)
    context = {"form": form, "provider": provider, "listed": listed, "fault": fault}
    return render(request, "setup/choose_model.html" if data else "setup/add_model.html", context)


@owner_only
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    provider = get_object_or_404(Provider, pk=pk)
    form = EditProviderForm(request.POST if request.method == "POST" else None, provider)
    if form.is_valid():
        form.provider.save()
        return HttpResponseClientRefresh()
    return render(request, "setup/provider.html", {"form": form, "provider": provider})


@require_POST
@owner_only
@transaction.atomic
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    provider = get_object_or_404(Provider, pk=pk)
    ModelChoice.objects.filter(name__regex=f"^{provider.name}:").delete()
    provider.delete()
    return HttpResponseClientRefresh()
