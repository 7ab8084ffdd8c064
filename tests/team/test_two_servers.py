import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import httpx
import pytest
from websockets.exceptions import ConnectionClosed

from tests.accounts.people import PASSWORD, secret_in
from tests.chat import eventually, words
from tests.provider import say, stall

from .viewers import Browser, read_until, stream


def texts(server, session, kind):
    return [event["text"] for event in server.events(session, kind)]


def settle(server, session):
    eventually(lambda: server.session(session)["status"] == "idle")


def test_messages_sent_to_both_at_once_are_each_answered_once(pair, provider):
    session = pair[0].new_session()
    provider.always(lambda request: say(f"To {request.messages[-1].text}"))
    with ThreadPoolExecutor(12) as threads:
        list(threads.map(lambda n: pair[n % 2].send(session, f"m{n}", wait=False), range(12)))
    settle(pair[1], session)
    asked = texts(pair[0], session, "user")
    assert sorted(asked) == sorted(f"m{n}" for n in range(12))
    assert texts(pair[1], session, "assistant") == [f"To {text}" for text in asked]
    assert len(provider.requests) == 12


def test_viewers_and_a_queued_message_on_one_reach_the_turn_on_the_other(pair, provider):
    running, other = pair
    session, go_on = running.new_session(context_window=8192), Event()
    reply = f"{words(900, 'Opening')} midway {words(950)} closing"  # longer than a relayed frame
    provider.script(say(reply, hold=go_on), say("Second answer"))
    running.send(session, "First", wait=False)
    with (
        Browser(other.url) as browser,
        browser.as_owner().socket(session) as socket,
        stream(other, session) as events,
    ):
        assert reply.startswith(events.until(lambda seen: "midway" in seen.text).text)
        assert "Opening" in read_until(socket, "midway")
        assert other.send(session, "Second", wait=False)["status"] == "running"
        go_on.set()
        events.until_logged(reply).until_logged("Second answer")
        read_until(socket, "Second answer")
    assert [event["seq"] for event in events.events] == list(range(1, len(events.events) + 1))


def test_stop_on_one_ends_the_turn_on_the_other_and_keeps_its_text(pair, provider):
    running, other = pair
    session = running.new_session()
    provider.script(stall("Half a reply"))
    running.send(session, "Go", wait=False)
    with stream(other, session) as events:
        events.until(lambda seen: seen.text == "Half a reply")
    assert other.api.post(f"/sessions/{session}/stop").json()["status"] == "idle"
    eventually(lambda: provider.requests[0].disconnected)
    assert texts(running, session, "assistant") == ["Half a reply"]


def test_a_sign_in_on_one_holds_on_the_other_and_signing_out_closes_its_socket(pair):
    session = pair[0].new_session()
    with Browser(pair[0].url) as first, Browser(pair[1].url) as second:
        second.cookies = first.as_owner().cookies
        with second.socket(session) as socket:
            pair[0].send(session, "Before")
            read_until(socket, "Before")
            first.submit("/accounts/sign-out/")
            with pytest.raises(ConnectionClosed):
                read_until(socket, "what never comes")


def test_removing_a_member_on_one_ends_their_turn_and_socket_on_the_other(pair, provider):
    provider.script(stall("Half a reply"))
    with Browser(pair[0].url) as owner, Browser(pair[1].url) as member:
        link = secret_in(
            owner.as_owner().submit("/accounts/invitations/", **{"invitation-name": "A"})
        )
        path = httpx.URL(link).path
        member.submit(path, username="leaver", password1=PASSWORD, password2=PASSWORD, page=path)
        token = secret_in(member.submit("/accounts/tokens/", **{"token-name": "A"}))
        member.headers["Authorization"] = f"Bearer {token}"
        session = member.post("/api/sessions", json={}).json()["id"]
        member.post(f"/api/sessions/{session}/messages", json={"text": "Go"})
        with member.socket(session) as socket:
            read_until(socket, "Half")
            owner.submit(
                re.search(r"/accounts/people/\d+/remove/", owner.get("/accounts/").text)[0]
            )
            with pytest.raises(ConnectionClosed):
                read_until(socket, "what never comes")
        eventually(lambda: provider.requests[0].disconnected)
        assert member.get("/api/sessions").status_code == 401


def test_hundreds_of_viewers_and_waiting_calls_leave_the_pool_free(pair, provider):
    """The pool holds 24. Each call carries a cookie too, as one from a browser would."""
    server, go_on = pair[1], Event()
    session, watched = server.new_session(), server.new_session()
    provider.script(say("Held for a while", hold=go_on))
    server.send(session, "Go", wait=False)
    with Browser(server.url) as browser, ThreadPoolExecutor(40) as threads, ExitStack() as held:
        held.callback(go_on.set)
        browser.as_owner().headers.update(server.api.headers)
        path, body = f"/api/sessions/{session}/messages?wait=true", {"text": "And", "steer": True}
        waiting = [threads.submit(browser.post, path, json=body) for _ in range(30)]
        eventually(lambda: len(server.events(session, "user")) == 31)
        for _ in range(30):
            held.enter_context(browser.stream("GET", f"/api/sessions/{watched}/stream"))
        for socket in threads.map(browser.socket, [watched] * 200):
            held.callback(socket.close_socket)
        assert server.send(server.new_session(), "Is there room?")["reply"] == "OK"
        go_on.set()
        assert {call.result().status_code for call in waiting} == {200}
