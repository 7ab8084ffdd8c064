"""Owns this process's running turns, so that they go on when a tab closes."""

import asyncio
import logging
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError, transaction
from msgspec.structs import replace

from sessions_app.context.checkpoint import DoesNotFit
from sessions_app.context.errors import Refused
from sessions_app.context.events import Error
from sessions_app.llm import client
from sessions_app.store import drafts, leases, live, schema
from sessions_app.store.drafts import Draft
from sessions_app.store.log import LeaseLost, Log, editing
from sessions_app.store.threads import db, spawn

from . import halting
from .lease import Lease
from .summariser import SummaryFailed
from .tools.registry import close_remote_tools
from .turn import run_turns

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.5  # how soon a Stop from another process is seen
TICKS_PER_SAVE = 2
TICKS_PER_RENEWAL = 8
SWEEP_SECONDS = 2.0
REPORT_TRIES = 15

_turns: dict[str, tuple[UUID, Future[None]]] = {}
_ticker: asyncio.Task[None] | None = None


def start(log: Log) -> None:
    """Take the session's lease, and run its turn once `log` is committed."""
    lease = Lease(log.session, log.state, leases.claim(log.session))

    def launch() -> None:
        turn = spawn(_run(lease))
        _turns[lease.holder] = lease.session_id, turn
        turn.add_done_callback(lambda _: _turns.pop(lease.holder))

    transaction.on_commit(launch)


def cancel(holder: str) -> None:
    """Drop a turn whose lease is gone, closing its connection to the provider."""
    if running := _turns.get(holder):
        running[1].cancel()


async def _run(lease: Lease) -> None:
    global _ticker
    if _ticker is None or _ticker.done():
        _ticker = asyncio.create_task(_tick())
    try:
        await run_turns(lease)
    except LeaseLost:
        pass
    except Exception as fault:
        await _report(lease, _as_error(fault))


def _as_error(fault: Exception) -> Error:
    match fault:
        case SummaryFailed():
            return Error(text=f"{fault} Nothing was replaced.", source="summary")
        case DoesNotFit():
            return Error(text=str(fault), source="window")
        case Refused():
            return Error(text=str(fault))
        case DatabaseError():
            return Error(text=schema.describe_fault(fault), source="app")
    logger.exception("A turn failed")
    return Error(text="The turn failed on a fault in Rollover; see the server's log.", source="app")


async def _report(lease: Lease, error: Error) -> None:
    """Log the fault. While the database cannot take it, viewers get it from memory."""
    for _ in range(REPORT_TRIES):
        try:
            await lease.edit(halting.halt, error)
        except LeaseLost:
            return
        except DatabaseError:
            draft = drafts.newest(lease.state, live.draft_of(lease.session_id))
            draft = draft or Draft(after_seq=lease.state.seq)
            live.announce(lease.session_id, replace(draft, fault=error.text))
            await asyncio.sleep(1)
        else:
            return


def _held() -> dict[str, UUID]:
    return {holder: session_id for holder, (session_id, _) in _turns.copy().items()}


async def _tick() -> None:
    """Keep every running turn's lease and draft, with one query for all of them."""
    for tick in count(1):
        await asyncio.sleep(TICK_SECONDS)
        if not (held := _held()):
            return
        with suppress(DatabaseError):  # The turn itself will meet the fault and report it.
            standing = await db(_keep, held, tick)
            for holder in held.keys() - standing:
                cancel(holder)


def _keep(held: dict[str, UUID], tick: int) -> set[str]:
    if tick % TICKS_PER_RENEWAL == 0:
        leases.renew(held)
    standing = leases.standing(held)
    if tick % TICKS_PER_SAVE == 0:
        shown = {held[holder]: live.draft_of(held[holder]) for holder in standing}
        drafts.save({session_id: draft for session_id, draft in shown.items() if draft})
    return standing


async def sweep() -> None:
    """Close the turns of dead processes, for as long as this one runs."""
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        with suppress(DatabaseError, ObjectDoesNotExist):
            await db(halting.recover_all, _held().values())


def shut_down() -> None:
    """Leave every running turn ready to be continued."""
    for holder, session_id in _held().items():
        with suppress(LeaseLost, DatabaseError), editing(session_id, holder) as log:
            halting.halt(log, halting.interruption())
        cancel(holder)
    for closing in (client.close(), close_remote_tools()):
        with suppress(TimeoutError):
            spawn(closing).result(timeout=5)
