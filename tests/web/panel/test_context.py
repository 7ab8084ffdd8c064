import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.chat import words
from tests.provider import call, say

PANELS = {
    "panel-context": 4,
    "panel-notes": 4,
    "panel-files": 4,
    "panel-settings": 4,
    "preview-rollover": 4,
}


@pytest.mark.parametrize("name", PANELS)
def test_a_blank_session_has_its_panels(client, url, name):
    assert client.get(url(name)).status_code == 200


def test_queries_do_not_grow_with_the_session(client, chat, url):
    def queries(address):
        with CaptureQueriesContext(connection) as made:
            assert client.get(address).status_code == 200
        return [query["sql"] for query in made]

    for windows in (1, 6):
        for _ in range(windows):
            chat.send("Go on")
            chat.compact()
        chat.send("And now?")
        made = {name: queries(url(name)) for name in PANELS}
        assert {name: len(sql) for name, sql in made.items()} == PANELS
        assert not any('"body"' in sql for sql in made["panel-context"])
        assert len(queries(url("request-seen", chat.events("assistant")[-1].seq))) == 6


def test_the_breakdown_fills_the_window_and_shows_the_cache(client, chat, url, provider):
    provider.script(say("Yes", usage={"input": 800, "cached": 600}))
    chat.send("Hello")
    shown = client.get(url("panel-context")).context
    assert sum(part.tokens for part in shown["segments"]) == 8192
    reminder, due = shown["marks"]
    assert reminder.tokens < due.tokens == chat.meter.used + chat.meter.until_rollover
    assert shown["cached_percent"] == 75


def test_the_chart_has_each_windows_peak_and_start(client, chat, url):
    chat.send(words(2000))
    chat.compact()
    [checkpoint] = chat.events("checkpoint")
    first, second = client.get(url("panel-context")).context["bars"]
    assert first.label == f"Window 1: {checkpoint.tokens_before:,} tokens"
    assert second.address == f"/sessions/{chat.session.pk}/?at={checkpoint.seq}"
    assert first.top < second.top


def test_the_window_can_be_lowered_but_not_below_what_must_fit(client, chat, url):
    chat.configure(instructions=words(3000))
    refused = client.post(url("panel-context"), {"context_window": 4096}).context["form"]
    assert "Choose a larger" in refused.errors["context_window"][0]
    client.post(url("panel-context"), {"context_window": "6,000"})
    assert chat.meter.context_window == 6000


def test_a_preview_changes_nothing_and_equals_the_rollover(client, chat, url):
    chat.send("Hello")
    before, typed = chat.session.last_seq, {"handoff": "Next:\r\nthe tests"}
    previewed = client.post(url("preview-window"), typed).context["checkpoint"]
    assert chat.session.last_seq == before
    client.post(url("preview-rollover"), typed)
    chat.wait()
    [written] = chat.events("checkpoint")
    assert "Next:\nthe tests" in written.text
    # The request for the rollover is itself logged, so the window's index ends one later.
    assert written.text.replace(f"-{before + 1},", f"-{before},") == previewed.text
    assert written.tail == previewed.tail


def test_a_long_handoff_is_refused_and_kept(client, chat, url):
    chat.send("Hello")
    response = client.post(url("preview-rollover"), {"handoff": words(9000)})
    assert "the limit here is" in response.context["form"].errors["handoff"][0]
    assert words(9000) in response.text


@pytest.mark.parametrize(
    ("preset", "says"), [("standard", "This preset summarises"), ("rollover-recap", "named recap")]
)
def test_a_preview_admits_to_a_model_call(client, chat, url, preset, says):
    chat.configure(preset=preset)
    chat.send("Hello")
    assert says in client.get(url("preview-rollover")).text


def test_what_the_model_saw_is_what_the_provider_got(client, chat, url, provider):
    chat.send("<i>First</i>")
    chat.compact("Carry on")
    provider.script(call("notes", action="list"), say("Done"))
    chat.send("Second")
    for reply, received in zip(chat.events("assistant"), provider.requests, strict=True):
        response = client.get(url("request-seen", reply.seq))
        assert response.context["matches"]
        for row, message in zip(response.context["rows"], received.messages, strict=True):
            assert row.text == message.text or message.calls
        assert "<i>" not in response.text
    assert client.get(url("request-seen", 1)).status_code == 404


@pytest.mark.parametrize(("digest", "says"), [("0" * 64, "does not match"), ("", "not made here")])
def test_a_request_that_cannot_be_vouched_for_says_so(client, chat, url, digest, says):
    chat.send("Hello")
    reply = chat.events("assistant")[0]
    row = chat.session.events.get(seq=reply.seq)
    row.body = row.body.replace(reply.request_digest, digest)
    row.save()
    assert says in client.get(url("request-seen", reply.seq)).text
