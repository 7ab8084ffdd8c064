"""BM25, with credit for the terms that stand in the passages nearby. No database."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from heapq import nlargest
from math import log

K1 = 0.9
B = 0.3
USUAL_TERMS = 40
# What a term counts for at each distance. An answer rarely repeats the words of its question.
NEARBY = {-1: 0.5, -2: 0.35, -3: 0.15, 1: 0.35, 2: 0.25, 3: 0.15}
SPEAKER_FACTOR = 1.6


@dataclass
class Term:
    weight: float
    strengths: dict[int, float]  # by passage id: 1 until the passage has been read
    spreads: bool = True


def rarity(holders: float, passages: int) -> float:
    return log(1 + (max(passages - holders, 0) + 0.5) / (holders + 0.5))


def strength(occurrences: int, length: int) -> float:
    return occurrences * (K1 + 1) / (occurrences + K1 * (1 - B + B * length / USUAL_TERMS))


def own_scores(terms: Iterable[Term]) -> Mapping[int, float]:
    scores: dict[int, float] = defaultdict(float)
    for term in terms:
        for id, value in term.strengths.items():
            scores[id] += term.weight * value
    return scores


def scores(terms: Iterable[Term], ids: set[int]) -> dict[int, float]:
    """A term counts once, where it is strongest, so a passage gains most from terms it lacks."""
    totals = dict.fromkeys(ids, 0.0)
    around = {id + distance for id in ids for distance in NEARBY}
    for term in terms:
        best = {id: term.strengths[id] for id in term.strengths.keys() & ids}
        for source in term.strengths.keys() & around if term.spreads else ():
            for distance, share in NEARBY.items():
                value = share * term.strengths[source]
                if source - distance in ids and value > best.get(source - distance, 0):
                    best[source - distance] = value
        for id, value in best.items():
            totals[id] += term.weight * value
    return totals


def top(scores: Mapping[int, float], limit: int) -> list[int]:
    """The best ids, and the newest among equals."""
    return [id for _, id in nlargest(limit, zip(scores.values(), scores, strict=True))]
