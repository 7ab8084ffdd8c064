"""Anthropic Messages."""

import json

from .received import Message, Received
from .rules import Token, check_messages, check_reasoning_returned, require, sign, words
from .steps import Call, Failure

CALL_PREFIX = "toolu_"
FINISH = {"length": "max_tokens", "window": "model_context_window_exceeded", "filter": "refusal"}
ERRORS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    503: "api_error",
    529: "overloaded_error",
}


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    return "".join(block.get("text", "") for block in _blocks(content))


def _messages(turn):
    message = Message(turn["role"])
    for block in _blocks(turn["content"]):
        match block["type"]:
            case "text":
                message.text += block["text"]
            case "image":
                message.images += 1
            case "thinking":
                message.reasoning += block["thinking"]
            case "tool_use":
                arguments = json.dumps(block["input"], ensure_ascii=False)
                message.calls.append(Call(block["name"], arguments, block["id"]))
            case "tool_result":
                yield Message("tool", _text(block["content"]), call_id=block["tool_use_id"])
    if message != Message("user"):
        yield message


def parse(body, path):
    wire, system = body["messages"], _text(body.get("system", ""))
    messages = [message for turn in wire for message in _messages(turn)]
    schemas = [(t["name"], t["description"], t["input_schema"]) for t in body.get("tools", [])]
    cap = body.get("max_tokens")
    return Received("anthropic", body["model"], body, system, schemas, messages, cap, wire)


def check(request, reasoned):
    check_messages(request, r"[a-zA-Z0-9_-]+")
    check_reasoning_returned(request, reasoned)
    require(request.cap, "max_tokens: Field required")
    require(request.wire[0]["role"] == "user", "The first message must use the user role.")
    require(request.wire[-1]["role"] == "user", "The conversation must end with a user message.")
    if budget := request.body.get("thinking", {}).get("budget_tokens"):
        require(budget >= 1024, "thinking.budget_tokens must be at least 1024.")
        require(budget < request.cap, "`max_tokens` must be greater than `thinking.budget_tokens`.")
        require(request.body.get("temperature", 1) == 1, "`temperature` may only be set to 1.")
    require(request.body.get("temperature", 1) <= 1, "temperature: range: 0..1")
    for turn in request.wire:
        blocks = _blocks(turn["content"])
        results = [block["type"] == "tool_result" for block in blocks]
        require(results == sorted(results, reverse=True), "tool_result blocks must come first.")
        for block in blocks:
            require(block.get("text", "x").strip(), "text content blocks must be non-empty")
            if block["type"] == "thinking":
                signed = block["signature"] == sign(block["thinking"])
                require(signed, "Invalid `signature` in `thinking` block")


def overflow(tokens, cap, window):
    if not window:
        return Failure(400, "prompt is too long")
    if tokens <= window < tokens + cap:
        message = f"input length and `max_tokens` exceed context limit: {tokens} + {cap} > {window}"
        return Failure(400, message)
    return Failure(400, f"prompt is too long: {tokens} tokens > {window} maximum")


def error(failure):
    kind = ERRORS.get(failure.status, "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": failure.message}}


def _start(request, usage):
    report = {"input_tokens": 0, "output_tokens": 0}
    if usage:
        report["input_tokens"] = usage["input"] - usage["cached"]
        report["cache_read_input_tokens"] = usage["cached"]
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.model}
    return {"type": "message_start", "message": message | {"content": [], "usage": report}}


def stream_error(request, failure):
    yield _start(request, None)
    yield error(failure)


def content(request, reply, usage):
    yield _start(request, usage)
    blocks = []
    if reply.reasoning:
        block = {"type": "thinking", "thinking": "", "signature": ""}
        blocks.append((block, "thinking_delta", "thinking", reply.reasoning))
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, "text_delta", "text", reply.text))
    for call in reply.calls:
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        blocks.append((block, "input_json_delta", "partial_json", call.arguments))
    for index, (block, kind, key, text) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for word in words(text):
            yield Token(type="content_block_delta", index=index, delta={"type": kind, key: word})
        if key == "thinking":
            delta = {"type": "signature_delta", "signature": sign(text)}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}


def ending(request, reply, usage):
    reason = FINISH.get(reply.finish, "tool_use" if reply.calls else "end_turn")
    report = {"output_tokens": usage["output"] if usage else 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": report}
    yield {"type": "message_stop"}
