"""OpenAI Chat Completions, with the reasoning field that compatible servers add."""

from .received import Message, Received
from .rules import Token, check_messages, check_reasoning_returned, require, words
from .steps import Call, Failure

CALL_PREFIX = "call_"
FINISH = {"length": "length", "window": "model_length", "filter": "content_filter"}


def _message(item):
    content = item.get("content") or []
    parts = [{"text": content}] if isinstance(content, str) else content
    details = [detail["text"] for detail in item.get("reasoning_details", [])]
    return Message(
        item["role"],
        "".join(part.get("text", "") for part in parts),
        [
            Call(call["function"]["name"], call["function"]["arguments"], call["id"])
            for call in item.get("tool_calls", [])
        ],
        item.get("tool_call_id"),
        item.get("reasoning_content") or item.get("reasoning") or "".join(details),
        sum("image_url" in part for part in parts),
    )


def parse(body, path):
    messages = [_message(item) for item in body["messages"]]
    system = messages.pop(0).text if messages[0].role in ("system", "developer") else ""
    functions = [tool["function"] for tool in body.get("tools", [])]
    schemas = [(f["name"], f["description"], f["parameters"]) for f in functions]
    cap = body.get("max_completion_tokens", body.get("max_tokens"))
    return Received("chat", body["model"], body, system, schemas, messages, cap, body["messages"])


def check(request, reasoned):
    roles = {message.role for message in request.messages}
    require(roles <= {"user", "assistant", "tool"}, "System message must be at the beginning.")
    check_messages(request, r".{1,40}")
    if "deepseek" in request.model:
        check_reasoning_returned(request, reasoned)


def overflow(tokens, cap, window):
    message = "Please reduce the length of the messages."
    if window:
        message = (
            f"This model's maximum context length is {window} tokens. However, you requested "
            f"{tokens + cap} tokens ({tokens} in the messages, {cap} in the completion). {message}"
        )
    return Failure(400, message, code="context_length_exceeded")


def code(failure):
    return failure.code or ("rate_limit_exceeded" if failure.status == 429 else None)


def error(failure):
    kind = "server_error" if failure.status >= 500 else "invalid_request_error"
    return {"error": {"message": failure.message, "type": kind, "code": code(failure)}}


def stream_error(request, failure):
    yield _chunk(request, {"role": "assistant", "content": ""})
    yield error(failure)


def _chunk(request, delta, finish=None):
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": request.model,
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
    }


def _thought(request, word):
    if "plugins" in request.body:  # OpenRouter
        detail = {"type": "reasoning.text", "text": word, "index": 0}
        return {"reasoning": word, "reasoning_details": [detail]}
    return {"reasoning_content": word}


def content(request, reply, usage):
    yield _chunk(request, {"role": "assistant", "content": ""})
    for word in words(reply.reasoning):
        yield Token(_chunk(request, _thought(request, word)))
    for word in words(reply.text):
        yield Token(_chunk(request, {"content": word}))
    for index, call in enumerate(reply.calls):
        function = {"name": call.name, "arguments": ""}
        opening = {"index": index, "id": call.id, "type": "function", "function": function}
        yield _chunk(request, {"tool_calls": [opening]})
        for word in words(call.arguments):
            piece = {"index": index, "function": {"arguments": word}}
            yield Token(_chunk(request, {"tool_calls": [piece]}))


def ending(request, reply, usage):
    yield _chunk(request, {}, FINISH.get(reply.finish, "tool_calls" if reply.calls else "stop"))
    if usage and request.body.get("stream_options", {}).get("include_usage"):
        report = {
            "prompt_tokens": usage["input"],
            "completion_tokens": usage["output"],
            "total_tokens": usage["input"] + usage["output"],
            "prompt_tokens_details": {"cached_tokens": usage["cached"]},
            "completion_tokens_details": {"reasoning_tokens": usage["reasoning"]},
        }
        yield _chunk(request, {}) | {"choices": [], "usage": report}
    yield "[DONE]"
