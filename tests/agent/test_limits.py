"""Input that is too large, too strange, or never ends."""

import json
import re

import pytest

from sessions_app.agent import actions, boundary, keepsakes
from sessions_app.context.errors import Refused
from tests.chat import words
from tests.provider import call, calls, raw_call, say


@pytest.mark.parametrize("window", [4096, 8192])
def test_a_paste_of_many_windows_is_stored_whole_and_reachable(new_chat, provider, window):
    provider.window = window
    chat = new_chat(context_window=window)
    paste = f"HEAD {words(30_000)} the password is heliotrope {words(30_000)} TAIL"
    provider.script(call("history", action="search", query="password"))
    chat.send(paste)
    first, second = provider.requests
    assert chat.events("user")[0].text == paste
    assert re.search(rf"HEAD.*of {len(paste):,} characters.*seq=3.*TAIL", first.text, re.DOTALL)
    assert ("heliotrope" in first.text, "heliotrope" in second.text) == (False, True)
    assert chat.meter.window == 1


def test_one_steps_results_share_a_fifth_of_the_window(chat, provider):
    keepsakes.save_note(chat.session, "big", words(5000), None)
    provider.script(calls(*[call("notes", action="read", name="big")] * 4))
    chat.send("Read")
    assert 1400 < sum(m.tokens for m in provider.requests[1].messages if m.call_id) <= 8192 // 5


def test_a_hundred_calls_at_once_do_not_jam_a_small_window(new_chat, provider):
    chat = new_chat(context_window=4096)
    keepsakes.save_note(chat.session, "big", words(300), None)
    provider.script(calls(*[call("notes", action="read", name="big")] * 100), say("Read."))
    chat.send("Read")
    assert chat.events()[-1].text == "Read."
    assert provider.requests[-1].tokens < 3072


def test_a_message_over_the_limit_is_refused_with_the_number(chat):
    with pytest.raises(Refused, match="limit is 10000000"):
        chat.post("x" * 10_000_001)


@pytest.mark.parametrize("text", ["", " \n\t"])
def test_an_empty_message_is_refused_and_locks_nothing(chat, text):
    with pytest.raises(Refused, match="empty"):
        chat.post(text)
    assert not chat.session.preset_locked


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("a\0b", "a\0b"),
        ("a\ud83db", "a�b"),
        ("<|endoftext|><|im_end|>", "<|endoftext|><|im_end|>"),
        ("a" + " " * 1_000_000 + "b", "a" + " " * 1_000_000 + "b"),
    ],
    ids=["nul", "surrogate", "special", "spaces"],
)
def test_strange_text_breaks_nothing(chat, provider, text, stored):
    short = text[:50]
    provider.script(raw_write(short), say("OK"))
    chat.configure(instructions=short, title=short)
    chat.send(text)
    keepsakes.pin(chat.session, short)
    chat.compact(short)
    chat.forget()
    chat.send("Go on")
    assert chat.events("user")[0].text == stored
    assert chat.notes == {"n": stored[:50]}
    assert not chat.events("error")
    assert chat.replays()


def raw_write(content):
    return raw_call("notes", json.dumps({"action": "write", "name": "n", "content": content}))


@pytest.mark.parametrize(("limit", "count"), [("MAX_STEPS", 8), ("MAX_CHECKPOINTS", 2)])
def test_a_turn_that_never_ends_pauses_and_can_be_continued(
    chat, provider, monkeypatch, limit, count
):
    monkeypatch.setattr(boundary, limit, count)
    keepsakes.save_note(chat.session, "big", words(5000), None)
    provider.always(call("notes", action="read", name="big"))
    chat.send("Loop")
    assert f"Paused after {count} " in chat.events()[-1].text

    provider.always(say("Done."))
    chat.resume()
    assert provider.requests[-1].text.count("Loop") == 1
    assert chat.events()[-1].text == "Done."


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"model": "gpt-5"}, "provider:name"),
        ({"model": "nowhere:x"}, "no provider 'nowhere'"),
        ({"preset": "nothing"}, "no preset"),
        ({"context_window": 100}, "4096"),
        ({"temperature": 9}, "less than or equal to 2"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(owner, fields, cause):
    with pytest.raises(Refused, match=cause):
        actions.create_session(owner, **fields)
