"""A small export in each format, with the awkward parts that real ones have."""

import io
import json
import zipfile

MAY_1 = 1_714_521_600  # 2024-05-01T00:00:00Z


def as_json(value):
    return json.dumps(value).encode()


def as_lines(records):
    return b"".join(as_json(record) + b"\n" for record in records)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def user(text, **extra):
    return {"role": "user", "content": text, **extra}


def reply(text, **extra):
    return {"role": "assistant", "content": text, **extra}


def calls(*ids, name="lookup", arguments='{"q": 1}'):
    function = {"name": name, "arguments": arguments}
    return reply(
        None, tool_calls=[{"id": id, "type": "function", "function": function} for id in ids]
    )


def result(call_id, text):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def chat(*messages, **extra):
    return as_json({"messages": messages, **extra})


OPENAI = {
    "messages": [
        {"role": "system", "content": "Answer as a ferry clerk."},
        user("When is the last ferry to Hoy?", name="Ada", created_at="2024-05-01T09:00:00+01:00"),
        calls("c1", name="timetable", arguments='{"to": "Hoy"}'),
        result("c1", "18:40"),
        reply("At 18:40. 一路平安 ⛴", name="Clerk", timestamp=MAY_1 + 86_400),
    ],
    "title": "Ferries",
}


def _node(parent, role, content, name=None, **extra):
    if isinstance(content, str):
        content = {"content_type": "text", "parts": [content]}
    message = {"author": {"role": role, "name": name}, "content": content, **extra}
    return {"parent": parent, "message": message}


_CITE = "\ue200cite\ue202turn0search1\ue201"
_PHOTO = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://1"}
CHATGPT = [
    {
        "title": "Sourdough",
        "create_time": MAY_1,
        "current_node": "answer",
        "mapping": {
            "old": _node("profile", "user", "Why is my bred flat?"),
            "root": {"parent": None, "message": None},
            "blank": _node(
                "root", "system", "", metadata={"is_visually_hidden_from_conversation": True}
            ),
            "profile": _node(
                "blank",
                "user",
                {"content_type": "user_editable_context", "user_instructions": "Use grams."},
            ),
            "ask": _node(
                "profile",
                "user",
                {"content_type": "multimodal_text", "parts": [_PHOTO, "Why is my bread flat?"]},
                create_time=MAY_1 + 60.5,
            ),
            "think": _node(
                "ask",
                "assistant",
                {"content_type": "thoughts", "thoughts": [{"content": "Proofing?"}]},
            ),
            "recap": _node(
                "think",
                "assistant",
                {"content_type": "reasoning_recap", "content": "Thought for 2s"},
            ),
            "call": _node(
                "recap",
                "assistant",
                {"content_type": "code", "text": "find(flat)"},
                recipient="web.run",
            ),
            "page1": _node(
                "call", "tool", {"content_type": "tether_quote", "text": "Too warm"}, "web.run"
            ),
            "page2": _node(
                "page1", "tool", {"content_type": "tether_quote", "text": "Too long"}, "web.run"
            ),
            "answer": _node(
                "page2",
                "assistant",
                f"It is overproofed. {_CITE}",
                metadata={"content_references": [{"matched_text": _CITE, "alt": "(Baking notes)"}]},
            ),
        },
    },
    {"title": "Blank", "current_node": None, "mapping": {}},
    {
        "title": "Rye",
        "mapping": {"a": _node(None, "user", "And rye?"), "b": _node("a", "assistant", "Denser.")},
    },
]


def _text(text):
    return {"type": "text", "text": text}


def _use(id, name, **input):
    return {"type": "tool_use", "id": id, "name": name, "input": input}


def _turn(uuid, parent, sender, *content, **extra):
    return {
        "uuid": uuid,
        "parent_message_uuid": parent,
        "sender": sender,
        "text": "This block is not supported on your current device yet.",
        "content": content,
        "created_at": "2024-05-01T10:00:00.5Z",
        **extra,
    }


CLAUDE_AI = [
    {
        "name": "Lease",
        "chat_messages": [
            _turn(
                "1",
                "0",
                "human",
                _text("How much notice?"),
                attachments=[{"file_name": "lease.txt", "extracted_content": "Notice: 60 days"}],
                files=[{"file_name": "lease.txt"}, {"file_name": "door.png"}],
            ),
            _turn("2", "1", "assistant", _text("A month.")),
            _turn(
                "3",
                "1",
                "assistant",
                {"type": "thinking", "thinking": "Count it."},
                _use(None, "repl", code="60/30"),
                {"type": "tool_result", "name": "repl", "content": [_text("2")]},
                _text("Two months."),
            ),
        ],
    }
]


def _line(uuid, parent, type, content, id=None, **extra):
    return {
        "uuid": uuid,
        "parentUuid": parent,
        "type": type,
        "timestamp": "2024-05-01T10:00:00Z",
        "message": {"role": type, "id": id, "content": content},
        **extra,
    }


