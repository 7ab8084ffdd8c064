import threading
from itertools import pairwise

import pytest

from sessions_app.agent.attachments import read_upload
from tests.chat import words
from tests.provider import call, fail, overflow, say

UNLISTED = "openai-chat:unlisted"


@pytest.mark.parametrize("model", [UNLISTED, "openai:x", "anthropic:x", "google:x"])
@pytest.mark.parametrize("in_stream", [False, True])
def test_an_overflow_is_recovered_from_on_every_protocol(new_chat, provider, model, in_stream):
    chat = new_chat(model=model, context_window=32_000)
    chat.send(words(5000))
    provider.script(overflow(in_stream=in_stream))
    chat.send("Go on")
    assert [c.reason for c in chat.events("checkpoint")] == ["overflow"]
    assert not chat.events("error")


def test_each_retry_is_smaller_and_there_are_two_at_most(chat, provider):
    chat.send(words(1000))
    provider.always(overflow())
    chat.send(words(3000, "PASTE"))
    sizes = [request.tokens for request in provider.requests[1:]]
    assert len(sizes) == 3
    assert all(later < earlier for earlier, later in pairwise(sizes))
    assert chat.events("error")[0].source == "window"

    provider.always(say("OK"))
    chat.send("Hello again")
    assert chat.events()[-1].text == "OK"


def test_a_size_named_in_the_error_is_learnt(new_chat, provider):
    provider.window = 6000
    chat = new_chat(model=UNLISTED)
    for _ in range(10):
        chat.send(words(1700))
    assert chat.meter.context_window == 6000
    assert [request.status for request in provider.requests].count(400) == 1
    assert not chat.events("error")


def test_a_huge_paste_reaches_a_small_model_that_names_no_size(new_chat, provider):
    provider.always(lambda request: overflow() if request.tokens > 4000 else say("OK"))
    chat = new_chat(model=UNLISTED)
    chat.send(words(60_000, "PASTE"))
    assert chat.events()[-1].text == "OK"


def test_a_fresh_window_that_overflows_stops_and_names_what_does_not_fit(chat, provider):
    provider.always(overflow())
    chat.send("Hello")
    assert (len(provider.requests), chat.meter.window) == (1, 1)
    assert "500 for the system prompt and tools" in chat.events("error")[0].text


def test_an_output_limit_that_overflows_is_lowered_with_no_rollover(new_chat, provider):
    provider.window = 8000
    chat = new_chat(model=UNLISTED, output_limit=50_000)
    chat.send("Hello")
    assert (chat.events()[-1].text, chat.meter.window) == ("OK", 1)


def test_a_rate_limit_that_mentions_tokens_is_not_an_overflow(chat, provider):
    chat.send(words(3000))
    provider.script(
        fail(429, "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000")
    )
    chat.send("Go on")
    assert (chat.events()[-1].text, chat.meter.window) == ("OK", 1)


@pytest.mark.parametrize("size", [150, 900])
def test_silent_truncation_is_noticed_from_the_usage_report(new_chat, provider, size):
    provider.window, provider.truncates = 4096, True
    chat = new_chat(model="ollama:scripted", context_window=32_000)
    for _ in range(6000 // size):
        chat.send(words(size))
    assert "silently cut" in chat.events("info")[0].text
    assert chat.meter.context_window == 4096
    assert chat.events("checkpoint")[0].reason == "overflow"
    assert len(chat.events("assistant")) == len(chat.events("user"))


def test_a_reply_that_the_window_cut_short_goes_on_in_the_next(new_chat, provider):
    provider.window = 8192
    chat = new_chat()
    chat.send(words(3500))
    provider.script(say(words(3000, "START")), say("the END."))
    chat.send(words(2500, "WRITE"))
    assert [reply.finish for reply in chat.events("assistant")] == ["done", "window", "done"]
    last = provider.requests[-1]
    assert "Continue exactly where it ends" in last.messages[-1].text
    assert last.text.count("WRITE") == 1


def test_a_reply_that_the_limit_cut_short_is_marked_and_can_be_continued(new_chat, provider):
    chat = new_chat(output_limit=50)
    provider.script(say(words(200)), say("the END."))
    chat.send("Write")
    assert chat.events("assistant")[0].finish == "limit"
    assert chat.state.can_continue
    chat.resume()
    assert "Continue exactly where it ends" in provider.requests[-1].messages[-1].text
    assert chat.meter.window == 1


def test_a_proxy_that_adds_its_own_prompt_is_not_taken_to_truncate(new_chat, provider):
    provider.always(lambda request: say("OK", usage={"input": request.tokens + 1500}))
    chat = new_chat(model=UNLISTED, context_window=128_000)
    chat.send("Hello")
    chat.send(words(10_000))
    assert (chat.meter.window, chat.meter.context_window) == (1, 128_000)


def test_the_user_can_overrule_a_learnt_window(new_chat, provider):
    chat = new_chat(model=UNLISTED)
    chat.send(words(3000))
    provider.script(overflow(window=4096))
    chat.send("Go on")
    assert chat.meter.context_window == 4096
    chat.configure(context_window=32_000)
    assert chat.meter.context_window == 32_000


def test_go_on_keeps_a_request_that_kept_overflowing(chat, provider):
    provider.script(call("notes", action="list"), *[overflow()] * 3, call("new_context"))
    chat.send(words(3000, "TASK"))
    assert chat.events()[-1].source == "window"
    chat.send("Go on")
    assert provider.requests[-1].text.count("TASK") == 1


def test_one_models_window_is_not_learnt_for_the_next(new_chat, provider):
    chat, hold = new_chat(model="ollama:scripted"), threading.Event()
    chat.send(words(2000))
    provider.script(say("From half of it", usage={"input": 2000}, hold=hold))
    chat.post(words(4000))
    provider.wait_for(2)
    chat.configure(model=UNLISTED, context_window=32_000)
    hold.set()
    chat.wait()
    assert chat.meter.context_window == 32_000


def test_an_absurd_usage_report_does_not_jam_the_session(chat, provider):
    provider.script(say("One", usage={"input": 10**19}))
    chat.send("Hello")
    chat.send("Again")
    assert chat.events()[-1].text == "OK"


def test_an_attached_document_is_excerpted_for_the_retry_and_not_dropped(new_chat, provider):
    provider.script(overflow(window=4096))
    document = read_upload("a.txt", f"START {words(4000)} END".encode())
    new_chat(preset="minimal").send("Summarise it", attachments=[document])
    retry = provider.requests[1].messages[-1].text
    assert all(part in retry for part in ("START", "left out here", "END", "Summarise it"))
