"""What the four protocols share: their rules, and the pieces of a streamed reply."""

import json
import re
from hashlib import sha256


class Violation(Exception):
    """A request that the real provider would answer with a 400."""


class Token(dict):
    """A stream event that carries a piece of the reply."""


def require(condition, message):
    if not condition:
        raise Violation(message)


def words(text):
    return re.findall(r"\s*\S{1,16}|\s+", text)


def sign(text):
    """Valid base64, as Google's signatures are."""
    return sha256(text.encode(errors="replace")).hexdigest()[:32]


def check_messages(request, id_pattern):
    require(request.messages, "At least one message is required.")
    seen, waiting = set(), []
    for message in request.messages:
        if message.role == "tool":
            require(message.call_id in waiting, f"The result {message.call_id} follows no call.")
            waiting.remove(message.call_id)
            continue
        require(not waiting, f"The calls {waiting} must be followed by their results.")
        require(message.text.strip() or message.calls or message.images, "A message is empty.")
        for call in message.calls:
            require(re.fullmatch(id_pattern, call.id), f"The call id {call.id!r} is not valid.")
            require(call.id not in seen, f"The call id {call.id} is used twice.")
            require(re.fullmatch(r"[\w-]{1,64}", call.name, re.A), f"Bad name {call.name!r}.")
            require(_is_object(call.arguments), f"The arguments of {call.id} are not JSON.")
            require(request.schemas, "Tool calls need the tools to be defined.")
            seen.add(call.id)
            waiting.append(call.id)
    require(not waiting, f"The calls {waiting} must be followed by their results.")


def check_reasoning_returned(request, reasoned):
    """`reasoned` holds the model and id of each call that was made after reasoning."""
    for message in request.messages:
        for call in message.calls:
            lost = (request.model, call.id) in reasoned and not message.reasoning
            require(not lost, f"The call {call.id} was sent without its reasoning.")


def _is_object(text):
    try:
        return isinstance(json.loads(text, parse_constant=int), dict)
    except ValueError:
        return False