def _answer(id, text, **extra):
    return [{"type": "tool_result", "tool_use_id": id, "content": text, **extra}]


CLAUDE_CODE = [
    {"type": "file-history-snapshot", "messageId": "x"},
    _line(
        "1", None, "user", "<command-name>/fix</command-name>\n<command-args>a < b</command-args>"
    ),
    _line("2", "1", "assistant", [_text("Reading both.")], "m1"),
    _line("3", "2", "assistant", [_use("t1", "Read", path="a.py")], "m1"),
    _line("4", "3", "assistant", [_use("t2", "Read", path="b.py")], "m1"),
    _line("5", "4", "user", _answer("t2", "No such file", is_error=True)),
    _line("6", "3", "user", _answer("t1", "a = 1")),
    _line("7", None, "user", "Explore the tests", isSidechain=True),
    _line("8", "6", "user", "Never mind"),
    {"uuid": "9", "parentUuid": None, "logicalParentUuid": "6", "type": "system"},
    _line("10", "9", "user", "This session is being continued", isCompactSummary=True),
    _line(
        "11", "10", "user", [_text("<ide_opened_file>a.py</ide_opened_file>"), _text("Make b.py")]
    ),
    {
        "uuid": "12",
        "parentUuid": "11",
        "type": "attachment",
        "attachment": {"type": "queued_command", "prompt": "Keep it short"},
    },
    _line("13", "lost", "assistant", [_text("Done.")], "m2"),
    _line("14", "13", "oracle", "A kind from a later release"),
    {"type": "custom-title", "customTitle": "Two files"},
]


def _item(type, record="response_item", **payload):
    return {
        "timestamp": "2024-05-01T10:00:00Z",
        "type": record,
        "payload": {"type": type, **payload},
    }


def _message(role, text):
    return _item("message", role=role, content=[{"type": "input_text", "text": text}])


def codex_file(thread, texts, after=(None, 0)):
    """A file that goes on from an ordinal in an earlier one."""
    file, start = after
    base = file and {"thread_id": file, "end_ordinal_exclusive": start}
    opening = _item(None, "session_meta", id=thread, history_base=base)
    records = [opening, *(_message("user", text) for text in texts)]
    return as_lines([record | {"ordinal": n} for n, record in enumerate(records, start)])


CODEX = [
    _item(None, "session_meta", id="1"),
    _message("developer", "<permissions instructions>"),
    _message("user", "<environment_context>zsh</environment_context>"),
    _message("user", "Rename the module"),
    _item("user_message", "event_msg", message="Rename the module"),
    _item("reasoning", summary=[], encrypted_content="gAAA"),
    _message("assistant", "On it."),
    _item("function_call", name="shell", arguments='{"cmd": "ls"}', call_id="c1"),
    _item("custom_tool_call", name="apply_patch", input="*** Begin Patch", call_id="c2"),
    _item("function_call_output", call_id="c1", output="old.py"),
    _item("custom_tool_call_output", call_id="c2", output=[{"type": "input_text", "text": "Done"}]),
    _item(None, "compacted", replacement_history=[]),
    _message("assistant", "Renamed."),
    _message("user", "Delete everything"),
    _message("assistant", "Really?"),
    _item("thread_rolled_back", "event_msg", num_turns=1),
]

_MARKUP = (
    '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Look it up\n</details>\n'
    '<details type="tool_calls" done="true" id="c1" name="tide" '
    'arguments="&quot;{\\&quot;port\\&quot;: 4}&quot;" result="&quot;06:10&quot;">\n'
    "<summary>Tool Executed</summary>\n</details>\nAt 06:10."
)
OPEN_WEBUI = [
    {
        "title": "Tides",
        "chat": {
            "params": {"system": "Be brief."},
            "messages": [user("High tide?")],
            "history": {
                "currentId": "d",
                "messages": {
                    "a": user("High tide?", parentId=None, timestamp=MAY_1),
                    "b": reply(_MARKUP, parentId="a"),
                    "c": user("And low?", parentId="b", files=[{"type": "image", "url": "data:"}]),
                    "d": reply(
                        "At 12:20.",
                        parentId="c",
                        output=[
                            {
                                "type": "function_call",
                                "call_id": "c1",
                                "name": "tide",
                                "arguments": "{}",
                            },
                            {
                                "type": "function_call_output",
                                "call_id": "c1",
                                "output": [_text("12:20")],
                            },
                            {"type": "message", "content": [_text("At 12:20.")]},
                        ],
                    ),
                    "e": reply("No idea.", parentId="c"),
                },
            },
        },
    }
]

FILES = {
    "openai.json": as_json(OPENAI),
    "chatgpt.json": as_json(CHATGPT),
    "claude_ai.json": as_json(CLAUDE_AI),
    "claude_code.jsonl": as_lines(CLAUDE_CODE),
    "codex.jsonl": as_lines(CODEX),
    "open_webui.json": as_json(OPEN_WEBUI),
}
