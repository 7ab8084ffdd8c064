"""Replies and tool results as OpenAI's Responses API has them, in Codex and Open WebUI."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sessions_app.context.events import Assistant, ToolResult
from sessions_app.context.parts import Part, Reasoning, Text
from sessions_app.transfer.conversation import Said, Tally

from .blocks import call, output_of, string, text_of


def from_item(item: Any, at: datetime, left_out: Tally, model: str = "") -> Iterator[Said]:
    def piece(part: Part) -> Assistant:
        return Assistant(parts=(part,), at=at, model=model)

    def result(call_id: Any, output: Any) -> ToolResult:
        return ToolResult(call_id=string(call_id), name="", text=output_of(output, left_out), at=at)

    match item:
        case {"type": "message"}:
            yield piece(Text(text=text_of(item.get("content"), left_out)))
        case {"type": "reasoning"}:
            if text := text_of(item.get("content") or item.get("summary"), left_out):
                yield piece(Reasoning(text=text))
            elif item.get("encrypted_content"):
                left_out["pieces of encrypted reasoning"] += 1
        case {"type": "function_call" | "custom_tool_call"}:
            arguments = item.get("arguments", item.get("input"))
            yield piece(call(item.get("call_id"), item.get("name"), arguments))
        case {"type": "local_shell_call"}:
            yield piece(call(item.get("call_id"), "shell", item.get("action")))
        case {"type": "function_call_output" | "custom_tool_call_output"}:
            yield result(item.get("call_id"), item.get("output"))
        case {"type": "open_webui:code_interpreter"}:
            yield piece(call(None, "code_interpreter", {"code": item.get("code")}))
            yield result(None, item.get("output"))
        case {"type": "web_search_call"}:
            left_out["web searches"] += 1
        case _:
            left_out["records of other kinds"] += 1
