from threading import Event

import pytest
from channels.testing import WebsocketCommunicator
from django.contrib.auth.models import User

from sessions_app.agent import actions
from sessions_app.context.events import Info
from sessions_app.store import events
from sessions_app.store.log import editing
from sessions_app.store.threads import db
from sessions_app.web import consumers
from sessions_app.web.routing import sockets
from tests.provider import cut, say


@pytest.fixture
def socket_for(client, owner, chat, settings, monkeypatch):
    monkeypatch.setattr(consumers, "ACCESS_CHECK_SECONDS", 0.02)
    client.force_login(owner)
    path = f"{chat.session.get_absolute_url()}socket/"

    def make(after=0, origin="http://app.test:8000"):
        cookie = client.cookies[settings.SESSION_COOKIE_NAME].OutputString([])
        headers = {"host": "app.test:8000", "cookie": cookie, "origin": origin}
        pairs = [(name.encode(), value.encode()) for name, value in headers.items() if value]
        return WebsocketCommunicator(sockets, f"{path}?language=en&after={after}", pairs)

    return make


async def is_accepted(socket):
    accepted, _ = await socket.connect(10)
    await socket.disconnect()
    return accepted


async def read_until(socket, text):
    frames = ""
    while text not in frames:
        frames += await socket.receive_from(10)
    return frames


async def close_code(socket):
    while (message := await socket.receive_output(10))["type"] != "websocket.close":
        pass
    await socket.disconnect()
    return message["code"]


async def test_only_the_pages_own_origin_may_connect(socket_for, settings):
    assert await is_accepted(socket_for())
    for origin in ("http://app.test:8001", "https://app.test:8000", "http://app.test", "null", ""):
        assert not await is_accepted(socket_for(origin=origin))
    settings.PUBLIC_URL = "https://chat.test"
    assert await is_accepted(socket_for(origin="https://chat.test"))
    assert not await is_accepted(socket_for(origin="http://chat.test"))


async def test_only_the_owner_may_connect_and_only_with_a_place_to_resume(socket_for, client):
    assert not await is_accepted(socket_for(after="x"))
    await db(lambda: client.force_login(User.objects.create(username="guest")))
    assert not await is_accepted(socket_for())


async def test_socket_resumes_after_the_last_event_seen(socket_for, chat):
    await db(chat.send, "Seen already")
    seen = await db(lambda: chat.session.last_seq)
    await db(chat.send, "Missed")
    socket = socket_for(after=seen)
    await socket.connect(10)
    frame = await socket.receive_from(10)
    assert (frame.count('data-role="user"'), ">Missed<" in frame) == (1, True)
    await socket.disconnect()


async def test_failed_attempt_is_cleared_before_the_next_one_streams(socket_for, chat, provider):
    hold = Event()
    provider.script(cut(say("Abandoned words", hold=hold)), say("Second attempt", hold=Event()))
    socket = socket_for()
    await socket.connect(10)
    await db(chat.post, "Hello")
    await read_until(socket, "Abandoned")
    hold.set()
    assert '"innerHTML:#draft"></div>' in await read_until(socket, "Second")
    await socket.disconnect()


async def test_viewer_far_behind_is_told_to_reload(socket_for, chat):
    def fill():
        chat.send("Hello")
        with editing(chat.session.pk) as log:
            for _ in range(events.BATCH):
                log.append(Info(topic="retry", text="Again"))
        chat.compact()

    await db(fill)
    socket = socket_for()
    await socket.connect(10)
    assert await close_code(socket) == consumers.RELOAD


@pytest.mark.parametrize("ending", ["signed out", "account removed", "session deleted"])
async def test_socket_closes_when_access_ends(socket_for, client, owner, chat, ending):
    endings = {
        "signed out": client.logout,
        "account removed": owner.delete,
        "session deleted": lambda: actions.delete(chat.session),
    }
    socket = socket_for()
    await socket.connect(10)
    await socket.receive_from(10)
    await db(endings[ending])
    assert await close_code(socket) == consumers.GONE
