"""Content blocks, as OpenAI's and Anthropic's APIs have them and most apps store them."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sessions_app.context.events import Assistant, ToolResult, User
from sessions_app.context.parts import Part, Reasoning, Text, ToolCall
from sessions_app.transfer.conversation import Said, Tally


def listed(content: Any) -> list[Any]:
    if content is None:
        return []
    return content if isinstance(content, list) else [content]


def string(value: Any) -> str:
    """A field that should be text, and may be missing or structured."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))


def text_of(content: Any, left_out: Tally) -> str:
    return paragraphs(*(_block_text(block, left_out) for block in listed(content)))


def _block_text(block: Any, left_out: Tally) -> str:
    match block:
        case {"text": str(text)} | {"refusal": str(text)}:
            return text
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return attachment(string(block.get("title")), text, left_out)
        case {"type": str(kind)} | {"content_type": str(kind)}:
            if "image" in kind:
                left_out["images"] += 1
                return "[image not imported]"
            if "audio" in kind or "video" in kind:
                left_out["recordings"] += 1
                return "[recording not imported]"
            if "file" in kind or kind == "document":
                return attachment(string(block.get("filename")), None, left_out)
            left_out["blocks of other kinds"] += 1
            return ""
        case _:
            return string(block)


def attachment(name: str | None, text: str | None, left_out: Tally) -> str:
    """An attached file's text, if the export has it, or else a line that says it was there."""
    label = f"attachment {name}" if name else "attachment"
    if text:
        return f"[{label}]\n{text}"
    left_out["attachments with no text in the export"] += 1
    return f"[{label} not imported]"


def call(call_id: Any, name: Any, arguments: Any) -> ToolCall:
    return ToolCall(id=string(call_id), name=string(name), arguments=string(arguments))


def from_user(content: Any, at: datetime, left_out: Tally, name: str = "") -> Iterator[Said]:
    """Anthropic's tool results travel in user messages."""
    results = [block for block in listed(content) if is_result(block)]
    rest = [block for block in listed(content) if not is_result(block)]
    yield from (_result(block, at, left_out) for block in results)
    if rest or not results:
        yield User(text=text_of(rest, left_out), at=at, name=name)


def from_assistant(content: Any, at: datetime, left_out: Tally, model: str = "") -> Iterator[Said]:
    """One piece for each block, to be joined."""
    for block in listed(content):
        if is_result(block):
            yield _result(block, at, left_out)
        else:
            yield Assistant(parts=(part_of(block, left_out),), at=at, model=model)


def part_of(block: Any, left_out: Tally) -> Part:
    match block:
        case {"type": "thinking", "thinking": str(text)}:
            return Reasoning(text=text)
        case {"type": "redacted_thinking"}:
            left_out["pieces of encrypted reasoning"] += 1
            return Reasoning(text="")
        case {"type": "tool_use" | "server_tool_use" | "mcp_tool_use"}:
            return call(block.get("id"), block.get("name"), block.get("input"))
        case _:
            return Text(text=_block_text(block, left_out))


def is_result(block: Any) -> bool:
    return isinstance(block, dict) and string(block.get("type")).endswith("tool_result")


def _result(block: dict[str, Any], at: datetime, left_out: Tally) -> ToolResult:
    return ToolResult(
        call_id=string(block.get("tool_use_id")),
        name=string(block.get("name")),
        text=output_of(block.get("content"), left_out),
        failed=bool(block.get("is_error")),
        at=at,
    )


def output_of(content: Any, left_out: Tally) -> str:
    """A tool's output. It may be data of any shape, which is kept as JSON."""
    return paragraphs(
        *(
            _block_text(block, left_out) if _is_content(block) else string(block)
            for block in listed(content)
        )
    )


def _is_content(block: Any) -> bool:
    match block:
        case {"type": "text" | "input_text" | "output_text" | "knowledge", "text": str()}:
            return True
        case {"type": "image" | "image_url" | "input_image" | "audio" | "document" | "input_file"}:
            return True
        case _:
            return False
