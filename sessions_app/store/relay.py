"""Passing wakes between server processes, through Redis.

Nothing depends on it but speed: while Redis is away, watchers poll the database.
"""

import asyncio
import logging
from typing import Any
from uuid import UUID, uuid4

import msgspec
from channels.layers import channel_layers
from django.conf import settings
from redis import Redis, RedisError

from sessions_app.context.errors import Refused

from . import drafts, live
from .drafts import Draft
from .threads import background_loop, db, spawn

logger = logging.getLogger(__name__)

GROUP = "rollover"
# A frame carries only a draft's end. A process that missed more takes the start from the database.
FRAME_CHARS = 4000
PING_SECONDS = 2


class Relay:
    def __init__(self) -> None:
        self.name = uuid4().hex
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
                await layer.group_add(GROUP, channel)
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._send(layer))
                    tasks.create_task(self._receive(layer, channel))
            except* (RedisError, OSError) as faults:
                logger.warning(
                    "Redis is not answering (%r); polling instead.", faults.exceptions[0]
                )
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
            await layer.group_send(GROUP, {"type": "wake", "sender": self.name, "frames": frames})

    async def _receive(self, layer: Any, channel: str) -> None:
        while True:
            message = await asyncio.wait_for(layer.receive(channel), PING_SECONDS * 3)
            if message["sender"] == self.name:
                continue
            for key, frame in message["frames"]:
                session_id = UUID(key)
                draft = frame and _splice(frame, live.draft_of(session_id))
                if frame and not draft:
                    (saved,) = await asyncio.gather(
                        db(drafts.saved, session_id), return_exceptions=True
                    )
                    draft = _splice(frame, saved if isinstance(saved, Draft) else None)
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


def start() -> None:
    try:
        with Redis.from_url(settings.REDIS_URL, socket_connect_timeout=5, retry=None) as redis:
            redis.ping()
    except (RedisError, ValueError) as error:
        raise Refused(f"Cannot use Redis at REDIS_URL: {error}") from None
    relay = Relay()
    live.relays.append(relay.post)
    spawn(relay.run())
