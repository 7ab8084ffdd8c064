"""The tokeniser: text to terms, the same for what is indexed and what is asked."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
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
    rf"(?V1)(?P<run>[{_UNSPACED}]+)|({_WORD}(?:(?:{'|'.join(_JOINTS)}){_WORD})*|\p{{So}})"
)
_PLAIN_TOKEN = regex.compile(rf"(?V1)(?P<run>[{_UNSPACED}]+)|({_WORD}|\p{{So}})")
_SPLITTERS = [regex.compile(joint) for joint in _JOINTS]
_HUMP = regex.compile(r"\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|\p{N}+")
_ACCENTS = regex.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe0f]+")
_COLOURS = regex.compile(r"\x1b\[[0-9;]*m")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{64}")
_STROKES = str.maketrans("øłđı’", "oldi'")

# Longer than this is data, not a name: it matches whole, and has no humps or stem.
MAX_WORD_CHARS = 48

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = Lock()  # A stemmer keeps state.


def uncoloured(text: str) -> str:
    """`text` without a terminal's colour codes, which would join the next word."""
    return _COLOURS.sub("", text)


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def fold(text: str) -> str:
    """`text` without case, accents or width."""
    return text.lower() if text.isascii() else unaccented(text).casefold().translate(_STROKES)


def literal(text: str) -> str:
    """The form in which a quoted phrase is compared."""
    return " ".join(fold(uncoloured(text)).split())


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


def _is_encoded(chunk: str) -> bool:
    """Base64 has far more capitals than a path has, and its humps mean nothing."""
    found = _BASE64.search(chunk)
    return found is not None and 4 * sum(map(str.isupper, found[0])) > len(found[0])


def _chunk_terms(chunk: str) -> list[str]:
    encoded = _is_encoded(chunk)
    found: list[str] = []
    for run, name in (_PLAIN_TOKEN if encoded else TOKEN).findall(unaccented(chunk)):
        if run:
            found += [*run, *bigrams(run)]
        elif name.replace(".", "").isdigit():  # Tables are full of these, so they go the short way.
            found += [name, *name.split(".")] if "." in name else [name]
        else:
            found += [stem(name)] if encoded else _name_terms(name)
    return found


_cached_terms = lru_cache(maxsize=16_384)(_chunk_terms)


def terms(text: str) -> list[str]:
    found: list[str] = []
    for chunk in uncoloured(text).split():
        found += _cached_terms(chunk) if len(chunk) <= MAX_WORD_CHARS else _chunk_terms(chunk)
    return found


def opening(phrase: str, max_chars: int) -> str:
    """The start of `phrase`, without half a word at its end."""
    for token in _PLAIN_TOKEN.finditer(phrase):
        if token.start() < max_chars < token.end() and not token["run"]:
            return phrase[: token.start() or token.end()].rstrip()
    return phrase[:max_chars].rstrip()


def required_terms(phrase: str) -> list[str]:
    """Terms that a text holding `phrase` has, whatever stands around it."""
    found: list[str] = []
    for token in _PLAIN_TOKEN.finditer(unaccented(phrase)):
        found += (bigrams(run) or [run]) if (run := token["run"]) else [stem(token[0])]
    return found
