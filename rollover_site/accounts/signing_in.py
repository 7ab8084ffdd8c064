"""The ways in: the owner's link, a password, and an invitation."""

from typing import Any

from django.contrib.auth import authenticate, login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.core.exceptions import NON_FIELD_ERRORS
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from .forms import SignInForm
from .models import INVITATION_DAYS, Invitation, digest_of


def follow_link(request: HttpRequest) -> HttpResponse:
    if user := authenticate(request, token=request.GET["token"].strip()):
        login(request, user)
        return redirect("/")
    return render(request, "registration/wrong_link.html", status=403)


class SignInView(LoginView):
    form_class = SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        anyone_has_a_password = User.objects.exclude(password__startswith="!").exists()
        return super().get_context_data(anyone_has_a_password=anyone_has_a_password, **kwargs)

    def form_invalid(self, form: Any) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error(NON_FIELD_ERRORS, "limited"):
            response.status_code = 429
        return response


@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = Invitation.objects.open().filter(digest=digest_of(secret))
    if invitation.exists():
        form: UserCreationForm[User] = UserCreationForm(request.POST or None)
        if not form.is_valid():
            return render(request, "registration/join.html", {"form": form})
        user = form.save(commit=False)  # Hashing is slow, so it is done outside the transaction.
        with transaction.atomic():
            claimed, _ = invitation.delete()
            if claimed:
                user.save()
                login(request, user, "django.contrib.auth.backends.ModelBackend")
                return redirect("/")
    return render(request, "registration/spent.html", {"days": INVITATION_DAYS}, status=404)
