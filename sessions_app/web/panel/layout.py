"""A request laid out for reading: each message as the model gets it, with its size."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from sessions_app.context import tokens
from sessions_app.context.events import Assistant, Checkpoint, Message, ToolResult, User
from sessions_app.context.parts import FileRef, Reasoning, ToolCall
from sessions_app.context.request import Prompt, Request, as_entry
from sessions_app.context.state import State


@dataclass(frozen=True)
class Row:
    label: str
    tokens: int
    text: str
    images: tuple[FileRef, ...] = ()


def rows(request: Request, state: State) -> list[Row]:
    """`request` is derived from `state`, so its messages start as that surface does."""
    sources = [*filter(None, [state.checkpoint]), *state.surface]
    laid_out = []
    for position, entry in enumerate(request.messages):
        source = sources[position] if position < len(sources) else None
        if not isinstance(entry, Prompt):
            laid_out.append(Row(_label(entry), entry.tokens, _text(entry)))
        elif source and as_entry(source) == entry:
            laid_out.append(Row(_label(source), source.tokens, entry.text, entry.images))
        else:  # the instruction that ends a request for a summary
            size = tokens.MESSAGE_OVERHEAD + tokens.count(entry.text)
            laid_out.append(Row(_("From the app"), size, entry.text))
    return laid_out


def _label(message: Message | Checkpoint) -> str:
    match message:
        case User():
            return _("You")
        case Assistant():
            return _("Model")
        case Checkpoint():
            return _("Checkpoint")
        case ToolResult():
            return _("Result of %(tool)s") % {"tool": message.name}
    return _("From the app")


def _text(entry: Assistant | ToolResult) -> str:
    if isinstance(entry, ToolResult):
        return entry.visible
    pieces = []
    for part in entry.parts:
        if isinstance(part, ToolCall):
            pieces.append(f"{part.name} {part.arguments}")
        elif isinstance(part, Reasoning):
            pieces.append(_("[Reasoning] %(text)s") % {"text": part.text})
        else:
            pieces.append(part.text)
    return "\n\n".join(pieces)
