"""A session to look around in, whose next message opens its second window."""

import json
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from itertools import count
from typing import Any

import msgspec
from django.contrib.auth.models import User as Account
from django.db import transaction
from django.utils.translation import gettext as _
from msgspec.structs import replace

from sessions_app.context import tokens
from sessions_app.context.budget import budget_for
from sessions_app.context.events import Assistant, Event, NoteWrite, Plan, ToolResult, User
from sessions_app.context.parts import Text, ToolCall
from sessions_app.context.presets import BUILT_IN, HEADLESS_DEFAULT
from sessions_app.context.state import State
from sessions_app.models import MIN_WINDOW, Session
from sessions_app.store.log import editing

from . import routing, setups

# The schemas of MCP servers could fill so small a window on their own.
OPTIONS = replace(BUILT_IN[HEADLESS_DEFAULT].options, tools=("context", "plan", "files"))


def create(owner: Account) -> Session:
    title, model = _("Rescuing twenty years of photos"), routing.default_model()
    session = Session(owner=owner, title=title, model=model, example=True)
    conversation = list(_conversation())
    setup = setups.setup_for(session, State(), options=OPTIONS)
    used = sum(map(tokens.estimate, [setup, *conversation]))
    # The smallest window that is not yet due, so that any message at all tips it over.
    session.context_window = next(
        size
        for size in count(MIN_WINDOW)
        if budget_for(replace(setup, context_window=size)).rollover_point() > used
    )
    setup = setups.setup_for(session, State(), options=OPTIONS)
    with transaction.atomic():
        session.save()
        with editing(session.pk) as log:
            setups.adopt(log, setup)
            for event in conversation:
                log.append(event)
    return log.session


def _conversation() -> Iterator[Event]:
    script = tomllib.loads((files(__package__) / "example.toml").read_text("utf-8"))
    for turn in script["turn"]:
        yield User(text=turn["user"].strip())
        if plan := turn.get("plan"):
            yield from _call("todo_write", plan, msgspec.convert(plan, Plan), "Plan saved.")
        if note := turn.get("note"):
            yield from _call("notes", {"action": "write", **note}, NoteWrite(**note), "Saved.")
        yield Assistant(parts=(Text(text=turn["reply"].strip()),))


def _call(tool: str, arguments: dict[str, Any], effect: Event, result: str) -> list[Event]:
    call = ToolCall(id=f"example_{tool}", name=tool, arguments=json.dumps(arguments))
    return [Assistant(parts=(call,)), effect, ToolResult(call_id=call.id, name=tool, text=result)]
