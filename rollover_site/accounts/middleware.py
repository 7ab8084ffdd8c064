"""Every view needs a sign-in, unless it says otherwise."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from .signing_in import follow_link


class SignInRequiredMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        return follow_link(request) if request.path == "/" and "token" in request.GET else None

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *arguments: Any
    ) -> HttpResponse | None:
        # Asked first: looking up the user would hold a database connection while a call waits.
        if not getattr(view, "login_required", True):
            return None
        if not request.user.is_authenticated:
            return _ask_to_sign_in(request)
        if getattr(view, "owner_only", False) and not request.user.is_superuser:
            return render(request, "accounts/owner_only.html", status=403)
        return None


def _ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    if htmx := HtmxDetails(request):
        # htmx would follow a redirect, and swap the sign-in page into a fragment.
        url = redirect_to_login(htmx.current_url_abs_path or "/").url
        return HttpResponseClientRedirect(url, status=401)
    return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")
