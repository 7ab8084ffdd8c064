from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.utils.translation import gettext_lazy as _

from . import attempts
from .models import ApiToken, Invitation, LinkOwner


class SignInForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors or not self.request:
            return self.cleaned_data
        with attempts.counted(self.request, self.cleaned_data["username"]):
            return super().clean()


def password_form(user: User, data: Any = None) -> "SetPasswordForm[User]":
    """The link stands in for the old password, which the owner may never have had."""
    form = (SetPasswordForm if isinstance(user, LinkOwner) else PasswordChangeForm)(user, data)
    for field in form.fields.values():
        field.widget.attrs.pop("autofocus", None)
    return form


class ApiTokenForm(forms.ModelForm):  # type: ignore[type-arg]
    prefix = "token"

    class Meta:
        model = ApiToken
        fields = ["name"]
        labels = {"name": _("What it is for")}


class InvitationForm(forms.ModelForm):  # type: ignore[type-arg]
    prefix = "invitation"

    class Meta:
        model = Invitation
        fields = ["name"]
        labels = {"name": _("Who it is for")}
