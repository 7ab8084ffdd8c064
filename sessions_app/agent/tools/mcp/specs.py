"""A server's tools, in names and schemas that every provider takes.

One schema that a provider rejects fails every request of the session. So only the keywords that all
of them know are kept, and limits move to the description; the server checks its own arguments.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

MAX_NAME_CHARS = 64
MAX_DEPTH = 8
MAX_NODES = 2000
TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
HINTS = (
    *("default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum"),
    *("exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems"),
)


def tool_name(server: str, tool: str) -> str:
    """It depends on nothing but these two, so adding a server never renames a tool."""
    plain = f"{server}__{tool}"
    if re.fullmatch(r"[A-Za-z][\w-]{,63}", plain, re.ASCII) and plain.index("__") == len(server):
        return plain
    return _mended(plain if re.match("[A-Za-z]", plain) else f"mcp_{plain}", f"{server}\n{tool}")


def _mended(name: str, identity: str) -> str:
    mark = "_" + sha256(identity.encode()).hexdigest()[:8]
    return re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)[: MAX_NAME_CHARS - len(mark)] + mark


def parameters(schema: Schema) -> tuple[Schema, dict[str, str]]:
    """The schema to offer, and the server's own name for each argument in it."""
    root = Simplifier(schema).simplify(schema, ())
    properties = root.get("properties", {})
    for choice in root.get("anyOf", ()):  # Providers take no union at the top.
        properties = choice.get("properties", {}) | properties
    offered = {
        name: name if re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII) else _mended(name, name)
        for name in properties
    }
    result = {"type": "object", "properties": {offered[n]: s for n, s in properties.items()}}
    if required := root.get("required"):
        result["required"] = [offered[name] for name in required]
    return result, {new: old for old, new in offered.items()}


class Simplifier:
    def __init__(self, document: Schema) -> None:
        self.document = document
        self.nodes_left = MAX_NODES

    def simplify(self, given: object, followed: tuple[str, ...], depth: int = 0) -> Schema:
        source, followed = self._flattened(given, followed)
        schema = _outline(source)
        deeper = depth < MAX_DEPTH and self.nodes_left > 0

        def inner(part: object) -> Schema:
            return self.simplify(part, followed, depth + 1) if deeper else {}

        if properties := deeper and _part(source, "properties", dict):
            schema.setdefault("type", "object")
            schema["properties"] = {name: inner(part) for name, part in properties.items()}
            if required := [name for name in properties if name in _part(source, "required", list)]:
                schema["required"] = required
        if extra := _part(source, "additionalProperties", dict):
            schema["additionalProperties"] = inner(extra)
        if "array" in schema.get("type", ()):
            positions = _part(source, "prefixItems", list) or _part(source, "items", list)
            schema["items"] = inner({"anyOf": positions} if positions else source.get("items"))
        if choices := deeper and (_part(source, "anyOf", list) or _part(source, "oneOf", list)):
            schema["anyOf"] = [inner(choice) for choice in choices]
        return schema

    def _flattened(
        self, given: object, followed: tuple[str, ...]
    ) -> tuple[Schema, tuple[str, ...]]:
        """`given`, merged with what its `$ref` and `allOf` bring. A circle ends as any value."""
        merged: Schema = {}
        waiting = [given]
        while waiting and self.nodes_left > 0:
            self.nodes_left -= 1
            if not isinstance(part := waiting.pop(0), dict):
                continue
            merged = (
                part
                | merged
                | {
                    "properties": _part(merged, "properties", dict)
                    | _part(part, "properties", dict),
                    "required": _part(merged, "required", list) + _part(part, "required", list),
                }
            )
            waiting += _part(part, "allOf", list)
            if (ref := _part(part, "$ref", str)).startswith("#") and ref not in followed:
                followed += (ref,)
                waiting += self._target(ref)
        return merged, followed

    def _target(self, ref: str) -> Iterator[object]:
        target: Any = self.document
        with suppress(LookupError, TypeError, ValueError):
            for step in unquote(ref).split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
            yield target


def _outline(source: Schema) -> Schema:
    """A schema's type, choices and description, without what is nested in it."""
    schema: Schema = {}
    named = _part(source, "type", list) or [source.get("type")]
    if types := [name for name in TYPES if name in named]:
        schema["type"] = types if len(types) > 1 else types[0]
    hints = {key: source[key] for key in HINTS if source.get(key) is not None}
    values = [source["const"]] if "const" in source else _part(source, "enum", list)
    if values and all(isinstance(value, str) and value for value in values):
        schema |= {"type": "string", "enum": list(dict.fromkeys(values))}
    elif values:
        hints["one of"] = values
    told = ", ".join(f"{key}: {json.dumps(v, ensure_ascii=False)}" for key, v in hints.items())
    if description := f"{_part(source, 'description', str)} {told and f'({told})'}".strip():
        schema["description"] = description
    return schema


def _part(schema: Schema, keyword: str, kind: type) -> Any:
    """A keyword's value, or an empty one if it is missing or of the wrong kind."""
    return value if isinstance(value := schema.get(keyword), kind) else kind()
