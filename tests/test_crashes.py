"""kill -9 and a full disk, against the real server."""

import random
import threading
import time

import httpx
import psutil
import pytest

from tests.chat import eventually, words
from tests.provider import call, calls, say, stall


def test_after_a_kill_in_mid_reply_the_session_is_as_it_was_and_goes_on(new_server, provider):
    server = new_server()
    session = server.new_session()
    provider.script(call("notes", action="write", name="n", content="Kept"), say("Saved."))
    for _ in range(3):
        server.send(session, words(2600))
    notices = server.events(session, "notice")
    provider.script(stall("Half of a reply"))
    server.send(session, "In flight", wait=False)
    server.send(session, "Queued", wait=False)
    eventually(lambda: "Half of a reply" in saved_drafts(server))

    server.kill()
    server.start()
    assert (server.session(session)["status"], server.session(session)["meter"]["window"]) == (
        "idle",
        2,
    )
    assert server.api.get(f"/sessions/{session}/notes").json() == [{"name": "n", "content": "Kept"}]
    partial, pause = server.events(session)[-2:]
    assert (partial["text"], partial["finish"]) == ("Half of a reply", "partial")
    assert pause["reason"] == "interrupted"

    assert server.send(session, "After")["reply"] == "OK"
    assert server.events(session, "notice") == notices
    sent = provider.requests[-1].text
    assert [sent.count(text) for text in ("In flight", "Queued", "After")] == [1, 1, 1]
    assert server.command("verify").stdout == "7 requests checked\n"


def saved_drafts(server):
    script = "from sessions_app.models import Draft; print(*Draft.objects.values_list('body'))"
    return server.command("shell", "-c", script).stdout


def test_kills_at_random_moments_lose_nothing_that_was_acknowledged(new_server, provider):
    server, chance, acknowledged = new_server(), random.Random(3), []
    session = server.new_session(context_window=4096)
    batch = calls(call("notes", action="append", name="n", content="x"), call("new_context"))
    provider.always(lambda _: chance.choice([batch, say(words(200), rate=4000), say("OK")]))

    def send_until_killed(round_number):
        for number in range(20):
            text = f"message {round_number}-{number}."
            try:
                server.send(session, f"{text} {words(300)}", wait=number % 3 == 0)
            except httpx.TransportError:
                return
            acknowledged.append(text)

    for round_number in range(3):
        sender = threading.Thread(target=send_until_killed, args=[round_number])
        sender.start()
        eventually(lambda: len(acknowledged) >= 3 * (round_number + 1))  # noqa: B023
        time.sleep(chance.random() / 10)
        server.kill()
        sender.join()
        server.start()

    provider.always(say("OK"))
    assert server.send(session, "Still there?")["reply"] == "OK"
    stored = [event["text"].partition(". ")[0] + "." for event in server.events(session, "user")]
    assert [text for text in stored if text in acknowledged] == acknowledged
    delivered = [event["message_seq"] for event in server.events(session, "delivery")]
    assert delivered == [
        event["seq"] for event in server.events(session, "user") if event["queued"]
    ]
    assert server.command("verify").returncode == 0


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux's prlimit")
def test_a_full_disk_gives_an_error_and_damages_nothing(new_server, provider):
    server = new_server(DATABASE_URL=None, REDIS_URL=None)
    process, unlimited = psutil.Process(server.process.pid), psutil.RLIM_INFINITY
    session = server.new_session()
    server.send(session, "Before")

    def fill_the_disk(request):
        process.rlimit(psutil.RLIMIT_FSIZE, (1, unlimited))
        return say("A reply with nowhere to go")

    provider.script(fill_the_disk)
    assert "disk" in server.send(session, "During")["error"]
    refused = server.api.post(f"/sessions/{session}/messages", json={"text": "Refused"})
    assert (refused.status_code, "disk" in refused.json()["detail"]) == (503, True)

    process.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
    eventually(lambda: server.session(session)["status"] == "idle")
    assert server.send(session, "After")["reply"] == "OK"
    assert [event["text"] for event in server.events(session, "user")] == [
        "Before",
        "During",
        "After",
    ]
    assert "A reply with nowhere to go" in provider.requests[-1].text
    assert server.command("verify").returncode == 0
