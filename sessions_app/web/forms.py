"""Reading what the chat page sends."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import QueryDict
from django.utils.translation import gettext as _

from sessions_app.context.errors import Refused
from sessions_app.models import WINDOW_RANGE

MAX_SEQ = 2**31 - 1


class StartForm(forms.Form):
    """What can be chosen before the first message."""

    preset = forms.CharField(max_length=64, required=False)
    model = forms.CharField(max_length=300, required=False)
    context_window = forms.IntegerField(required=False, validators=WINDOW_RANGE)


class SocketForm(forms.Form):
    after = forms.IntegerField(min_value=0, max_value=MAX_SEQ)
    language = forms.ChoiceField(choices=settings.LANGUAGES)


def choices_in(data: QueryDict) -> dict[str, Any]:
    form = StartForm(data)
    for name, errors in form.errors.items():
        raise Refused(f"{name}: {errors[0]}")
    return {name: value for name, value in form.cleaned_data.items() if name in data}


def number_in(data: QueryDict, name: str) -> int | None:
    try:
        field = forms.IntegerField(required=False, min_value=0, max_value=MAX_SEQ)
        number: int | None = field.clean(data.get(name))
    except forms.ValidationError:
        raise Refused(_("“%(name)s” must be a whole number.") % {"name": name}) from None
    return number


def text_in(data: QueryDict) -> str:
    """Forms send every line break as CRLF, whatever was typed."""
    return data.get("text", "").replace("\r\n", "\n")
