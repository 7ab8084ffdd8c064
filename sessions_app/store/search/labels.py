"""Terms for who spoke and when. They are kept apart from words, so "3" never matches a date."""

import re
from collections.abc import Iterator
from datetime import datetime

from .vocabulary import MONTHS

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"\b(?P<year>\d{4})-(?P<month>\d\d)(?:-(?P<day>\d\d))?\b",
        r"(?:(?P<year>\d{4})年)?(?P<month>\d\d?)月(?:(?P<day>\d\d?)[日号])?",
        rf"\b{_DAY} (?:of )?(?P<month>{_MONTH})\b",
        rf"\b(?P<month>{_MONTH}) {_DAY}\b",
        rf"\b(?P<month>{_MONTH}),? (?:\d\d?\w*,? )?(?P<year>\d{{4}})\b",
        rf"\b(?:in|of|during|last|since|early|late) (?P<month>{_MONTH})\b",
        r"\b(?:in|of|during) (?P<year>\d{4})\b",
    )
]
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}


def speaker(term: str) -> str:
    return f"by {term}"


def _date(year: int, month: int, day: int) -> Iterator[str]:
    if year:
        yield f"year {year}"
    if month:
        yield f"month {month}"
    if month and day:
        yield f"day {month}-{day}"


def dated(at: datetime) -> list[str]:
    return list(_date(at.year, at.month, at.day))


def dates_in(folded: str) -> Iterator[str]:
    for pattern in _DATES:
        for match in pattern.finditer(folded):
            year, month, day = (match.groupdict().get(p) or "0" for p in ("year", "month", "day"))
            yield from _date(int(year), _MONTH_NUMBERS.get(month[:3]) or int(month), int(day))
