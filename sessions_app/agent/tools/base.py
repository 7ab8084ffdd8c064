"""What a tool is, and how its arguments are read."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from sessions_app.context.codec import scrub
from sessions_app.context.errors import Refused
from sessions_app.context.events import Event
from sessions_app.context.parts import ToolSpec
from sessions_app.context.state import State
from sessions_app.models import Session
from sessions_app.store.files import Upload


@dataclass(frozen=True)
class Use:
    """What a tool may look at. It writes nothing to the log itself; see Outcome."""

    session: Session
    state: State
    room: int  # tokens for its result; a longer one is stored whole and excerpted


@dataclass(frozen=True)
class Outcome:
    text: str
    effects: tuple[Event | Upload, ...] = ()  # stored in one transaction with the result
    failed: bool = False
    diff: str = ""


@dataclass(frozen=True)
class Tool:
    """`run` gets a Use and its `arguments`, and raises Refused to say how to mend a call.

    A plain function runs on a thread, in the order of the calls. Coroutines run side by side.
    """

    spec: ToolSpec
    arguments: type[msgspec.Struct] | None  # None passes the JSON object on as it came
    run: Callable[[Use, Any], Outcome] | Callable[[Use, Any], Awaitable[Outcome]]
    needs_approval: Callable[[Session], bool] = lambda session: False

    def parse(self, text: str) -> Any:
        try:
            # Through JSON and back, because an escape can spell a lone surrogate.
            given = json.loads(
                scrub(json.dumps(json.loads(text.strip() or "{}"), ensure_ascii=False))
            )
        except (ValueError, RecursionError) as error:
            raise Refused(f"The arguments are not valid JSON ({error}). Send them again.") from None
        if not isinstance(given, dict):
            raise Refused("The arguments must be one JSON object. Send them again.")
        if self.arguments is None:
            return given
        present = {name: value for name, value in given.items() if value not in (None, "")}
        try:
            return msgspec.convert(present, self.arguments, strict=False)
        except msgspec.ValidationError as error:
            schema = msgspec.json.encode(self.spec.parameters["properties"]).decode()
            raise Refused(f"{error}. {self.spec.name} takes: {schema}") from None


def spec(name: str, description: str, /, *required: str, **properties: dict[str, Any]) -> ToolSpec:
    """Schemas are written by hand, since every token of one is paid in every request."""
    parameters: dict[str, Any] = {"type": "object", "properties": properties}
    if required:
        parameters["required"] = list(required)
    return ToolSpec(name=name, description=description, parameters=parameters)


STRING = {"type": "string"}
INTEGER = {"type": "integer"}


def one_of(*values: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}
