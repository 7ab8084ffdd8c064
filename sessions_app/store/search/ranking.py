"""BM25, with credit for the terms that stand in the passages nearby. No database."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from heapq import nlargest
from math import log
from typing import Literal

from .passages import Passage

K1 = 0.9
B = 0.4
USUAL_TERMS = 40
# Passages are short. Past this, more terms mean Chinese or identifiers, not more subjects.
MAX_RELATIVE_LENGTH = 3
# What a term counts for at each distance. An answer rarely repeats the words of its question.
NEARBY = {-3: 0.25, -2: 0.45, -1: 0.55, 1: 0.35, 2: 0.25, 3: 0.15}
SPEAKER_FACTOR = 1.6
# Each further hit in one event counts for less, so that one large result cannot fill a page.
REPEAT_FACTOR = 0.8


@dataclass
class Term:
    weight: float
    strengths: dict[int, float]  # by passage id; 1 until the passage has been read
    kind: Literal["word", "date", "speaker"] = "word"


def rarity(holders: float, passages: int) -> float:
    return log(1 + (max(passages - holders, 0) + 0.5) / (holders + 0.5))


def strength(occurrences: int, length: int) -> float:
    relative_length = min(length / USUAL_TERMS, MAX_RELATIVE_LENGTH)
    return occurrences * (K1 + 1) / (occurrences + K1 * (1 - B + B * relative_length))


def own_scores(terms: Iterable[Term]) -> dict[int, float]:
    totals: dict[int, float] = defaultdict(float)
    for term in terms:
        for id, value in term.strengths.items():
            totals[id] += term.weight * value
    return totals


def scores(terms: Collection[Term], ids: set[int]) -> dict[int, float]:
    """A word counts once, where it is strongest, so a passage gains only what it lacks."""
    totals = dict.fromkeys(ids, 0.0)
    around = {id + distance for id in ids for distance in NEARBY}
    for term in terms:
        best = {id: term.strengths[id] for id in term.strengths.keys() & ids}
        for source in term.strengths.keys() & around if term.kind == "word" else ():
            for distance, share in NEARBY.items():
                id, value = source - distance, share * term.strengths[source]
                if id in ids and value > best.get(id, 0):
                    best[id] = value
        for id, value in best.items():
            totals[id] += term.weight * value
    for id in {id for t in terms if t.kind == "speaker" for id in t.strengths.keys() & ids}:
        totals[id] *= SPEAKER_FACTOR
    return totals


def without_repeats(
    ranked: Mapping[int, float], passages: Mapping[int, Passage], terms: Collection[Term]
) -> dict[int, float]:
    """Lower the scores of an event's later hits, and of what only repeats a file."""
    words = [term.strengths for term in terms if term.kind == "word"]
    files = [id for id in ranked if passages[id].role == "file"]
    not_in_files = [held for held in words if held.keys().isdisjoint(files)]
    below_files = 0.99 * max((ranked[id] for id in files), default=0)
    seen: Counter[object] = Counter()
    lowered = {}
    for id in top(ranked, len(ranked)):
        passage, score = passages[id], ranked[id]
        if files and passage.copy and not any(id in held for held in not_in_files):
            score = min(score, below_files)
        event = passage.seq, passage.at
        lowered[id] = score * REPEAT_FACTOR ** seen[event]
        seen[event] += 1
    return lowered


def top(ranked: Mapping[int, float], limit: int) -> list[int]:
    """The best ids, and the newest among equals."""
    return [id for _, id in nlargest(limit, zip(ranked.values(), ranked, strict=True))]
