"""What a query asks for. Any text is a query."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from . import labels, words
from .passages import OVERLAP_CHARS
from .vocabulary import FUNCTION_CHARACTERS, FUNCTION_WORDS, PLEASANTRIES, SMALL_TALK

MAX_QUERY_CHARS = 2_000
MAX_TERMS = 32
MAX_SUBJECT_TERMS = 16
# One character of Chinese may be a word, but is more often half of one.
CHARACTER_WEIGHT = 0.3
KEYWORD_CHARACTERS = 4

_QUOTED = re.compile(r'["“「]([^"“”「」]+)["”」]')
_ASKING = re.compile(
    r"(?i)[?？吗哪谁]|什么|\b(?:what|when|where|which|who|how|why|about|remind|remember)\b"
)
_FUNCTION_TERMS = frozenset(map(words.stem, FUNCTION_WORDS))
_SMALL_TALK_TERMS = frozenset(words.terms(SMALL_TALK))
_IDLE_TERMS = _SMALL_TALK_TERMS.union(words.terms(PLEASANTRIES))


@dataclass(frozen=True)
class Query:
    weights: dict[str, float]  # by term
    dates: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()  # a hit holds every one
    is_sentence: bool = False  # plain words, as opposed to keywords
    asks: bool = False

    @property
    def required(self) -> list[str]:
        found = (term for phrase in self.phrases for term in words.required_terms(phrase))
        return list(dict.fromkeys(found))[:MAX_TERMS]

    def admits(self, text: str) -> bool:
        return not self.phrases or all(map(words.literal(text).__contains__, self.phrases))

    def touches(self, text: str) -> bool:
        if self.phrases:
            return self.admits(text)
        return not self.weights.keys().isdisjoint(words.terms(text))


def parse(text: str) -> Query:
    text = _ends(text)
    weights = _weigh(text) or dict.fromkeys(words.terms(text), 1.0)
    is_sentence = _is_sentence(_QUOTED.sub(" ", text))
    # Within a sentence, quotation marks are punctuation.
    quoted = () if is_sentence else filter(None, map(words.literal, _QUOTED.findall(text)))
    # No more than this is sure to be whole in one passage. The rest counts in the ranking.
    phrases = tuple(words.opening(phrase, OVERLAP_CHARS) for phrase in quoted)
    return Query(_strongest(weights, MAX_TERMS), _dates(text), phrases, is_sentence)


def subject_of(message: str) -> Query:
    """What a message that was not written as a query is about. Small talk is about nothing."""
    message = _ends(message)
    weights = _weigh(message)
    asks = bool(_ASKING.search(message))
    idle = _SMALL_TALK_TERMS if asks else _IDLE_TERMS
    subjects = sum(weight == 1 and term not in idle for term, weight in weights.items())
    # One word, as in "shorter, please", is about the last reply unless it is asked about.
    if subjects < (1 if asks else 2):
        return Query({})
    return Query(
        _strongest(weights, MAX_SUBJECT_TERMS), _dates(message), is_sentence=True, asks=asks
    )


def _is_sentence(text: str) -> bool:
    spoken = words.fold(text).split()
    if len(spoken) > 2 and not FUNCTION_WORDS.isdisjoint(spoken):
        return True
    return len(text) > 6 and not FUNCTION_CHARACTERS.isdisjoint(text)


def _ends(text: str) -> str:
    """The question that goes with a long paste stands before it or after it."""
    half = MAX_QUERY_CHARS // 2
    return text if len(text) <= MAX_QUERY_CHARS else f"{text[:half]} {text[-half:]}"


def _dates(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(labels.dates_in(words.fold(text))))[:6]


def _weigh(text: str) -> dict[str, float]:
    weights: dict[str, float] = {}
    for token in words.TOKEN.finditer(words.unaccented(words.uncoloured(text))):
        if run := token["run"]:
            weights = _weigh_run(run) | weights
        else:
            weights |= {term: 1 for term in words.terms(token[0]) if term not in _FUNCTION_TERMS}
    return weights


def _weigh_run(run: str) -> dict[str, float]:
    if len(run) <= 2:
        return {run: 1}
    characters = run if len(run) > KEYWORD_CHARACTERS else ""
    return {
        term: 1 if len(term) == 2 and FUNCTION_CHARACTERS.isdisjoint(term) else CHARACTER_WEIGHT
        for term in [*words.bigrams(run), *characters]
        if not FUNCTION_CHARACTERS.issuperset(term)
    }


def _strongest(weights: dict[str, float], limit: int) -> dict[str, float]:
    # Before the index is asked, length is the best guess at rarity. A word has lost its ending.
    ranked = sorted(weights, key=lambda term: (-weights[term], -len(term) - 2 * term.isalpha()))
    return {term: weights[term] for term in ranked[:limit]}


def highlight(text: str, query: str) -> list[tuple[str, bool]]:
    """`text` in pieces, each with whether it matches `query`. The pieces are not escaped."""
    parsed = parse(query)
    wanted = {term for term, weight in parsed.weights.items() if weight == 1 or len(term) > 1}
    marked = [False] * len(text)
    for start, end in _matches(text, wanted.union(parsed.required)):
        marked[start:end] = [True] * (end - start)
    edges = [i for i in range(len(text)) if i == 0 or marked[i] != marked[i - 1]]
    return [(text[a:b], marked[a]) for a, b in zip(edges, [*edges[1:], None], strict=False)]


def _matches(text: str, wanted: set[str]) -> Iterator[tuple[int, int]]:
    for token in words.TOKEN.finditer(text):
        if run := token["run"]:
            for grams in (run, words.bigrams(run)):
                for start, gram in enumerate(grams, token.start()):
                    if words.fold(gram) in wanted:
                        yield start, start + len(gram)
        elif not wanted.isdisjoint(words.terms(token[0])):
            yield token.span()
