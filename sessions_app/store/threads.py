"""Where background work runs: one long-lived event loop, and threads for the database."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import Context
from threading import Lock, Thread
from typing import Any, ParamSpec, TypeVar

from django.db import close_old_connections

P = ParamSpec("P")
T = TypeVar("T")

_database = ThreadPoolExecutor(max_workers=8, thread_name_prefix="database")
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
    """Await blocking work, on threads that no view or other socket queues behind."""

    def call() -> T:
        try:
            return function(*args, **kwargs)
        finally:
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(_database, call)
