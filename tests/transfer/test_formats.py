import io
from collections import Counter
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from sessions_app.context.events import UNDATED, Assistant
from sessions_app.transfer import formats, pairing
from sessions_app.transfer.documents import documents_in
from tests.transfer.samples import (
    FILES,
    MAY_1,
    as_json,
    as_lines,
    calls,
    chat,
    reply,
    result,
    user,
)


def read(data):
    """Each conversation in a file, with its messages as lines of text."""
    [document] = documents_in(io.BytesIO(data), Counter())
    found = []
    for conversation in formats.recognise(document).read(document):
        mended = Counter()
        steps = pairing.steps(conversation.messages, conversation.left_out, mended)
        events = [event for step in steps for event in (step.message, *step.results)]
        found.append(
            SimpleNamespace(
                title=conversation.title,
                events=events,
                lines=[line(event) for event in events],
                left_out=+conversation.left_out,
                mended=+mended,
            )
        )
    return found


def line(event):
    if not isinstance(event, Assistant):
        return f"{event.name or 'user'}: {event.text}"
    thought = [f"({event.reasoning})"] if event.reasoning else []
    made = [call.name + call.arguments for call in event.calls]
    return " ".join(filter(None, [f"{event.name or 'reply'}:", *thought, event.text, *made]))


def test_openai_messages_keep_speakers_dates_and_calls():
    [ferries] = read(FILES["openai.json"])
    assert ferries.title == "Ferries"
    assert ferries.lines == [
        "system: Answer as a ferry clerk.",
        "Ada: When is the last ferry to Hoy?",
        'reply: timetable{"to": "Hoy"}',
        "timetable: 18:40",
        "Clerk: At 18:40. 一路平安 ⛴",
    ]
    assert ferries.events[1].at == datetime(2024, 5, 1, 8, tzinfo=UTC)
    assert ferries.events[4].at == datetime(2024, 5, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    "date", [MAY_1, MAY_1 * 1000, MAY_1 * 10**9, str(MAY_1), "2024-05-01", "2024-05-01 00:00:00Z"]
)
def test_a_date_is_iso_or_epoch_in_any_unit(date):
    [found] = read(chat(user("Hi", timestamp=date)))
    assert found.events[0].at == datetime(2024, 5, 1, tzinfo=UTC)


@pytest.mark.parametrize("date", ["01/05/2024", "0001-01-01T00:00+05:00", 1e300, "nan", [1]])
def test_a_date_that_cannot_be_read_is_counted_and_never_guessed(date):
    [found] = read(chat(user("Hi", timestamp=date)))
    assert found.events[0].at == UNDATED
    assert found.left_out == {"dates that could not be read": 1}


@pytest.mark.parametrize("write", [as_json, as_lines])
def test_openai_messages_come_bare_or_as_several_conversations(write):
    messages = [user("One"), reply("Two"), reply("Three")]
    lines = ["user: One", "reply: Two", "reply: Three"]
    assert [found.lines for found in read(write(messages))] == [lines]
    assert [found.lines for found in read(write([{"messages": messages}] * 2))] == [lines] * 2


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_openai_messages_keep_reasoning_under_either_name(field):
    [found] = read(chat(reply("Four", **{field: "Add them"})))
    assert found.lines == ["reply: (Add them) Four"]


def test_chatgpt_gives_the_active_branch():
    bread, blank, rye = read(FILES["chatgpt.json"])
    assert bread.lines == [
        "system: Use grams.",
        "user: [image not imported]\n\nWhy is my bread flat?",
        'reply: (Proofing?) web_run{"input": "find(flat)"}',
        "web_run: Too warm\n\nToo long",
        "reply: It is overproofed. (Baking notes)",
    ]
    assert bread.events[1].at.timestamp() == MAY_1 + 60.5
    assert bread.left_out == {"images": 1, "messages on other branches": 1}
    assert (blank.lines, rye.lines) == ([], ["user: And rye?", "reply: Denser."])


def test_claude_ai_gives_the_latest_branch_with_the_text_of_attachments():
    [lease] = read(FILES["claude_ai.json"])
    assert lease.lines == [
        "user: How much notice?\n\n[attachment lease.txt]\nNotice: 60 days"
        "\n\n[attachment door.png not imported]",
        'reply: (Count it.) repl{"code": "60/30"}',
        "repl: 2",
        "reply: Two months.",
    ]
    assert lease.left_out == {
        "messages on other branches": 1,
        "attachments with no text in the export": 1,
    }


