"""The tokeniser: text to terms, the same for what is indexed and what is asked."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from operator import add
from threading import Lock

import regex
import Stemmer

from .vocabulary import BASE_FORMS

# Scripts that put no spaces between words, and Hangul, which joins particles on to them.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+"
_JOINTS = (r"[/\\:@]+", r"\.", r"-+", r"_+")  # loosest first: a path, a dotted name, and so on

TOKEN = regex.compile(
    rf"(?V1)(?P<run>[{_UNSPACED}]+)|{_WORD}(?:(?:{'|'.join(_JOINTS)}){_WORD})*|\p{{So}}"
)
_PLAIN_TOKEN = regex.compile(rf"(?V1)(?P<run>[{_UNSPACED}]+)|{_WORD}|\p{{So}}")
_SPLITTERS = [regex.compile(joint) for joint in _JOINTS]
_HUMP = regex.compile(r"\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|\p{N}+")
_ACCENTS = regex.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe0f]+")
_COLOURS = regex.compile(r"\x1b\[[0-9;]*m")
_STROKES = str.maketrans("øłđı’", "oldi'")

# Longer than this is data, not a name: it matches whole, and has no humps or stem.
MAX_WORD_CHARS = 48

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = Lock()  # A stemmer keeps state.


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def fold(text: str) -> str:
    """`text` without case, accents or width."""
    return text.lower() if text.isascii() else unaccented(text).casefold().translate(_STROKES)


def literal(text: str) -> str:
    """The form in which a quoted phrase is compared."""
    return " ".join(fold(_COLOURS.sub("", text)).split())


def stem(word: str) -> str:
    word = fold(word)
    with _stemming:
        return str(_stemmer.stemWord(BASE_FORMS.get(word, word)))


def bigrams(run: str) -> list[str]:
    return list(map(add, run, run[1:]))


def _name_terms(name: str, depth: int = 0) -> Iterator[str]:
    """A name whole, then its parts: `a/b_c.py` gives itself, a, b_c.py, b_c, b, c and py."""
    if name.isdigit():
        yield name
        return
    if name.isalnum() or depth == len(_SPLITTERS):
        yield stem(name)
        plain = name.isalpha() and name[1:].islower()
        if not plain and len(name) <= MAX_WORD_CHARS and len(humps := _HUMP.findall(name)) > 1:
            yield from (stem(hump) for hump in humps if len(hump) > 1)
        return
    parts = _SPLITTERS[depth].split(name)
    if len(parts) > 1:
        yield fold(name)
    for part in parts:
        yield from _name_terms(part, depth + 1)


def _chunk_terms(chunk: str) -> tuple[str, ...]:
    if chunk.isascii() and chunk.isdigit():
        return (chunk,)  # Logs and tables are full of numbers, too varied to cache.
    found: list[str] = []
    for token in TOKEN.finditer(unaccented(chunk)):
        if run := token["run"]:
            found += [*run, *bigrams(run)]
        else:
            found += _name_terms(token[0])
    return tuple(found)


_cached_terms = lru_cache(maxsize=16_384)(_chunk_terms)


def terms(text: str) -> list[str]:
    chunks = _COLOURS.sub("", text).split()
    return list(
        chain.from_iterable(
            [_cached_terms(c) if len(c) <= MAX_WORD_CHARS else _chunk_terms(c) for c in chunks]
        )
    )


def required_terms(phrase: str) -> list[str]:
    """Terms that a text holding `phrase` has, whatever stands around it."""
    found: list[str] = []
    for token in _PLAIN_TOKEN.finditer(unaccented(phrase)):
        found += (bigrams(run) or [run]) if (run := token["run"]) else [stem(token[0])]
    return found
