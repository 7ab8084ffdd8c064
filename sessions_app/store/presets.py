"""The presets that a user can choose from: the built-in ones, and their own copies."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from sessions_app.context.errors import Conflict, Refused
from sessions_app.context.options import Options, with_changes
from sessions_app.context.presets import BUILT_IN, Preset
from sessions_app.models import CustomPreset


def _from_row(row: CustomPreset) -> Preset:
    options = msgspec.json.decode(row.options, type=Options)
    return Preset(id=row.slug, label=row.label, description="", options=options)


def available(user: User | int) -> list[Preset]:
    return [*BUILT_IN.values(), *map(_from_row, CustomPreset.objects.filter(owner=user))]


def get(user: User | int, preset_id: str) -> Preset:
    if preset_id in BUILT_IN:
        return BUILT_IN[preset_id]
    presets = {preset.id: preset for preset in available(user)}
    if preset_id not in presets:
        raise Refused(
            _("There is no preset “%(id)s”. Choose from %(ids)s.")
            % {"id": preset_id[:80], "ids": ", ".join(presets)}
        )
    return presets[preset_id]


def copy(
    user: User, preset_id: str, copy_of: str, changes: Mapping[str, Any], label: str = ""
) -> Preset:
    if not re.fullmatch(r"[-\w]{1,64}", preset_id, re.ASCII):
        raise Refused(_("A preset's id is 1 to 64 letters, digits, hyphens or underscores."))
    if len(label) > 80 or not label.isprintable():
        raise Refused(_("A preset's label is one line of up to 80 characters."))
    options = with_changes(get(user, copy_of).options, changes)
    taken = Conflict(
        _("There is a preset “%(id)s” already. Choose another id.") % {"id": preset_id}
    )
    if preset_id in BUILT_IN:
        raise taken
    try:
        with transaction.atomic():
            row = CustomPreset.objects.create(
                owner=user, slug=preset_id, label=label or preset_id, options=_encode(options)
            )
    except IntegrityError:
        raise taken from None
    return _from_row(row)


def update(row: CustomPreset, changes: Mapping[str, Any], label: str = "") -> Preset:
    row.options = _encode(with_changes(_from_row(row).options, changes))
    row.label = label or row.label
    row.save()
    return _from_row(row)


def _encode(options: Options) -> str:
    return msgspec.json.encode(options).decode()
