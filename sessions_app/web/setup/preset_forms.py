"""A form field for each preset option, made from the option's own type and help."""

from contextlib import suppress
from typing import Any

import msgspec
from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from msgspec import inspect

from sessions_app.context.options import HELP, BadOption, Options, with_changes
from sessions_app.web.form_base import Form, LongText, WindowField

LABELS = {
    "system_prompt": _("System prompt"),
    "tools": _("Tools"),
    "notes_enabled": _("Notes"),
    "history_enabled": _("History search"),
    "pressure": _("Under pressure"),
    "reset_mode": _("Reset mode"),
    "scope": _("Scope"),
    "usable_ratio": _("Usable share"),
    "threshold_ratio": _("Checkpoint share"),
    "token_limit": _("Token limit"),
    "fallback_buffer": _("Grace"),
    "notice_levels": _("Notice levels"),
    "reminder_ratio": _("Reminder share"),
    "retain_ratio": _("Tail share"),
    "retain_tokens": _("Tail tokens"),
    "handoff_max_chars": _("Longest handoff"),
    "auto_recall_tokens": _("Automatic recall"),
}
# Each group runs from the option that it names up to the next group's.
GROUPS = {
    "system_prompt": _("What the model is given"),
    "pressure": _("When the window fills"),
    "retain_ratio": _("What crosses to the next window"),
}
TYPES = {field.name: field.type for field in inspect.type_info(Options).fields}  # type: ignore[attr-defined]


class NumbersField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(str, value)) if isinstance(value, tuple) else value

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        with suppress(ValueError):
            return [float(number) for number in text.replace(",", " ").split()]
        return text  # for the option's own check to refuse


def _field(kind: inspect.Type, **common: Any) -> forms.Field:
    match kind:
        case inspect.Metadata():
            return _field(kind.type, **common)
        case inspect.StrType():
            return LongText(rows=4, strip=False, **common)
        case inspect.BoolType():
            return forms.BooleanField(**common)
        case inspect.LiteralType():
            return forms.ChoiceField(choices=[(v, v) for v in kind.values], **common)
        case inspect.VarTupleType(item_type=inspect.LiteralType(values=values)):
            choices, widget = [(v, v) for v in values], forms.CheckboxSelectMultiple
            return forms.MultipleChoiceField(choices=choices, widget=widget, **common)
        case inspect.VarTupleType():
            return NumbersField(**common)
        case inspect.FloatType():
            return forms.FloatField(**common)
    return forms.IntegerField(**common)


class PresetForm(Form):
    label = forms.CharField(label=_("Name"), max_length=80)
    size = WindowField(label=_("For a window of"), initial=128_000)

    def __init__(self, data: Any = None, label: str = "", options: Options | None = None) -> None:
        self.options = options or Options()
        super().__init__(data, initial={"label": label, **msgspec.structs.asdict(self.options)})
        for name, option in HELP.items():
            field = _field(TYPES[name], label=LABELS[name], required=False)
            field.help_text = gettext(option.meaning)
            if isinstance(field, forms.IntegerField | NumbersField):
                field.help_text += f" ({gettext(option.allowed)})"
            self.fields[name] = field

    def clean(self) -> None:
        for name in HELP.keys() & self.cleaned_data.keys():
            try:
                self.options = with_changes(self.options, {name: self.cleaned_data[name]})
            except BadOption:
                allowed = gettext(HELP[name].allowed)
                self.add_error(name, _("Allowed: %(allowed)s.") % {"allowed": allowed})

    @property
    def changes(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self.options)

    @property
    def groups(self) -> list[tuple[Any, list[forms.BoundField]]]:
        groups: list[tuple[Any, list[forms.BoundField]]] = []
        for name in LABELS:
            if name in GROUPS:
                groups.append((GROUPS[name], []))
            groups[-1][1].append(self[name])
        return groups
