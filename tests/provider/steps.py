"""What the provider can be told to answer."""

import json
import threading
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str
    id: str | None = None

    @property
    def args(self):
        return json.loads(self.arguments)


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[Call, ...] = ()
    reasoning: str = ""
    finish: str = "stop"
    usage: str | dict | None = None
    rate: float | None = None
    hold: threading.Event | None = None
    fault: str = ""


@dataclass(frozen=True)
class Failure:
    status: int
    message: str
    headers: dict = field(default_factory=dict)
    code: str | None = None
    in_stream: bool = False
    body: dict | str | bytes | None = None  # sent as it is, in place of the protocol's own form


@dataclass(frozen=True)
class Overflow:
    window: int | None
    in_stream: bool


def say(text="", **options):
    return Reply(text, **options)


def call(tool, /, **arguments):
    return raw_call(tool, json.dumps(arguments, ensure_ascii=False))


def raw_call(tool, arguments, id=None):
    return Reply(calls=(Call(tool, arguments, id),))


def calls(*steps, **options):
    return Reply(calls=tuple(each for step in steps for each in step.calls), **options)


def fail(status, message="The scripted provider failed.", **options):
    return Failure(status, message, **options)


def overflow(window=None, in_stream=False):
    """Refuse the size. The error names `window`, else the provider's, else no size at all."""
    return Overflow(window, in_stream)


def no_tools():
    return fail(400, "registry.ollama.ai/library/scripted:latest does not support tools")


def _faulty(step, fault):
    return replace(say(step) if isinstance(step, str) else step, fault=fault)


def cut(step=""):
    return _faulty(step, "cut")


def unfinished(step=""):
    return _faulty(step, "unfinished")


def stall(step=""):
    return _faulty(step, "stall")
