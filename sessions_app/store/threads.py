"""Where background work runs: one long-lived event loop, and threads for the database."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import Context
from functools import partial
from threading import Lock, Thread
from typing import Any, ParamSpec, TypeVar

from django.db import close_old_connections

P = ParamSpec("P")
T = TypeVar("T")

_database = ThreadPoolExecutor(max_workers=8, thread_name_prefix="database")
_slow = ThreadPoolExecutor(max_workers=8, thread_name_prefix="slow")
_starting = Lock()
_loop: asyncio.AbstractEventLoop | None = None


def background_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            Thread(target=_loop.run_forever, name="background", daemon=True).start()
        return _loop


def spawn(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Run `work` in the background, free of the context of the request that asked for it."""
    return Context().run(asyncio.run_coroutine_threadsafe, work, background_loop())


async def db(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Await brief database work, on threads that no view or slow tool can hold up."""
    return await _run_on(_database, partial(function, *args, **kwargs))


async def slow(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Await blocking work that may take seconds."""
    return await _run_on(_slow, partial(function, *args, **kwargs))


async def _run_on(threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    def call() -> T:
        try:
            return work()
        finally:
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(threads, call)
