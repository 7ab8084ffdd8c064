"""Appending to a session's log, together with the tables that are derived from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import TypeVar
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from msgspec.structs import replace

from sessions_app import models
from sessions_app.context import codec, tokens
from sessions_app.context.events import (
    UNDATED,
    Assistant,
    Checkpoint,
    Event,
    FileWrite,
    NoteWrite,
    User,
)
from sessions_app.models import Session

from . import events, files, live, notes, search

E = TypeVar("E", bound=Event)

_LARGEST_INTEGER = 2**31 - 1  # that a column holds; a provider may report anything
_COLUMNS = [field.attname for field in Session._meta.concrete_fields]


class LeaseLost(Exception):
    """The turn was stopped, or taken for dead, or its session was deleted."""


class Log:
    """One transaction's view of a session. Changes to `session` are saved with the events."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.state = events.state_of(session).copy()
        self._before = copy(session)
        self._appended: list[Event] = []
        self._rows: list[models.Event] = []
        self._unindexed: list[int] = []

    @property
    def next_seq(self) -> int:
        return self.state.seq + 1

    def append(self, event: E) -> E:
        """Give `event` its place, date and size, and add it."""
        stamped = replace(
            codec.well_formed(event),
            seq=self.next_seq,
            window=self.state.window + isinstance(event, Checkpoint),
            at=timezone.now() if event.at == UNDATED else event.at,
        )
        priced: E = tokens.priced(stamped)  # type: ignore[assignment]
        self.restore(priced)
        return priced

    def restore(self, event: Event) -> None:
        """Add an event exactly as it is, as a fork or a lossless import does."""
        if isinstance(event, NoteWrite):
            notes.record(self.session, event)
        elif isinstance(event, FileWrite):
            versions = self.state.standing.files
            self._unindexed += (old.seq for old in versions if old.file.name == event.file.name)
        elif isinstance(event, User | Assistant):
            self.session.preset_locked = True
            self.session.active_at = event.at
        self._unindexed += events.undone_by(event)
        self._rows.append(
            models.Event(
                session_id=self.session.pk,
                seq=event.seq,
                window=event.window,
                kind=event.kind,
                used=min(self.state.used, _LARGEST_INTEGER),
                body=codec.encode(event),
            )
        )
        self._appended.append(event)
        self.state.apply(event)

    def _save(self) -> None:
        session = self.session
        if self._appended:
            session.last_seq = self.state.seq
            models.Event.objects.bulk_create(self._rows)
            digests = [e.file.digest for e in self._appended if isinstance(e, FileWrite)]
            search.add(session, self._appended, files.texts(session, digests))
            search.remove(session, self._unindexed)
        changed = [
            name for name in _COLUMNS if getattr(session, name) != getattr(self._before, name)
        ]
        if changed:
            session.save(update_fields=changed)
            transaction.on_commit(self._publish)

    def _publish(self) -> None:
        events.remember(self.session.pk, self.state)
        live.announce(self.session.pk)


@contextmanager
def editing(session_id: UUID, lease: str | None = None) -> Iterator[Log]:
    """Hold a session for one transaction. With a `lease`, only while that still stands."""
    with transaction.atomic():
        try:
            session = Session.objects.select_for_update().get(pk=session_id)
        except Session.DoesNotExist:
            if lease is None:
                raise
            raise LeaseLost from None
        if lease is not None and session.lease_holder != lease:
            raise LeaseLost
        log = Log(session)
        yield log
        log._save()