def test_claude_code_is_followed_through_parallel_calls_compactions_and_lost_parents():
    [session] = read(FILES["claude_code.jsonl"])
    assert session.title == "Two files"
    assert session.lines == [
        "user: /fix a < b",
        'reply: Reading both. Read{"path": "a.py"} Read{"path": "b.py"}',
        "Read: a = 1",
        "Read: No such file",
        "user: Make b.py",
        "user: Keep it short",
        "reply: Done.",
    ]
    assert [event.failed for event in session.events[2:4]] == [False, True]
    assert session.left_out == {
        "messages of subagents": 1,
        "records of other kinds": 1,
        "messages on other branches": 1,
        "summaries of messages that are imported whole": 1,
        "pieces of context added by the app": 1,
    }


def test_codex_gives_each_message_once_without_turns_that_were_rolled_back():
    [rollout] = read(FILES["codex.jsonl"])
    assert rollout.lines == [
        "user: Rename the module",
        'reply: On it. shell{"cmd": "ls"} apply_patch{"input": "*** Begin Patch"}',
        "shell: old.py",
        "apply_patch: Done",
        "reply: Renamed.",
    ]
    assert rollout.left_out == {
        "pieces of context added by the app": 2,
        "pieces of encrypted reasoning": 1,
        "summaries of messages that are imported whole": 1,
        "messages on other branches": 2,
    }


def test_open_webui_gives_calls_from_both_its_markup_and_its_output():
    [tides] = read(FILES["open_webui.json"])
    assert tides.lines == [
        "system: Be brief.",
        "user: High tide?",
        'reply: (Look it up) tide{"port": 4}',
        "tide: 06:10",
        "reply: At 06:10.",
        "user: And low?\n\n[image not imported]",
        "reply: tide{}",
        "tide: 12:20",
        "reply: At 12:20.",
    ]
    assert tides.left_out == {"images": 1, "messages on other branches": 1}


def test_open_webui_gives_code_that_was_run_as_a_call():
    markup = (
        '<details type="code_interpreter" done="true" output="&quot;4&quot;">\n'
        "<summary>Analyzed</summary>\n2 + 2\n</details>\nFour."
    )
    [found] = read(as_json([{"chat": {"messages": [reply(markup)]}}]))
    assert found.lines == [
        'reply: code_interpreter{"code": "2 + 2"}',
        "code_interpreter: 4",
        "reply: Four.",
    ]


def test_what_claude_code_says_in_the_users_role_bears_its_name():
    said = [("/init", False), ("Analyse this", True), ("<task-notification>Done", False)]
    records = [{"type": "user", "message": user(text), "isMeta": meta} for text, meta in said]
    [found] = read(as_lines(records))
    assert [event.name for event in found.events] == ["", "Claude Code", "Claude Code"]


def test_a_late_result_moves_up_to_its_call():
    [found] = read(chat(calls("a", "b"), result("b", "B"), user("Hurry"), result("a", "A")))
    assert found.lines[1:] == ["lookup: A", "lookup: B", "user: Hurry"]
    assert not found.mended


def test_a_reused_id_answers_the_latest_call_and_the_earlier_one_says_so():
    [found] = read(chat(calls("a"), calls("a", "a"), result("a", "1"), result("a", "2")))
    assert [event.text for event in found.events] == ["", pairing.NO_RESULT, "", "1", "2"]
    assert found.mended == {"tool calls that had no result": 1}


def test_a_result_with_no_call_is_kept():
    [found] = read(chat(user("Go"), result("gone", "42")))
    assert found.lines == ["user: Go", "reply: tool{}", "tool: 42"]
    assert found.mended == {"tool results that had no call": 1}


@pytest.mark.parametrize("arguments", ['{"cut": "o', "[1]", '{"a":' * 100 + "1" + "}" * 100])
def test_arguments_that_no_provider_takes_are_kept_as_text(arguments):
    [found] = read(chat(calls("a", arguments=arguments)))
    assert found.events[0].calls[0].arguments.encode() == as_json({"input": arguments})
