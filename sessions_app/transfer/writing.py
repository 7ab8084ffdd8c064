"""Writes an import in short transactions, unseen until all of it is in."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from django.contrib.auth.models import User as Account
from django.db import connection, transaction

from sessions_app.agent import actions
from sessions_app.models import Session
from sessions_app.store import leases

T = TypeVar("T")

# Work is weighed in characters of text. One transaction's worth takes some tens of milliseconds.
TRANSACTION_WEIGHT = 100_000
EVENT_WEIGHT = 400
SESSION_WEIGHT = 8_000
# When an import on another machine, or a fork, is taken for dead.
LONGEST_IMPORT = timedelta(days=1)


class Job(NamedTuple):
    """A write whose input has been read already, so that no lock is held while parsing."""

    weight: int
    write: Callable[[], object]


def batches(items: Iterable[T], weigh: Callable[[T], int]) -> Iterator[tuple[list[T], int, bool]]:
    """A transaction's worth of `items` at a time, with its weight and whether it is the last."""
    batch: list[T] = []
    weight = 0
    for item in items:
        if weight >= TRANSACTION_WEIGHT:
            yield batch, weight, False
            batch, weight = [], 0
        batch.append(item)
        weight += weigh(item)
    yield batch, weight, True


class Staging:
    """The sessions of one import. They bear its process's name, but no lease: no turn runs."""

    def __init__(self, owner: Account, after_commit: Callable[[], object]) -> None:
        self.owner = owner
        self.ids: list[UUID] = []
        self._holder = leases.claim(Session())
        self._after_commit = after_commit

    def new_session(self, **fields: Any) -> Session:
        session = Session(owner=self.owner, complete=False, lease_holder=self._holder, **fields)
        self.ids.append(session.pk)
        return session

    def run(self, jobs: Iterable[Job]) -> None:
        for batch, _weight, _last in batches(jobs, lambda job: job.weight):
            with _taking_turns():
                for job in batch:
                    job.write()
            self._after_commit()

    def publish(self) -> list[Session]:
        staged = Session.objects.filter(owner=self.owner, lease_holder=self._holder)
        with transaction.atomic():
            sessions = {session.pk: session for session in staged}
            staged.update(complete=True, lease_holder="")
        for session in sessions.values():
            session.complete, session.lease_holder = True, ""
        return [sessions[pk] for pk in self.ids]

    def discard(self) -> None:
        _remove(Session.objects.filter(owner=self.owner, lease_holder=self._holder))


def remove_leftovers() -> None:
    """Delete what a killed import or fork had written."""
    unfinished = Session.objects.filter(complete=False).only("lease_holder", "created_at")
    _remove(
        session
        for session in unfinished
        if leases.is_abandoned(session.lease_holder or "///", session.created_at + LONGEST_IMPORT)
    )


def _remove(sessions: Iterable[Session]) -> None:
    for session in sessions:
        with _taking_turns():
            actions.delete(session)


@contextmanager
def _taking_turns() -> Iterator[None]:
    """A transaction, then a pause. SQLite's other writers poll for its lock, so need a gap."""
    with transaction.atomic():
        started = time.monotonic()
        yield
    if connection.vendor == "sqlite":
        busy = Session.objects.filter(lease_until__isnull=False).exists()
        time.sleep(min((time.monotonic() - started) * (1 if busy else 0.1), 0.2))
