"""OpenAI Responses."""

from .chat import code, error
from .received import Message, Received
from .rules import Token, check_messages, check_reasoning_returned, require, sign, words
from .steps import Call, Failure

__all__ = ["error"]

CALL_PREFIX = "call_r"


def _parts(content):
    return [{"text": content}] if isinstance(content, str) else content


def _text(content):
    return "".join(part.get("text", "") for part in _parts(content))


def parse(body, path):
    system, messages = body.get("instructions") or "", []

    def reply():
        if not messages or messages[-1].role != "assistant":
            messages.append(Message("assistant"))
        return messages[-1]

    for item in body["input"]:
        match item:
            case {"type": "reasoning"}:
                reply().reasoning += _text(item["summary"])
            case {"type": "function_call"}:
                reply().calls.append(Call(item["name"], item["arguments"], item["call_id"]))
            case {"type": "function_call_output"}:
                messages.append(Message("tool", _text(item["output"]), call_id=item["call_id"]))
            case {"role": "assistant"}:
                if reply().text:
                    messages.append(Message("assistant"))
                reply().text = _text(item["content"])
            case {"role": "user"}:
                images = sum("image_url" in part for part in _parts(item["content"]))
                messages.append(Message("user", _text(item["content"]), images=images))
            case _:
                system += _text(item["content"])
    schemas = [(t["name"], t["description"], t["parameters"]) for t in body.get("tools", [])]
    cap = body.get("max_output_tokens")
    return Received("responses", body["model"], body, system, schemas, messages, cap, body["input"])


def check(request, reasoned):
    check_messages(request, r".{1,64}")
    require(request.cap is None or request.cap >= 16, "max_output_tokens must be at least 16.")
    for item, following in zip(request.wire, [*request.wire[1:], {}], strict=True):
        if item.get("type") == "reasoning":
            signed = item.get("encrypted_content") == sign(_text(item["summary"]))
            require(signed, f"The encrypted content of {item['id']} could not be verified.")
            followed = following.get("type") in ("message", "function_call") and "id" in following
            require(followed, f"{item['id']} was provided without its required following item.")
    if "reasoning.encrypted_content" in request.body.get("include", []):
        check_reasoning_returned(request, reasoned)


def overflow(tokens, cap, window):
    message = "Your input exceeds the context window of this model. Please adjust your input."
    return Failure(400, message, code="context_length_exceeded", in_stream=True)


def _response(request, status, **fields):
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": request.model}
    return response | {"status": status, "output": [], **fields}


def stream_error(request, failure):
    yield {"type": "response.created", "response": _response(request, "in_progress")}
    reason = code(failure) or ("server_error" if failure.status >= 500 else "invalid_prompt")
    failed = _response(request, "failed", error={"code": reason, "message": failure.message})
    yield {"type": "response.failed", "response": failed}


def _items(request, reply):
    """Each output item: as it opens, its kind of delta, its text, and what is added at its end."""
    mark = len(request.wire)
    if text := reply.reasoning:
        whole = {"summary": [{"type": "summary_text", "text": text}]}
        whole["encrypted_content"] = sign(text)
        item = {"type": "reasoning", "id": f"rs_{mark}", "summary": []}
        yield item, "reasoning_summary_text", text, whole
    if text := reply.text:
        item = {"type": "message", "id": f"msg_{mark}", "role": "assistant", "content": []}
        whole = {"content": [{"type": "output_text", "text": text, "annotations": []}]}
        yield item, "output_text", text, whole
    for index, call in enumerate(reply.calls):
        item = {"type": "function_call", "id": f"fc_{mark}_{index}", "call_id": call.id}
        item |= {"name": call.name, "arguments": ""}
        yield item, "function_call_arguments", call.arguments, {"arguments": call.arguments}


def content(request, reply, usage):
    yield {"type": "response.created", "response": _response(request, "in_progress")}
    for index, (item, kind, text, whole) in enumerate(_items(request, reply)):
        place = {"item_id": item["id"], "output_index": index}
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        if item["type"] == "reasoning":
            place["summary_index"] = 0
            part = {"type": "summary_text", "text": ""}
            yield {"type": "response.reasoning_summary_part.added", **place, "part": part}
        elif item["type"] == "message":
            place |= {"content_index": 0, "logprobs": []}
        for word in words(text):
            yield Token(type=f"response.{kind}.delta", delta=word, **place)
        yield {"type": "response.output_item.done", "output_index": index, "item": item | whole}


def ending(request, reply, usage):
    fields = {"output": [item | whole for item, _, _, whole in _items(request, reply)]}
    if usage:
        fields["usage"] = {
            "input_tokens": usage["input"],
            "output_tokens": usage["output"],
            "total_tokens": usage["input"] + usage["output"],
            "input_tokens_details": {"cached_tokens": usage["cached"]},
            "output_tokens_details": {"reasoning_tokens": usage["reasoning"]},
        }
    status = "completed" if reply.finish == "stop" else "incomplete"
    if status == "incomplete":
        reason = "content_filter" if reply.finish == "filter" else "max_output_tokens"
        fields["incomplete_details"] = {"reason": reason}
    yield {"type": f"response.{status}", "response": _response(request, status, **fields)}
