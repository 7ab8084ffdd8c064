from itertools import pairwise

from sessions_app.agent import keepsakes
from sessions_app.context.events import Todo
from tests.chat import words


def told(chat, window=1):
    notices = (n for n in chat.events("notice") if n.window == window and n.topic != "recall")
    return [(notice.topic, notice.level) for notice in notices]


def fill(chat, until_window=2, size=300):
    while chat.meter.window < until_window:
        chat.send(words(size))
        chat.forget()


def test_each_level_is_announced_once_a_window_and_before_the_checkpoint(chat, provider):
    fill(chat, until_window=3)
    assert told(chat) == [("open", 0), ("level", 0.25), ("level", 0.5), ("reminder", 0.75)]
    assert told(chat, 2)[-2:] == told(chat)[-2:]
    assert len(provider.requests) == len(chat.events("user")), "a notice never starts a turn"


def test_notices_are_appended_as_user_messages_so_the_prefix_holds(chat, provider):
    fill(chat, size=900)
    within = provider.requests[:-1]
    assert all(later.extends(earlier) for earlier, later in pairwise(within))
    marked = [m for m in within[-1].messages if m.text.startswith("[Notice from the app]")]
    assert [message.role for message in marked] == ["user"] * 4


def test_crossing_several_levels_gives_only_the_highest(chat):
    chat.send(words(4000))
    assert told(chat) == [("open", 0), ("level", 0.5)]


def test_levels_passed_at_the_opening_are_skipped(chat):
    chat.send(words(4000))
    chat.send(words(4000))
    chat.send("Thanks")
    assert told(chat, 2) == [("open", 0.5)]


def test_a_fallback_buffer_gives_one_last_chance(custom_chat, provider):
    chat = custom_chat(token_limit=4000, fallback_buffer=1500)
    fill(chat)
    assert [topic for topic, _ in told(chat)].count("last_chance") == 1
    assert 4500 < max(request.tokens for request in provider.requests) < 5600


def test_an_unknown_window_is_reported_once_and_gives_no_levels(new_chat):
    chat = new_chat(model="openai-chat:unlisted")
    chat.send(words(5000))
    chat.send(words(5000))
    assert [info.topic for info in chat.events("info")] == ["window_unknown"]
    assert told(chat) == [("open", 0)]
    assert (chat.meter.context_window, chat.meter.remaining) == (None, None)


def test_the_model_learns_of_the_users_edits_with_the_prefix_unchanged(chat, provider):
    chat.send("Hello")
    keepsakes.save_note(chat.session, "style", "British spelling", None)
    keepsakes.save_plan(chat.session, "Finish the essay", [Todo(content="Outline")], None)
    keepsakes.pin(chat.session, "Never touch production")
    chat.send("Go on")
    chat.send("And on")
    first, second, third = provider.requests
    assert second.extends(first)
    for change in ("British spelling", "Finish the essay", "Never touch production"):
        assert (second.text.count(change), third.text.count(change)) == (1, 1)


def test_each_window_opens_with_one_notice_that_gives_its_number(chat):
    fill(chat, until_window=3, size=3000)
    opened = [notice.text for notice in chat.events("notice") if notice.topic == "open"]
    assert [f"window {n} of 8,192 tokens" in text for n, text in enumerate(opened, 1)] == [True] * 3


def test_the_reminder_advises_saving_notes_and_rolling_over(chat):
    fill(chat, size=900)
    (reminder,) = (notice for notice in chat.events("notice") if notice.topic == "reminder")
    assert "save what matters with `notes`, then call `new_context`" in reminder.text
