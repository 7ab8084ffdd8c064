"""Waking whoever watches a session. A wake carries no data, so a slow watcher piles up nothing."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from uuid import UUID

from cachetools import TTLCache

from .drafts import Draft


class Watcher:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._woken = asyncio.Event()
        self._logged = False

    def wake(self, logged: bool) -> None:
        with suppress(RuntimeError):  # its loop has just closed
            self._loop.call_soon_threadsafe(self._set, logged)

    def _set(self, logged: bool) -> None:
        self._logged |= logged
        self._woken.set()

    async def wait(self, poll_seconds: float) -> bool:
        """Wait for news, and say whether the database needs reading again.

        It does after `poll_seconds` of silence too, for writers that have no way to wake us.
        """
        poll = self._loop.call_later(poll_seconds, self._set, True)
        try:
            await self._woken.wait()
        finally:
            poll.cancel()
        self._woken.clear()
        logged, self._logged = self._logged, False
        return logged


_guard = Lock()
_watchers: dict[UUID, set[Watcher]] = {}
_drafts: TTLCache[UUID, Draft] = TTLCache(maxsize=10_000, ttl=60)
# Told of what happens here, to pass it on to other processes (see relay.py).
relays: list[Callable[[UUID, Draft | None], None]] = []


@contextmanager
def watching(session_id: UUID) -> Iterator[Watcher]:
    watcher = Watcher()
    with _guard:
        _watchers.setdefault(session_id, set()).add(watcher)
    try:
        yield watcher
    finally:
        with _guard:
            _watchers[session_id].remove(watcher)
            if not _watchers[session_id]:
                del _watchers[session_id]


def announce(session_id: UUID, draft: Draft | None = None) -> None:
    """Say that the session has changed in the database or, with a `draft`, that this has grown."""
    deliver(session_id, draft)
    for relay in relays:
        relay(session_id, draft)


def deliver(session_id: UUID, draft: Draft | None) -> None:
    with _guard:
        if draft:
            _drafts[session_id] = draft
        watchers = tuple(_watchers.get(session_id, ()))
    for watcher in watchers:
        watcher.wake(logged=draft is None)


def draft_of(session_id: UUID) -> Draft | None:
    with _guard:
        return _drafts.get(session_id)
