"""A search: ask the index who holds each term, read the likeliest passages, and rank them."""

from collections import Counter
from collections.abc import Collection, Mapping
from math import sqrt
from typing import Any
from uuid import UUID

from msgspec.structs import asdict

from sessions_app.models import Session

from . import index, ranking, words
from .passages import Passage, split
from .query import Query, parse
from .ranking import Term

MAX_HOLDERS = 3_000


class Hit(Passage, frozen=True, kw_only=True):
    session_id: UUID
    score: float


def find(session: Session, query: str, limit: int = 10, exclude: Collection[int] = ()) -> list[Hit]:
    """The best passages of one session, leaving out the events whose seq is in `exclude`."""
    return _search(index.session_scope(session), parse(query), limit, exclude)


def find_everywhere(user: Any, query: str, limit: int = 10) -> list[Hit]:
    return _search(index.user_scope(user), parse(query), limit, ())


def _search(scope: index.Scope, query: Query, limit: int, exclude: Collection[int]) -> list[Hit]:
    hidden = index.ids_of(scope, exclude)
    weights = query.weights | dict.fromkeys([*query.dates, *query.speakers], 1.0)
    terms = {}
    for name, ids in zip(
        weights, index.holding(scope, [[t] for t in weights], MAX_HOLDERS), strict=True
    ):
        holders = len(ids) if len(ids) < MAX_HOLDERS else sqrt(MAX_HOLDERS * scope.size)
        terms[name] = Term(
            weights[name] * ranking.rarity(holders, scope.size),
            dict.fromkeys(set(ids) - hidden, 1.0),
        )
    pool = ranking.top(ranking.own_scores(terms.values()), 3 * limit + 50)
    rows = index.load(pool)
    scores = ranking.scores(
        terms.values(), {id for id, (_, p) in rows.items() if query.admits(p.text)}
    )
    return [
        Hit(**asdict(rows[id][1]), session_id=session_id, score=scores[id])
        for id in ranking.top(scores, limit)
        if (session_id := scope.session_of(id))
    ]


def rank_texts(query: str, texts: Mapping[str, str]) -> list[tuple[str, str]]:
    """The name and best passage of each text that matches, best first. Names are searched too."""
    parsed = parse(query)
    passages = [(name, piece) for name, text in texts.items() for _, piece in split(text)]
    counts = [Counter(words.terms(f"{name} {piece}")) for name, piece in passages]
    terms = []
    for term, weight in parsed.weights.items():
        held = {i: ranking.strength(c[term], c.total()) for i, c in enumerate(counts) if term in c}
        terms.append(Term(weight * ranking.rarity(len(held), len(passages)), held))
    best: dict[str, str] = {}
    for i in ranking.top(ranking.own_scores(terms), len(passages)):
        if parsed.admits(" ".join(passages[i])):
            best.setdefault(*passages[i])
    return list(best.items())
