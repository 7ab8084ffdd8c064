"""The account page, and what can be done on it."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from . import people
from .access import owner_only
from .forms import ApiTokenForm, InvitationForm, password_form
from .models import INVITATION_DAYS, ApiToken, Invitation

# These answer a POST with the page, whose address the browser may then load again.
form_view = require_http_methods(["GET", "HEAD", "POST"])


class SignedIn(HttpRequest):
    user: User


@never_cache
def _page(request: SignedIn, **shown: Any) -> HttpResponse:
    context = {
        "password_form": password_form(request.user),
        "token_form": ApiTokenForm(),
        "tokens": request.user.api_tokens.all(),
    }
    if request.user.is_superuser:
        context |= {
            "invitation_form": InvitationForm(),
            "invitations": Invitation.objects.open(),
            "invitation_days": INVITATION_DAYS,
            "members": User.objects.filter(is_superuser=False).order_by("username"),
        }
    return render(request, "accounts/account.html", context | shown)


@require_safe
def account(request: SignedIn) -> HttpResponse:
    return _page(request)


@form_view
def set_password(request: SignedIn) -> HttpResponse:
    form = password_form(request.user, request.POST or None)
    if not form.is_valid():
        return _page(request, password_form=form)
    update_session_auth_hash(request, form.save())
    messages.success(request, _("The password is saved, and your other browsers are signed out."))
    return redirect("account")


@form_view
def create_token(request: SignedIn) -> HttpResponse:
    form = ApiTokenForm(request.POST or None, instance=ApiToken(user=request.user))
    if not form.is_valid():
        return _page(request, token_form=form)
    # Shown in this answer, since carrying it across a redirect would mean storing it.
    return _page(request, new_token=form.instance.issue())


@require_POST
def revoke_token(request: SignedIn, pk: int) -> HttpResponse:
    get_object_or_404(request.user.api_tokens, pk=pk).delete()
    messages.success(request, _("The token is revoked."))
    return redirect("account")


@owner_only
@form_view
def invite(request: SignedIn) -> HttpResponse:
    form = InvitationForm(request.POST or None)
    if not form.is_valid():
        return _page(request, invitation_form=form)
    path = reverse("join", args=[form.instance.issue()])
    link = request.build_absolute_uri(settings.PUBLIC_URL + path)
    local = urlsplit(link).hostname in ("127.0.0.1", "::1", "localhost")
    return _page(request, new_link=link, link_is_local=local)


@owner_only
@require_POST
def cancel_invitation(request: SignedIn, pk: int) -> HttpResponse:
    get_object_or_404(Invitation, pk=pk).delete()
    messages.success(request, _("The invitation is cancelled."))
    return redirect("account")


@owner_only
@form_view
def remove_member(request: SignedIn, pk: int) -> HttpResponse:
    member = get_object_or_404(User, pk=pk, is_superuser=False)
    if request.method != "POST":
        return render(request, "accounts/remove.html", {"member": member})
    people.remove(member)
    messages.success(request, _("%(name)s has been removed.") % {"name": member.username})
    return redirect("account")
