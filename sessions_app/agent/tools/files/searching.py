"""search_files: through the index for a session's own files, and by reading those of a folder."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest
from time import monotonic

from msgspec import Struct

from sessions_app.agent import attachments, quoting
from sessions_app.agent.tools.base import Outcome
from sessions_app.context import tokens
from sessions_app.context.errors import Refused
from sessions_app.store import search

from .paging import body_tokens, first_that_fit, page_at
from .reading import Count
from .workspace import Entry, Workspace

MAX_HITS = 200
HITS_PER_PAGE = 40
RESULT_TOKENS = 2000
LABEL_TOKENS = 30
LINE_CHARS = 200
FOLDER_SECONDS = 10
RANKED_CHARS = 1_000_000


class SearchArguments(Struct):
    query: str
    path: str = ""
    offset: Count = 0


def search_files(workspace: Workspace, room: int, arguments: SearchArguments) -> Outcome:
    query, offset = arguments.query.strip(), arguments.offset
    if not query.strip('"'):
        raise Refused("query needs a few words, or the exact text to find.")
    listing = workspace.listing(arguments.path)
    if not listing.entries:
        raise Refused(f"There are no files in {arguments.path or 'the workspace'}.")
    max_tokens = min(body_tokens(room), RESULT_TOKENS)
    longest = max(max_tokens // 2 - LABEL_TOKENS, 20)
    scan = Scan(workspace, query, [entry for entry in listing.entries if not entry.ref])
    limit = min(offset + HITS_PER_PAGE + 1, MAX_HITS)
    stored = _stored_hits(workspace, query, arguments.path, limit, longest)
    hits = list(filter(None, chain(*zip_longest(stored, scan.hits or scan.ranked(longest)))))

    shown = first_that_fit(hits[offset : offset + HITS_PER_PAGE], max_tokens)
    shown = shown or ["No more." if hits else "No match."]
    if (end := offset + len(shown)) < len(hits):
        shown.append(f"[For more hits, call again with offset={end}]")
    if not (listing.complete and scan.complete):
        shown.append("[Not all was searched. Narrow the path or the query.]")
    elif scan.unread:
        shown.append(f"[{scan.unread} files were not searched: they have no text to read.]")
    return Outcome("\n".join(shown))


def _label(path: str, offset: int, page: int, line: int = 0) -> str:
    place = f", page {page}" if page else f", line {line}" if line else ""
    return f"[{path}{place}, offset {offset}]"


def _stored_hits(
    workspace: Workspace, query: str, path: str, limit: int, max_tokens: int
) -> Iterator[str]:
    if not (seqs := {write.seq for write in workspace.stored_under(path)}):
        return
    for found in search.find(workspace.session, query, limit, only=seqs):
        hit = quoting.narrowed(found, query, max_tokens)
        yield f"{_label(workspace.path_of(hit.name), hit.offset, hit.page)} {hit.text.strip()}"


class Scan:
    """One pass over a folder's files, for the lines that hold the query as it is."""

    def __init__(self, workspace: Workspace, query: str, entries: list[Entry]) -> None:
        self.workspace, self.query = workspace, query
        self.hits: list[str] = []
        self.unread = 0
        self.complete = True
        self._promise: Counter[str] = Counter()
        words = query.strip('"').split()
        self._phrase = re.compile(r"\s+".join(map(re.escape, words)), re.IGNORECASE)
        deadline = monotonic() + FOLDER_SECONDS
        # Documents go last, since each takes as long as a thousand text files.
        for entry in sorted(entries, key=lambda e: bool(attachments.format_of(e.path, b""))):
            if monotonic() > deadline or len(self.hits) >= MAX_HITS:
                self.complete = False
                break
            try:
                text = self._text(entry.path)
            except Refused:
                self.unread += 1
                continue
            self.hits += islice(self._lines(entry.path, text), MAX_HITS + 1 - len(self.hits))
            lowered = f"{entry.path} {text}".lower()
            self._promise[entry.path] = sum(len(w) for w in words if w.lower() in lowered)
        self.complete &= len(self.hits) <= MAX_HITS

    def _text(self, path: str) -> str:
        return self.workspace.text(self.workspace.exact(path))

    def _lines(self, path: str, text: str) -> Iterator[str]:
        end = counted = 0
        line = 1
        while match := self._phrase.search(text, end):
            at = match.start()
            line, counted = line + text.count("\n", counted, at), at
            before = re.split(r"[\n\f]", text[max(at - LINE_CHARS // 2, 0) : at])[-1]
            after = re.split(r"[\n\f]", text[match.end() : match.end() + LINE_CHARS])[0]
            end = match.end() + len(after)
            label = _label(path, at - len(before), page_at(text, at), line)
            yield f"{label} {before}{match[0]}{after}"

    def ranked(self, max_tokens: int) -> Iterator[str]:
        """For a query that no line holds: the best passages of the likeliest files."""
        pieces: dict[str, str] = {}
        places: dict[str, tuple[str, int, int]] = {}
        left = RANKED_CHARS
        for path, promise in self._promise.most_common():
            if left <= 0:
                self.complete &= not promise
                break
            with suppress(Refused):
                text, start = self._text(path), 0
                self.complete &= len(text) <= RANKED_CHARS
                pages = text[:RANKED_CHARS].split("\f")
                for number, page in enumerate(pages, 1):
                    key = f"{path} {number}"
                    pieces[key], places[key] = page, (path, start, number * (len(pages) > 1))
                    start += len(page) + 1
                left -= max(len(text), 1000)
        for key, passage in search.rank_texts(self.query, pieces)[:MAX_HITS]:
            path, start, number = places[key]
            label = _label(path, start + pieces[key].find(passage), number)
            yield f"{label} {tokens.head(passage, max_tokens).strip()}"
