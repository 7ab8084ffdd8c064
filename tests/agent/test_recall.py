import pytest

from sessions_app.agent import branches
from sessions_app.agent.recall import CLOSING
from sessions_app.context.room import room_in
from tests.chat import words
from tests.provider import say

FACT = "The boiler's service code is 7391."
QUESTION = "What was the code for the boiler?"


def leave_behind(chat, *messages):
    """Say each message, and roll over with all of them beyond the tail's reach."""
    for message in [*messages, words(1000)]:
        chat.send(message)
    chat.compact()


def recalls(chat):
    return [notice for notice in chat.events("notice") if notice.topic == "recall"]


def test_a_fact_from_an_earlier_window_follows_the_question_as_a_dated_quotation(chat, provider):
    leave_behind(chat, FACT)
    chat.send(QUESTION)
    [notice], source = recalls(chat), chat.events("user")[0]
    assert f"[seq {source.seq}, user, {source.at:%Y-%m-%d}] {FACT}" in notice.text
    assert source.seq in notice.sources
    sent = provider.requests[-1].text
    assert sent.index(QUESTION) < sent.index(FACT) < sent.index(CLOSING)
    assert chat.replays()


def test_the_reply_to_a_matching_question_comes_with_it(chat, provider):
    provider.script(say("8443, behind nginx."))
    leave_behind(chat, "Which port does staging use?")
    chat.send("Remind me of the staging port")
    assert "8443, behind nginx." in provider.requests[-1].text


def test_small_talk_recalls_nothing(chat):
    talk = ["Thanks, that works!", "continue", "Shorter, please", "好的，谢谢", "Great 👍"]
    talk += ["Fair enough", "Take care, and enjoy the weekend"]
    leave_behind(chat, " ".join(talk))
    for message in talk:
        chat.send(message)
    assert recalls(chat) == []


def test_a_pleasantry_is_a_subject_when_it_is_asked_about(chat, provider):
    leave_behind(chat, "We go sailing at the weekend.")
    chat.send("What about the weekend?")
    assert "sailing" in provider.requests[-1].text


def test_nothing_is_recalled_twice_in_a_window(chat, provider):
    leave_behind(chat, FACT)
    chat.send(QUESTION)
    chat.send("And the boiler's service code again?")
    assert provider.requests[-1].text.count(FACT) == 1


def test_what_the_window_holds_is_not_recalled(chat, provider):
    leave_behind(chat)
    chat.send(FACT)
    chat.send(QUESTION)
    assert provider.requests[-1].text.count(FACT) == 1


def test_a_rejected_reply_is_not_recalled(chat, provider):
    provider.script(say("The boiler code is 1111."), say("The boiler code is 2222."))
    chat.send("Look it up.")
    branches.regenerate(chat.session, chat.events("assistant")[0].seq)
    chat.wait()
    leave_behind(chat)
    chat.send(QUESTION)
    assert "2222" in provider.requests[-1].text
    assert "1111" not in provider.requests[-1].text


@pytest.mark.parametrize(
    ("filler", "fact", "question"),
    [
        (words(150), FACT, QUESTION),
        ("今天天气晴朗。" * 70, "锅炉的密码是7391。", "锅炉密码是多少？"),
    ],
    ids=["English", "Chinese"],
)
def test_a_long_passage_is_narrowed_to_its_match_in_the_smallest_window(
    new_chat, filler, fact, question
):
    chat = new_chat(context_window=4096)
    leave_behind(chat, f"{filler} {fact} {filler}")
    chat.send(question)
    [notice] = recalls(chat)
    assert fact in notice.text
    assert notice.tokens <= room_in(chat.state).recall + 10
