"""A search: ask the index who holds each term, read the likeliest passages, and rank them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from math import sqrt
from typing import Any
from uuid import UUID

from msgspec.structs import asdict

from sessions_app.models import Session

from . import index, labels, ranking, words
from .passages import Passage, split
from .query import Query, parse, subject_of
from .ranking import Term

# A term in more passages than this is common: it is not followed to every one of them.
SEARCH_HOLDERS = 3_000
RECALL_HOLDERS = 400
PHRASE_CANDIDATES = 10_000
# A speaker's name in the text is mostly someone else addressing them.
MENTION_WEIGHT = 0.2
# A recalled hit must be unlikely by chance, and not far behind the best. After a message that asks
# nothing, all but the best must share more than one word with it.
ASKED_RARITY = 0.5
UNASKED_RARITY = 1.25
RECALL_SHARE_OF_BEST = 0.4


class Hit(Passage, frozen=True, kw_only=True):
    session_id: UUID
    score: float


def find(
    session: Session,
    query: str,
    limit: int = 10,
    exclude: Collection[int] = (),
    only: Collection[int] | None = None,
) -> list[Hit]:
    """The best passages of one session. `exclude` and `only` hold the seqs of events."""
    return Search(index.session_scope(session), parse(query), exclude, only).hits(limit)


def find_everywhere(user: Any, query: str, limit: int = 10) -> list[Hit]:
    return Search(index.user_scope(user), parse(query)).hits(limit)


def find_related(
    session: Session, message: str, limit: int, exclude: Collection[int] = ()
) -> list[Hit]:
    """Only the strong hits for what a message is about, at a cost that has a low bound."""
    if not (query := subject_of(message)).weights:
        return []
    scope = index.session_scope(session)
    hits = Search(scope, query, exclude, thorough=False).hits(limit)
    unique = ranking.rarity(1, scope.size)  # what a word that was said only once scores
    return [
        hit
        for place, hit in enumerate(hits)
        if hit.score >= RECALL_SHARE_OF_BEST * hits[0].score
        and hit.score >= unique * (ASKED_RARITY if query.asks or place == 0 else UNASKED_RARITY)
    ]


class Search:
    def __init__(
        self,
        scope: index.Scope,
        query: Query,
        exclude: Collection[int] = (),
        only: Collection[int] | None = None,
        thorough: bool = True,
    ) -> None:
        self.scope, self.query = scope, query
        self.hidden = index.ids_of(scope, exclude)
        self.only = None if only is None else index.ids_of(scope, only)
        self.terms: dict[str, Term] = {}
        self.passages: dict[int, Passage] = {}
        common = self._look_up(SEARCH_HOLDERS if thorough else RECALL_HOLDERS)
        if common and thorough:
            self._meet(common)

    def hits(self, limit: int) -> list[Hit]:
        pool = 2 * limit + 30
        ids = set(islice(self._literal(pool), pool) if self.query.phrases else self._likely(pool))
        terms = self.terms.values()
        ranked = ranking.without_repeats(ranking.scores(terms, ids), self.passages, terms)
        found = (
            Hit(**asdict(self.passages[id]), session_id=session_id, score=ranked[id])
            for id in self._distinct(ranking.top(ranked, pool))
            if (session_id := self.scope.session_of(id))
        )
        return list(islice(found, limit))

    def _allowed(self, ids: Iterable[int]) -> set[int]:
        return (set(ids) if self.only is None else self.only.intersection(ids)) - self.hidden

    def _look_up(self, max_holders: int) -> list[str]:
        """Weigh each term by its rarity, and return the common ones."""
        asked = {word: Term(weight, {}) for word, weight in self.query.weights.items()}
        asked |= {labels.speaker(word): Term(t.weight, {}, "speaker") for word, t in asked.items()}
        asked |= {date: Term(1, {}, "date") for date in self.query.dates}
        common = []
        holders = index.holding(self.scope, [[name] for name in asked], max_holders)
        for (name, term), ids in zip(asked.items(), holders, strict=True):
            term.strengths = dict.fromkeys(self._allowed(ids), 1.0)
            count: float = len(term.strengths)
            if len(ids) == max_holders:
                common.append(name)
                count = sqrt(max_holders * self.scope.size)  # between its two bounds
            if count:
                term.weight *= ranking.rarity(count, self.scope.size)
                self.terms[name] = term
        for name, term in self.terms.items():
            if labels.speaker(name) in self.terms:
                term.weight *= MENTION_WEIGHT
        return common

    def _meet(self, common: list[str]) -> None:
        """Find where the common terms meet, with each other and with the rarest term."""
        rarest = max(self.terms, key=lambda name: self.terms[name].weight)
        groups = [common] if rarest in common else [[rarest, name] for name in common[:4]]
        holders = index.holding(self.scope, groups, SEARCH_HOLDERS, newest=True)
        for group, ids in zip(groups, holders, strict=True):
            for name in group:
                self.terms[name].strengths |= dict.fromkeys(self._allowed(ids), 1.0)

    def _likely(self, pool: int) -> Iterator[int]:
        own = ranking.own_scores(self.terms.values())
        ids = set(ranking.top(own, pool))
        ids |= self._allowed(id - distance for id in ids for distance in (-2, -1, 1))
        if not self.query.is_sentence:
            ids &= own.keys()
        for id in self._read(ranking.top(ranking.scores(self.terms.values(), ids), pool)):
            # What matches nothing itself may still be the answer, if it is the next message.
            if id in own or (id - 1 in own and self.passages[id].offset == 0):
                yield id

    def _literal(self, batch: int) -> Iterator[int]:
        [ids] = index.holding(self.scope, [self.query.required], PHRASE_CANDIDATES, newest=True)
        own = ranking.own_scores(self.terms.values())
        waiting = ranking.top({id: own.get(id, 0) for id in self._allowed(ids)}, len(ids))
        while waiting:
            read, waiting, batch = self._read(waiting[:batch]), waiting[batch:], 2 * batch
            yield from (id for id in read if self.query.admits(self.passages[id].text))

    def _read(self, ids: list[int]) -> list[int]:
        """Load passages, and put exact strengths in place of the guesses."""
        keyed = [(index.keys(name), term) for name, term in self.terms.items()]
        for id, (keys, passage) in index.load(ids).items():
            self.passages[id] = passage
            length = keys.count(" ")
            for key, term in keyed:
                if count := keys.count(key):
                    term.strengths[id] = (
                        ranking.strength(count, length) if term.kind == "word" else 1
                    )
        return [id for id in ids if id in self.passages]

    def _distinct(self, ids: list[int]) -> Iterator[int]:
        """Skip a passage that matches only where it overlaps a better one."""
        given: set[int] = set()
        for id in ids:
            passage = self.passages[id]
            rest = passage.outside([self.passages[near] for near in given & {id - 1, id + 1}])
            if rest == passage.text or self.query.touches(rest):
                given.add(id)
                yield id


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
