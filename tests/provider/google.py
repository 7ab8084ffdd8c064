"""Google's Gemini API."""

import json
from base64 import urlsafe_b64decode
from contextlib import suppress
from itertools import pairwise

from .received import Message, Received
from .rules import Token, check_messages, require, sign, words
from .steps import Call, Failure

CALL_PREFIX = "call_g"
FINISH = {"stop": "STOP", "length": "MAX_TOKENS", "window": "MAX_TOKENS", "filter": "SAFETY"}
ERRORS = {403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
# What Google documents for a call that came from another model.
PLACEHOLDERS = (b"skip_thought_signature_validator", b"context_engineering_is_the_way_to_go")


def _messages(turn):
    message = Message("assistant" if turn["role"] == "model" else "user")
    for part in turn["parts"]:
        match part:
            case {"thought": True}:
                message.reasoning += part["text"]
            case {"text": text}:
                message.text += text
            case {"inlineData": _}:
                message.images += 1
            case {"functionCall": call}:
                arguments = json.dumps(call["args"], ensure_ascii=False)
                message.calls.append(Call(call["name"], arguments, call["id"]))
            case {"functionResponse": result}:
                text = "".join(map(str, result["response"].values()))
                yield Message("tool", text, call_id=result["id"])
    if message != Message("user"):
        yield message


def parse(body, path):
    model, wire = path.rpartition("/")[2].partition(":")[0], body["contents"]
    system = "".join(part["text"] for part in body.get("systemInstruction", {}).get("parts", []))
    schemas = [
        (
            f["name"],
            f["description"],
            f.get("parametersJsonSchema", f.get("parameters_json_schema")),
        )
        for tool in body.get("tools", [])
        for f in tool["functionDeclarations"]
    ]
    messages = [message for turn in wire for message in _messages(turn)]
    cap = body.get("generationConfig", {}).get("maxOutputTokens")
    return Received("google", model, body, system, schemas, messages, cap, wire)


def check(request, reasoned):
    check_messages(request, r".+")
    require(request.wire[0]["role"] == "user", "The first turn must be a user turn.")
    require(request.wire[-1]["role"] == "user", "Requests must end with a user turn.")
    for before, turn in pairwise(request.wire):
        calls = [part for part in before["parts"] if "functionCall" in part]
        results = [part for part in turn["parts"] if "functionResponse" in part]
        require(len(calls) == len(results), "Function responses must equal the calls in number.")
        if any("functionCall" in part for part in turn["parts"]):
            require(before["role"] == "user", "A function call must come after a user turn.")
        if calls:
            signature = calls[0].get("thoughtSignature", "")
            signed = signature == sign(calls[0]["functionCall"]["name"])
            signed = signed or urlsafe_b64decode(signature) in PLACEHOLDERS
            require(signed, "Function call is missing a thought_signature.")


def overflow(tokens, cap, window):
    allowed = f" ({window})" if window else ""
    message = f"The input token count ({tokens}) exceeds the maximum number of tokens allowed"
    return Failure(400, f"{message}{allowed}.")


def error(failure):
    status = ERRORS.get(failure.status, "INTERNAL" if failure.status >= 500 else "INVALID_ARGUMENT")
    return {"error": {"code": failure.status, "message": failure.message, "status": status}}


def stream_error(request, failure):
    yield error(failure)


def _chunk(request, part, **fields):
    candidate = {"content": {"role": "model", "parts": [part]}, **fields}
    return {"candidates": [candidate], "modelVersion": request.model, "responseId": "1"}


def content(request, reply, usage):
    for word in words(reply.reasoning):
        yield Token(_chunk(request, {"text": word, "thought": True}))
    for word in words(reply.text):
        yield Token(_chunk(request, {"text": word}))
    for index, call in enumerate(reply.calls):
        with suppress(ValueError, TypeError):  # Calls come whole or not at all.
            part = {"functionCall": {"id": call.id, "name": call.name, "args": {**call.args}}}
            signature = {} if index else {"thoughtSignature": sign(call.name)}
            yield Token(_chunk(request, part | signature))


def ending(request, reply, usage):
    chunk = _chunk(request, {"text": ""}, finishReason=FINISH[reply.finish])
    if usage:
        chunk["usageMetadata"] = {
            "promptTokenCount": usage["input"],
            "candidatesTokenCount": usage["output"] - usage["reasoning"],
            "thoughtsTokenCount": usage["reasoning"],
            "cachedContentTokenCount": usage["cached"],
            "totalTokenCount": usage["input"] + usage["output"],
        }
    yield chunk
