"""Passing wakes between server processes, through Redis.

Nothing depends on it but speed: while Redis is away, watchers poll the database.
"""

import asyncio
import logging
import socket
from contextlib import suppress
from hashlib import sha256
from typing import Any
from uuid import UUID, uuid4

import msgspec
from channels.layers import channel_layers
from django.conf import settings
from django.db import DatabaseError, connection
from redis import Redis, RedisError

from sessions_app.context.errors import Refused

from . import drafts, live
from .drafts import Draft
from .threads import background_loop, db, spawn

logger = logging.getLogger(__name__)

# A frame carries only a draft's end. A process that missed more takes the start from the database.
FRAME_CHARS = 4000
PING_SECONDS = 2


class Relay:
    def __init__(self, group: str) -> None:
        self.group = group
        self.name = uuid4().hex
        self.working = True
        self.outbox: dict[tuple[UUID, bool], Draft | None] = {}  # the latest of each is enough
        self.filled = asyncio.Event()

    def post(self, session_id: UUID, draft: Draft | None) -> None:
        background_loop().call_soon_threadsafe(self._queue, session_id, draft)

    def _queue(self, session_id: UUID, draft: Draft | None) -> None:
        self.outbox[session_id, draft is None] = draft
        self.filled.set()

    async def run(self) -> None:
        while True:
            layer = channel_layers.make_backend("default")
            try:
                channel = await layer.new_channel()
                await layer.group_add(self.group, channel)
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._send(layer))
                    tasks.create_task(self._receive(layer, channel))
            except* Exception as faults:
                if self.working:
                    cause = type(faults.exceptions[0]).__name__
                    logger.warning("Redis is not answering (%s); polling until it does.", cause)
                self.working = False
            await asyncio.gather(layer.flush(), asyncio.sleep(1), return_exceptions=True)

    async def _send(self, layer: Any) -> None:
        while True:
            # An empty batch is a ping: hearing our own shows that the subscription still works.
            ping = background_loop().call_later(PING_SECONDS, self.filled.set)
            await self.filled.wait()
            ping.cancel()
            self.filled.clear()
            batch, self.outbox = self.outbox, {}
            frames = [(str(key[0]), draft and _pack(draft)) for key, draft in batch.items()]
            await layer.group_send(
                self.group, {"type": "wake", "sender": self.name, "frames": frames}
            )

    async def _receive(self, layer: Any, channel: str) -> None:
        while True:
            message = await asyncio.wait_for(layer.receive(channel), PING_SECONDS * 3)
            if not self.working:
                logger.warning("Redis is answering again.")
                self.working = True
            if message["sender"] != self.name:
                for key, frame in message["frames"]:
                    await _deliver(UUID(key), frame)


async def _deliver(session_id: UUID, frame: dict[str, Any] | None) -> None:
    if frame is None:
        live.deliver(session_id, None)
        return
    with suppress(DatabaseError):
        draft = _splice(frame, live.draft_of(session_id))
        if draft := draft or _splice(frame, await db(drafts.saved, session_id)):
            live.deliver(session_id, draft)


def _pack(draft: Draft) -> dict[str, Any]:
    frame = msgspec.structs.asdict(draft)
    for field in ("text", "reasoning"):
        frame[field] = (max(len(frame[field]) - FRAME_CHARS, 0), frame[field][-FRAME_CHARS:])
    return frame


def _splice(frame: dict[str, Any], known: Draft | None) -> Draft | None:
    whole = {}
    for field in ("text", "reasoning"):
        offset, end = frame[field]
        start = getattr(known, field) if known and known.after_seq == frame["after_seq"] else ""
        if len(start) < offset:
            return None
        whole[field] = start[:offset] + end
    return Draft(**frame | whole)


def _group() -> str:
    """Named for the database itself, whose copies hold the same sessions and may share a Redis."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT system_identifier, current_database() FROM pg_control_system()")
            identity = cursor.fetchone()
    else:
        identity = socket.gethostname(), connection.settings_dict["NAME"]
    return f"rollover-{sha256(repr(identity).encode()).hexdigest()[:16]}"


def start() -> None:
    try:
        with Redis.from_url(settings.REDIS_URL, socket_timeout=5, retry=None) as redis:
            redis.ping()
    except (RedisError, ValueError, TypeError) as error:  # the last two from its options
        raise Refused(f"Cannot use Redis at REDIS_URL: {error}") from None
    relay = Relay(_group())
    live.relays.append(relay.post)
    spawn(relay.run())
