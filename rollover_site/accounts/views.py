"""The account page, and what can be done on it."""

from typing import Any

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


@require_POST
def set_password(request: SignedIn) -> HttpResponse:
    form = password_form(request.user, request.POST)
    if not form.is_valid():
        return _page(request, password_form=form)
    update_session_auth_hash(request, form.save())
    messages.success(request, _("The password is saved, and your other browsers are signed out."))
    return redirect("account")


@require_POST
def create_token(request: SignedIn) -> HttpResponse:
    form = ApiTokenForm(request.POST, instance=ApiToken(user=request.user))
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
@require_POST
def invite(request: SignedIn) -> HttpResponse:
    form = InvitationForm(request.POST)
    if not form.is_valid():
        return _page(request, invitation_form=form)
    path = reverse("join", args=[form.instance.issue()])
    return _page(request, new_link=request.build_absolute_uri(settings.PUBLIC_URL + path))


@owner_only
@require_POST
def cancel_invitation(request: SignedIn, pk: int) -> HttpResponse:
    get_object_or_404(Invitation, pk=pk).delete()
    messages.success(request, _("The invitation is cancelled."))
    return redirect("account")


@owner_only
@require_http_methods(["GET", "HEAD", "POST"])
def remove_member(request: SignedIn, pk: int) -> HttpResponse:
    member = get_object_or_404(User, pk=pk, is_superuser=False)
    if request.method != "POST":
        return render(request, "accounts/remove.html", {"member": member})
    people.remove(member)
    messages.success(request, _("%(name)s has been removed.") % {"name": member.username})
    return redirect("account")
