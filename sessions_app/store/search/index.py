"""The index's tables. The database says which passages hold a term; ranking.py does the rest.

A passage's id is its session's number followed by its position there, so the passages around it
have the ids around its own.
"""

import json
import struct
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID
from zlib import crc32

import msgspec
from django.db import connection, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from sessions_app.context.events import Event
from sessions_app.models import Session

from .passages import Passage, passages_of

POSITION_BITS = 32
BATCH_PASSAGES = 2_000


class Dialect(NamedTuple):
    each: str  # the values of a JSON array, as rows with a `value`
    conjunction: str
    enter: str
    forget: str
    sample: str
    newest: str


_SQLITE_MATCH = """
    SELECT (SELECT json_group_array(rowid) FROM (
        SELECT rowid FROM search_keys(query.value) ORDER BY rowid DESC LIMIT %s
    )) FROM json_each(%s) query"""
_POSTGRES_MATCH = """
    SELECT array_to_json(ARRAY(
        SELECT id FROM search_keys WHERE keys @@ query {order} LIMIT %s
    ))::text FROM unnest(ARRAY(SELECT json_array_elements_text(%s::json)::tsquery)) query"""
DIALECTS = {
    "sqlite": Dialect(
        each="SELECT value FROM json_each(%s)",
        conjunction=" ",
        enter="INSERT INTO search_keys (rowid, keys) SELECT id, keys FROM search_passage WHERE {}",
        forget="""INSERT INTO search_keys (search_keys, rowid, keys)
            SELECT 'delete', id, keys FROM search_passage WHERE {} ORDER BY id""",
        sample=_SQLITE_MATCH,
        newest=_SQLITE_MATCH,
    ),
    "postgresql": Dialect(
        each="SELECT json_array_elements_text(%s::json)",
        conjunction=" & ",
        enter="""INSERT INTO search_keys SELECT id, array_to_tsvector(string_to_array(keys, ' '))
            FROM search_passage WHERE {}""",
        forget="DELETE FROM search_keys WHERE id IN (SELECT id FROM search_passage WHERE {})",
        # GIN keeps no order, so asking for one reads every match.
        sample=_POSTGRES_MATCH.format(order=""),
        # The sum stops the planner from walking the primary key in place of GIN.
        newest=_POSTGRES_MATCH.format(order="ORDER BY id + 0 DESC"),
    ),
}


class Scope(NamedTuple):
    """The passages that a search may see. Each of them holds `key`."""

    key: str
    sessions: dict[int, UUID]  # by number
    size: int

    def session_of(self, passage_id: int) -> UUID | None:
        return self.sessions.get(passage_id >> POSITION_BITS)


def keys(*terms: str) -> str:
    """Terms are stored hashed: no engine parses them, and no deleted word lingers in FTS5."""
    return struct.pack(f">{len(terms)}I", *map(crc32, map(str.encode, terms))).hex(" ", 4)


def _run(sql: str, *params: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall()) if cursor.description else []


def _dialect() -> Dialect:
    return DIALECTS[connection.vendor]


def _listed(numbers: Iterable[int]) -> str:
    return ",".join(f"{number:d}" for number in numbers) or "NULL"


def _among(seqs: Collection[int]) -> str:
    """Given only the list, PostgreSQL reads all of a session that it has no statistics for."""
    return f"seq BETWEEN {min(seqs):d} AND {max(seqs):d} AND seq IN ({_listed(seqs)})"


def add(session: Session, events: Iterable[Event], texts: Mapping[str, str] = {}) -> None:
    """Index events within their append's transaction. `texts` has files' text, by digest."""
    passages = (passage for event in events for passage in passages_of(event, texts))
    while batch := list(islice(passages, BATCH_PASSAGES)):
        [(number, total)] = _run(
            """INSERT INTO search_session (session_id, passages) VALUES (%s, %s)
            ON CONFLICT (session_id)
            DO UPDATE SET passages = search_session.passages + excluded.passages
            RETURNING number, passages""",
            session.pk.hex,
            len(batch),
        )
        end = (number << POSITION_BITS) + total
        scopes = f"s{number} u{session.owner_id} "
        rows = [
            (id, number, p.seq, scopes + keys(*p.terms()), msgspec.json.encode(p))
            for id, p in enumerate(batch, end - len(batch))
        ]
        with connection.cursor() as cursor:
            cursor.executemany("INSERT INTO search_passage VALUES (%s, %s, %s, %s, %s)", rows)
        _run(_dialect().enter.format("id >= %s AND id < %s"), end - len(batch), end)


_OF_SESSION = "session = (SELECT number FROM search_session WHERE session_id = %s)"


@transaction.atomic(savepoint=False)
def _delete(session: Session, condition: str) -> None:
    _run(_dialect().forget.format(condition), session.pk.hex)
    _run(f"DELETE FROM search_passage WHERE {condition}", session.pk.hex)


def remove(session: Session, seqs: Collection[int]) -> None:
    if seqs:
        _delete(session, f"{_OF_SESSION} AND {_among(seqs)}")


@receiver(post_delete, sender=Session)
def _drop_with_session(instance: Session, **kwargs: Any) -> None:
    """Stands in for a foreign key, as when a user is deleted with their sessions."""
    _delete(instance, _OF_SESSION)
    _run("DELETE FROM search_session WHERE session_id = %s", instance.pk.hex)


def session_scope(session: Session) -> Scope:
    sessions, size = _numbered([session.pk])
    return Scope(f"s{min(sessions, default=0)}", sessions, size)


def user_scope(user: Any) -> Scope:
    owned = Session.objects.owned_by(user).order_by().values_list("pk", flat=True)
    return Scope(f"u{user.pk}", *_numbered(owned))


def _numbered(ids: Iterable[UUID]) -> tuple[dict[int, UUID], int]:
    by_hex = {id.hex: id for id in ids}
    rows = _run(
        "SELECT number, session_id, passages FROM search_session "
        f"WHERE session_id IN ({_dialect().each})",
        json.dumps(list(by_hex)),
    )
    return {number: by_hex[id] for number, id, _ in rows}, sum(size for *_, size in rows)


def holding(
    scope: Scope, groups: Sequence[Sequence[str]], limit: int, *, newest: bool = False
) -> list[list[int]]:
    """For each group of terms, the ids of up to `limit` passages that hold all of them."""
    dialect = _dialect()
    queries = [dialect.conjunction.join([*map(keys, group), scope.key]) for group in groups]
    rows = _run(dialect.newest if newest else dialect.sample, limit, json.dumps(queries))
    return [msgspec.json.decode(ids) for (ids,) in rows]


def ids_of(scope: Scope, seqs: Collection[int]) -> set[int]:
    if not seqs:
        return set()
    rows = _run(
        f"SELECT id FROM search_passage WHERE session IN ({_listed(scope.sessions)}) "
        f"AND {_among(seqs)}"
    )
    return {id for (id,) in rows}


_decoder = msgspec.json.Decoder(Passage)


def load(ids: Iterable[int]) -> dict[int, tuple[str, Passage]]:
    """Passages by id, each with the keys of its terms."""
    rows = _run(f"SELECT id, keys, body FROM search_passage WHERE id IN ({_listed(ids)})")
    return {id: (keys, _decoder.decode(body)) for id, keys, body in rows}
