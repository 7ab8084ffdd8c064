"""Downloading a built-in model, and putting it on offer."""

from dataclasses import dataclass

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from rollover_site.accounts.access import owner_only
from sessions_app.agent import routing
from sessions_app.llm.local import catalogue, install
from sessions_app.web.access import refusing

from .offers import put_on_offer


@dataclass(frozen=True)
class Offer:
    number: int
    model: catalogue.Model
    progress: install.Progress
    in_use: bool

    @property
    def size(self) -> str:
        return _decimal_size(self.model.download_bytes)

    @property
    def status(self) -> str:
        if self.progress.stage == "converting":
            return _("Converting, which is done only once…")
        return _("Downloading: %(done)s of %(total)s") % {
            "done": _decimal_size(self.progress.done_bytes),
            "total": _decimal_size(self.progress.total_bytes or self.model.download_bytes),
        }


def _decimal_size(size: int) -> str:
    """As the hub counts. Django's filter divides by 1,024, which would promise less."""
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def offers() -> list[Offer]:
    offered = routing.offered_models()
    return [
        Offer(number, model, install.progress(model.name), f"local:{model.name}" in offered)
        for number, model in enumerate(catalogue.MODELS)
    ]


def _name(number: int) -> str:
    if number >= len(catalogue.MODELS):
        raise Http404
    return catalogue.MODELS[number].name


@owner_only
@refusing
def built_in(request: HttpRequest, number: int) -> HttpResponse:
    """POST starts the download, and GET says how far it has come."""
    name = _name(number)
    if request.method == "POST":
        install.start(name)
    return render(request, "setup/built_in_state.html", {"offer": offers()[number]})


@require_POST
@owner_only
def use(request: HttpRequest, number: int) -> HttpResponse:
    put_on_offer(f"local:{_name(number)}")
    return HttpResponseClientRefresh()
