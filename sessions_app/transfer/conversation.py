"""What every format is read into."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby

from msgspec.structs import replace

from sessions_app.context.events import UNDATED, Assistant, ToolResult, User

Said = User | Assistant | ToolResult
Tally = Counter[str]  # how many of each kind, named in the plural

SYSTEM = "system"  # the speaker of a system message
OTHER_BRANCHES = "messages on other branches"
APP_CONTEXT = "pieces of context added by the app"
SUMMARIES = "summaries of messages that are imported whole"
# No date in seconds is this large, so a larger one counts in a finer unit.
_YEAR_5000 = 10**11


@dataclass
class Conversation:
    """The other fields are complete only once `messages` has been read to its end."""

    messages: Iterable[Said] = ()
    title: str = ""
    left_out: Tally = field(default_factory=Counter)

    def date(self, value: object) -> datetime:
        """Read an ISO 8601 date or an epoch time. One with no zone is taken as UTC."""
        if not value:
            return UNDATED
        try:
            return _date(str(value).strip())
        except (ValueError, OverflowError, OSError):
            self.left_out["dates that could not be read"] += 1
            return UNDATED


def _date(text: str) -> datetime:
    moment = datetime.fromisoformat(text) if "-" in text else _from_epoch(float(text))
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not 1900 <= moment.year < 9000:
        raise ValueError(text)
    return moment


def _from_epoch(count: float) -> datetime:
    unit = next((unit for unit in (1, 10**3, 10**6) if count < _YEAR_5000 * unit), 10**9)
    return datetime.fromtimestamp(count / unit, UTC)


def branch(parents: Mapping[str, str | None], leaf: str | None) -> list[str]:
    """The ids from the root of a tree of messages down to `leaf`."""
    path: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def joined(messages: Iterable[Said]) -> Iterator[Said]:
    """Make one reply of the pieces that an app records one by one."""
    for is_reply, run in groupby(messages, lambda message: isinstance(message, Assistant)):
        if is_reply:
            pieces = [piece for piece in run if isinstance(piece, Assistant)]
            yield replace(pieces[0], parts=tuple(part for p in pieces for part in p.parts))
        else:
            yield from run
