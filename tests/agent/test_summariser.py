import pytest

from sessions_app.agent import branches
from tests.chat import Chat, words
from tests.provider import call, calls, fail, no_tools, overflow, say


def is_summary(request):
    return "write a summary" in request.messages[-1].text


@pytest.fixture
def full(new_chat):
    """A standard session that the next large message takes past its threshold."""
    chat = new_chat(preset="standard")
    chat.send(words(2800, "FIRST"))
    chat.send(words(2800, "SECOND"))
    return chat


def test_a_summary_reuses_the_cached_prefix_and_asks_for_fixed_sections(full, provider):
    provider.script(say("SUMMARY-1"))
    full.send(words(1500, "THIRD"))
    before, summary, after = provider.requests[1:]
    assert summary.extends(before)
    assert "Goal, Constraints, Decisions, Done, Open, Key facts" in summary.messages[-1].text
    assert "SUMMARY-1" in after.messages[0].text
    assert ("FIRST" in after.text, after.text.count("THIRD")) == (False, 1)
    assert full.replays()


def test_the_previous_summary_is_folded_in_and_replaced(full, provider):
    provider.script(say("SUMMARY-1"), say("OK"), say("SUMMARY-2"))
    full.compact()
    full.send(words(2000))
    full.compact()
    assert "SUMMARY-1" in provider.requests[-1].text
    assert "SUMMARY-1" not in full.events("checkpoint")[-1].text


@pytest.mark.parametrize(
    "bad",
    [
        say(""),
        say("Goal: half", finish="length"),
        say(words(7000)),
        call("todo_write", todos=[]),
        fail(400),
    ],
)
def test_a_bad_summary_replaces_nothing_and_can_be_retried(full, provider, bad):
    provider.script(bad)
    full.send(words(1500, "THIRD"))
    assert (full.meter.window, full.events()[-1].source) == (1, "summary")
    full.resume()
    assert full.meter.window == 2
    assert provider.requests[-1].text.count("THIRD") == 1


def test_after_a_failed_summary_the_task_can_go_on_with_rollover(full, provider):
    provider.script(say(""))
    full.send(words(1500, "THIRD"))
    fork = Chat(branches.fork(full.session, preset="standard-rollover"))
    fork.resume()
    assert "new_context" in provider.requests[-1].tools
    assert provider.requests[-1].text.count("THIRD") == 1


def test_what_does_not_fit_one_request_is_summarised_in_parts(full, provider):
    full.configure(context_window=4096)
    provider.window = 4096
    provider.always(lambda r: say(f"UP-TO-{len(provider.requests)}" if is_summary(r) else "OK"))
    full.send("Go on")
    first, second = filter(is_summary, provider.requests)
    assert "FIRST" in first.text
    assert "UP-TO-3" in second.text
    assert "UP-TO-4" in provider.requests[-1].text
    assert {request.status for request in provider.requests} == {200}


def test_an_overflow_is_summarised_in_smaller_requests(full, provider):
    provider.always(lambda request: overflow() if request.tokens > 3000 else say("Short."))
    full.send("Go on")
    assert [(c.method, c.reason) for c in full.events("checkpoint")] == [("summary", "overflow")]
    assert not full.events("error")


def test_a_summary_in_mid_turn_keeps_the_open_call_with_its_result(full, provider):
    todos = [{"content": words(900), "status": "someday"}]
    provider.script(call("todo_write", todos=todos), say("SUMMARY"), say("Done."))
    full.send("Make a plan")
    last = provider.requests[-1]
    assert [message.role for message in last.messages[-2:]] == ["assistant", "tool"]
    assert last.text.count("Make a plan") == 1


def test_recap_spends_one_call_on_a_note_when_there_is_no_handoff(new_chat, provider):
    chat = new_chat(preset="rollover-recap")
    chat.send(words(2000))
    provider.script(say("The keeper has found the key."))
    chat.compact()
    assert chat.notes == {"recap": "The keeper has found the key."}
    (checkpoint,) = chat.events("checkpoint")
    assert (checkpoint.method, "found the key" in checkpoint.text) == ("rollover", True)

    chat.send("continue")
    asked = len(provider.requests)
    chat.compact("A handoff of my own")
    assert len(provider.requests) == asked


def test_a_failed_recap_does_not_stop_the_rollover(new_chat, provider):
    chat = new_chat(preset="rollover-recap")
    chat.send(words(2000))
    provider.script(fail(400))
    chat.compact()
    assert (chat.meter.window, chat.notes) == (2, {})
    assert "went ahead without it" in chat.events("info")[0].text


def test_a_low_output_limit_does_not_cut_off_the_summary(full, provider):
    full.configure(output_limit=32)
    provider.script(say(words(300)))
    full.compact()
    assert full.meter.window == 2


def test_a_summary_longer_than_what_it_replaces_is_not_stored(new_chat, provider):
    chat = new_chat(preset="standard")
    chat.send(words(100))
    provider.script(say(words(1000)))
    chat.compact()
    assert (chat.meter.window, chat.events()[-1].source) == (1, "summary")


def test_the_recap_crosses_even_beside_a_large_paste(new_chat, provider):
    chat = new_chat(preset="rollover-recap")
    chat.send(words(3500))
    provider.script(say(words(1150, "STORY-SO-FAR")))
    chat.send(words(3500))
    assert provider.requests[-1].text.count(words(1150, "STORY-SO-FAR")) == 1


def test_a_summary_goes_on_without_the_tools_that_a_model_refuses(full, provider):
    provider.always(lambda request: no_tools() if request.tools else say("Fine."))
    full.configure(model="ollama:small", context_window=4096)
    full.send("Go on")
    assert (full.meter.window, full.events("error")) == (2, [])
    assert full.replays()


def test_a_reply_that_only_updated_the_plan_is_summarised(new_chat, provider):
    chat = new_chat(preset="standard")
    chat.send(words(3800))
    provider.script(calls(call("todo_write", todos=[]), text=words(1500) + words(1300, " MIDDLE")))
    chat.send("Write")
    assert any("MIDDLE" in request.text for request in filter(is_summary, provider.requests))


def test_every_unanswered_message_is_summarised_or_carried(new_chat, provider):
    chat = new_chat(preset="standard")
    provider.script(*[fail(400)] * 6)
    for number in range(6):
        chat.send(words(900, f"PART-{number}"))
    chat.compact()
    chat.resume()
    sent = "".join(request.text for request in provider.requests[6:])
    assert all(f"PART-{number}" in sent for number in range(6))


def test_a_typed_handoff_outlasts_a_failed_summary(full, provider):
    provider.script(fail(400))
    full.compact("MY-HANDOFF")
    full.compact()
    assert "MY-HANDOFF" in full.events("checkpoint")[0].text
