"""What crosses a checkpoint, and what does not."""

import threading

import pytest

from sessions_app.agent import keepsakes
from sessions_app.context import tokens
from sessions_app.context.errors import Refused
from sessions_app.context.room import room_in
from tests.chat import words
from tests.provider import call, calls, fail, say, stall

READ = call("notes", action="read", name="big")


@pytest.fixture
def busy(chat):
    """A session with a note so large that reading it five times fills the window."""
    chat.send("Hello")
    keepsakes.save_note(chat.session, "big", words(9000), None)
    chat.compact()
    return chat


def test_the_open_request_crosses_every_checkpoint_word_for_word_and_once(busy, provider):
    request = "Audit the ledger.\n\n  Keep   this spacing, and 中文 too. " + words(60)
    provider.script(*[READ] * 16, say("Audited."))
    busy.send(request)
    assert busy.meter.window >= 5
    assert [r.text.count(request) for r in provider.requests[1:]] == [1] * 17


def test_a_finished_request_never_comes_back_as_new(busy, provider):
    provider.script(*[READ] * 6, say("Deleted."), *[READ] * 6, say("Counted."))
    busy.send("Delete the drafts")
    busy.send("Count the pages")
    assert "Delete the drafts" not in provider.requests[-1].text


def test_steering_crosses_with_its_request(busy, provider):
    hold = threading.Event()
    provider.script(calls(READ, text="Reading it now.", hold=hold), *[READ] * 8, say("Done."))
    busy.post("Audit the ledger")
    provider.wait_for(2)
    busy.post("Use euros", steer=True)
    hold.set()
    busy.wait()
    opening = provider.requests[-1].messages[0].text
    assert opening.index("Audit the ledger") < opening.index("Use euros")


def test_a_request_that_a_fault_left_unfinished_is_still_carried(busy, provider):
    provider.script(READ, fail(400), *[READ] * 8, say("Done."))
    busy.send("Audit the ledger")
    busy.send("try again")
    assert "Audit the ledger" in provider.requests[-1].messages[0].text


@pytest.mark.parametrize("reply_tokens", [20, 3000])
def test_the_models_question_stands_directly_before_the_yes(chat, provider, reply_tokens):
    provider.script(say(words(reply_tokens) + " Shall I delete them?"))
    chat.send(words(2000))
    chat.compact()
    chat.send("yes")
    texts = [message.text for message in provider.requests[-1].messages]
    assert texts[texts.index("yes") - 1].endswith("Shall I delete them?")


def test_the_question_still_explains_a_yes_that_is_carried_in_mid_turn(busy, provider):
    provider.script(say("Shall I audit all of 2026?"), *[READ] * 10, say("Done."))
    busy.send("What next?")
    busy.send("yes")
    opening = provider.requests[-1].messages[0].text
    assert opening.index("Shall I audit all of 2026?") < opening.rindex("yes")


def test_the_tail_is_the_latest_whole_steps_within_its_budget(custom_chat, provider):
    chat = custom_chat(retain_tokens=700)
    for number in range(6):
        chat.send(words(300, f"PART-{number}"))
    chat.compact()
    (checkpoint,) = chat.events("checkpoint")
    assert [m.text[:6] for m in checkpoint.tail] == ["OK", "PART-4", "OK", "PART-5", "OK"]


def test_the_tail_leaves_out_notices_and_calls_that_the_checkpoint_holds(chat, provider):
    batch = calls(
        call("notes", action="write", name="facts", content="Ship on Friday"),
        call("todo_write", goal="Release", todos=[{"content": "Tag it", "status": "pending"}]),
        call("get_context_remaining"),
        call("notes", action="list"),
    )
    provider.script(batch, say("Noted."))
    chat.send("Plan it")
    chat.compact()
    chat.send("Go on")
    request = provider.requests[-1]
    assert [c.args for m in request.messages for c in m.calls] == [{"action": "list"}]
    assert "This is window 1" not in request.text
    for carried in ("Ship on Friday", "Goal: Release", "[pending] Tag it"):
        assert carried in request.messages[0].text


def test_notes_cross_newest_first_and_the_rest_are_listed(chat):
    chat.send("Hello")
    for name in ("oldest", "middle", "newest"):
        keepsakes.save_note(chat.session, name, words(1200, f"BODY-{name}"), None)
    chat.compact()
    text = chat.events("checkpoint")[0].text
    assert text.index("BODY-newest") < text.index("BODY-middle")
    assert "BODY-oldest" not in text
    assert "oldest (1,20" in text


def test_a_handoff_lasts_as_long_as_its_turn(busy, provider):
    provider.script(call("new_context", handoff="HANDOFF"), *[READ] * 8, say("Done."))
    busy.send("Work")
    assert busy.meter.window >= 4
    assert provider.requests[-1].text.count("HANDOFF") == 1
    busy.compact()
    assert "HANDOFF" not in busy.events("checkpoint")[-1].text


