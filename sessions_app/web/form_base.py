"""What the forms of the settings pages and the panels have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from sessions_app.context.errors import Refused
from sessions_app.llm.errors import ProviderError
from sessions_app.models import MAX_WINDOW, MIN_WINDOW


class Form(forms.Form):
    starts_in = ""  # the field that has the focus when the form opens

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Several forms share a page, so each has ids of its own.
        kwargs.setdefault("auto_id", f"{type(self).__name__}-%s")
        kwargs.setdefault("label_suffix", "")
        super().__init__(*args, **kwargs)
        if self.starts_in and not self.is_bound:
            self.fields[self.starts_in].widget.attrs["autofocus"] = True

    def add_error(self, field: str | None, error: Any) -> None:
        """Focus the first error, which scrolls to it and has it read aloud."""
        super().add_error(field, error)
        first = next((name for name in self.fields if name in self.errors), None)
        for name, each in self.fields.items():
            each.widget.attrs["autofocus"] = name == first

    @contextmanager
    def refusals_beside(self, field: str | None) -> Iterator[None]:
        try:
            yield
        except (Refused, ProviderError) as refusal:
            self.add_error(field, str(refusal))


class LongText(forms.CharField):
    """Has no `maxlength`, with which a browser would cut a paste silently."""

    def __init__(self, *, rows: int, **kwargs: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows}), **kwargs)

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return {}

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class WindowField(forms.IntegerField):
    """A number of tokens, which may be written as the pages show it: 32,768."""

    widget = forms.TextInput({"inputmode": "numeric", "autocomplete": "off"})

    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("label", _("Window, in tokens"))
        super().__init__(min_value=MIN_WINDOW, max_value=MAX_WINDOW, required=False, **kwargs)

    def to_python(self, value: Any) -> int | None:
        return super().to_python(str(value or "").replace(",", "").strip())
