"""What a preset can set, with each option's range and meaning."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from .errors import Refused
from .parts import Value

SYSTEM_PROMPT = "You are a capable, careful assistant. Answer in the user's language."


def _option(meaning: str, allowed: str) -> Meta:
    return Meta(description=meaning, extra={"allowed": allowed})


class Options(Value, frozen=True, kw_only=True):
    system_prompt: Annotated[
        str,
        Meta(max_length=100_000),
        _option("Opens every request.", "text of up to 100,000 characters"),
    ] = SYSTEM_PROMPT
    tools: Annotated[
        tuple[Literal["context", "plan", "files", "mcp"], ...],
        _option(
            "The groups of tools on offer. The context group brings guidance and notices with it.",
            "a list out of context, plan, files and mcp",
        ),
    ] = ("context", "plan", "files", "mcp")
    pressure: Annotated[
        Literal["rollover", "summary"],
        _option("What a full window, an overflow and /compact lead to.", "rollover or summary"),
    ] = "rollover"
    reset_mode: Annotated[
        Literal["checkpoint", "handoff-summarize"],
        _option(
            "With handoff-summarize, a rollover that has no handoff first spends one model call "
            "on a note named recap.",
            "checkpoint or handoff-summarize",
        ),
    ] = "checkpoint"
    scope: Annotated[
        Literal["total", "body_after_prefix"],
        _option(
            "What counts towards the limit: the whole request, or its growth since the window "
            "opened.",
            "total or body_after_prefix",
        ),
    ] = "total"
    usable_ratio: Annotated[
        float,
        Meta(ge=0.5, le=1),
        _option("The share of the window that a request may ever fill.", "0.5 to 1"),
    ] = 0.95
    threshold_ratio: Annotated[
        float,
        Meta(ge=0.1, le=0.9),
        _option("The share of the window at which a checkpoint is due.", "0.1 to 0.9"),
    ] = 0.9
    token_limit: Annotated[
        Annotated[int, Meta(ge=1, le=100_000_000)] | None,
        _option("A lower limit, in tokens.", "1 to 100,000,000, or none"),
    ] = None
    fallback_buffer: Annotated[
        int,
        Meta(ge=0, le=1_000_000),
        _option("Tokens of grace past the limit, after a last-chance notice.", "0 to 1,000,000"),
    ] = 0
    notice_levels: Annotated[
        tuple[Annotated[float, Meta(gt=0, lt=0.9)], ...],
        Meta(max_length=10),
        _option(
            "How full the window is when the model is told what is left.",
            "a list of up to 10 numbers above 0 and below 0.9",
        ),
    ] = (0.25, 0.5)
    reminder_ratio: Annotated[
        float,
        Meta(gt=0, lt=0.9),
        _option(
            "How full the window is when the model is told to save notes and roll over.",
            "above 0 and below 0.9",
        ),
    ] = 0.75
    retain_ratio: Annotated[
        float,
        Meta(ge=0, le=0.4),
        _option("The share of the window that the verbatim tail may take.", "0 to 0.4"),
    ] = 0.1
    retain_tokens: Annotated[
        Annotated[int, Meta(ge=0, le=10_000_000)] | None,
        _option("The tail's size in tokens, in place of its share.", "0 to 10,000,000, or none"),
    ] = None
    handoff_max_chars: Annotated[
        int,
        Meta(ge=1, le=200_000),
        _option("The longest handoff. A small window allows less.", "1 to 200,000"),
    ] = 20_000
    notes_enabled: Annotated[bool, _option("Offer the notes tool.", "true or false")] = True
    history_enabled: Annotated[bool, _option("Offer the history tool.", "true or false")] = True
    auto_recall_tokens: Annotated[
        int,
        Meta(ge=0, le=100_000),
        _option(
            "Room for quotations from earlier windows that match each new message, up to 8% of "
            "the window. 0 turns recall off.",
            "0 to 100,000",
        ),
    ] = 1_000


class OptionHelp(Value, frozen=True):
    name: str
    meaning: str
    allowed: str


HELP = {
    name: OptionHelp(
        name, hint.__metadata__[-1].description, hint.__metadata__[-1].extra["allowed"]
    )
    for name, hint in Options.__annotations__.items()
}


class BadOption(Refused):
    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


def with_changes(options: Options, changes: Mapping[str, Any]) -> Options:
    """Apply `changes`, or refuse the first bad one by name and range."""
    for name, value in changes.items():
        if name not in HELP:
            raise BadOption(name, f"There is no option {name!r}. Choose from {', '.join(HELP)}.")
        try:
            options = msgspec.convert(msgspec.structs.asdict(options) | {name: value}, Options)
        except (msgspec.ValidationError, UnicodeError):
            raise BadOption(name, f"{name} must be {HELP[name].allowed}.") from None
    return options