def test_checkpoints_never_accumulate(chat):
    for number in range(30):
        chat.send(words(900, f"N{number:02}"))
        chat.compact(f"Handoff {number:02}")
    checkpoints = chat.events("checkpoint")
    assert checkpoints[-1].tokens_after <= checkpoints[9].tokens_after * 1.05
    assert checkpoints[-1].text.count("Handoff 2") == 1


def test_a_checkpoint_deletes_nothing_and_indexes_the_windows_before_it(chat):
    chat.send(words(2000, "FIRST"))
    before = chat.events()
    chat.compact()
    checkpoint = chat.events("checkpoint")[0]
    assert chat.events()[: len(before)] == before
    assert (checkpoint.first_seq, checkpoint.last_seq) == (1, checkpoint.seq - 1)
    assert f"1: seq 1-{checkpoint.last_seq}, {checkpoint.at:%Y-%m-%d}" in checkpoint.text


def test_nothing_crosses_between_sessions(chat, new_chat, provider):
    provider.script(call("notes", action="write", name="n", content="PRIVATE"), say("OK"))
    chat.send("PRIVATE too")
    other = new_chat()
    other.send("Hello")
    other.compact()
    provider.script(
        calls(call("notes", action="list"), call("history", action="search", query="private"))
    )
    other.send("What do you know?")
    assert "PRIVATE" not in provider.requests[-1].text


@pytest.mark.parametrize("preset", ["standard", "standard-rollover", "handoff", "minimal"])
def test_a_pin_crosses_every_checkpoint_verbatim(new_chat, provider, preset):
    chat = new_chat(preset=preset)
    chat.send("Use  metric units.")
    keepsakes.pin(chat.session, message_seq=chat.events("user")[0].seq)
    line = keepsakes.pin(chat.session, "Never touch production")
    for _ in range(8):
        chat.send(words(2500))
    opening = provider.requests[-1].messages[0].text
    assert chat.meter.window > 2
    assert "Use  metric units.\n\nNever touch production" in opening

    keepsakes.unpin(chat.session, line.seq)
    chat.compact()
    assert "production" not in chat.events("checkpoint")[-1].text


def test_a_pin_that_cannot_fit_is_refused_with_the_numbers(chat):
    keepsakes.pin(chat.session, words(500))
    with pytest.raises(Refused, match=r"takes 401 tokens, and this window has 236 left"):
        keepsakes.pin(chat.session, words(400))


def test_a_turn_whose_last_step_was_dropped_still_ends_on_something_to_answer(new_chat, provider):
    chat = new_chat(preset="standard", model="anthropic:scripted", context_window=8192)
    chat.send(words(3000))
    plan = call("todo_write", todos=[{"content": words(800), "status": "pending"}])
    provider.script(calls(plan, text="Here is the plan."), say("SUMMARY"), say("Done."))
    chat.send(words(2900))
    assert provider.requests[-1].messages[-1].text.endswith("Carry on with the request.")


@pytest.mark.parametrize(("follow_up", "carried"), [("go on", True), (words(60, "Instead"), False)])
def test_a_stopped_request_is_carried_only_for_a_short_follow_up(
    busy, provider, follow_up, carried
):
    provider.script(READ, stall(), *[READ] * 8, say("Done."))
    busy.post("Audit the ledger")
    provider.wait_for(3)
    busy.stop()
    busy.send(follow_up)
    assert ("Audit the ledger" in provider.requests[-1].text) == carried


@pytest.mark.parametrize("preset", ["standard", "standard-rollover"])
def test_a_message_that_was_never_answered_crosses_too(new_chat, provider, preset):
    chat = new_chat(preset=preset)
    chat.send(words(3000))
    provider.script(stall())
    chat.post(words(2000, "UNANSWERED"))
    provider.wait_for(2)
    chat.stop()
    chat.send(words(2000))
    assert chat.meter.window == 2
    assert words(2000, "UNANSWERED") in provider.requests[-1].text


def test_a_fault_drops_none_of_the_steering(busy, provider):
    hold = threading.Event()
    provider.script(calls(READ, text="Reading it now.", hold=hold), fail(400), *[READ] * 8)
    busy.post("Audit the ledger")
    provider.wait_for(2)
    for number in range(4):
        busy.post(f"STEER-{number}", steer=True)
    hold.set()
    busy.wait()
    busy.send("try again")
    assert provider.requests[-1].messages[0].text.count("STEER-") == 4


def test_the_plan_and_its_goal_cross_and_the_goal_outlives_a_new_list(chat, provider):
    provider.script(
        call("todo_write", goal="Release", todos=[{"content": "Tag it", "status": "pending"}]),
        call("todo_write", todos=[{"content": "Tag it", "status": "completed"}]),
    )
    chat.send("Plan it")
    chat.compact()
    assert "Goal: Release\n- [completed] Tag it" in chat.events("checkpoint")[0].text


def test_the_longest_handoff_that_is_accepted_crosses_whole(custom_chat):
    chat = custom_chat(handoff_max_chars=200_000)
    chat.send("Hello")
    handoff = tokens.head(words(9000), room_in(chat.state).handoff).strip()
    chat.compact(handoff)
    assert handoff in chat.events("checkpoint")[0].text
