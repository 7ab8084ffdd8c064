"""Listing and copying presets."""

from typing import Any

import msgspec
from ninja import Router, Status

from sessions_app.store import presets

from .access import Call
from .schemas import PresetIn, PresetOut

router = Router(tags=["presets"])


@router.get("/presets", response=list[PresetOut])
def list_presets(request: Call) -> Any:
    return msgspec.to_builtins(presets.available(request.auth))


@router.post("/presets", response={201: PresetOut})
def copy_preset(request: Call, body: PresetIn) -> Status[Any]:
    preset = presets.copy(request.auth, body.id, body.copy_of, body.options, body.label)
    return Status(201, msgspec.to_builtins(preset))
