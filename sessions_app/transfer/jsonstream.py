"""JSON and JSON Lines of any length, one record at a time.

The standard decoder does the parsing. Unlike the streaming parsers, it takes the lone surrogates
that JavaScript apps leave in their exports, and it says where a fault is.
"""

import codecs
import json
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

from sessions_app.context.errors import Refused

MAX_RECORD_CHARS = 200_000_000
CHUNK_BYTES = 1 << 20
# A value that ends or fails this near the end of the buffer may only be cut short by it.
_MARGIN = 16
_SPACE = re.compile(r"[ \t\r\n]*")
_decoder = json.JSONDecoder()


class JsonStream:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._utf8 = codecs.getincrementaldecoder("utf-8-sig")()
        self._buffer = ""
        self._position = self._value_start = 0
        self._line = self._column = 1  # of the buffer's start
        self._ended = False

    @property
    def place(self) -> str:
        """Where the value that was read last begins."""
        return self._describe(self._value_start)

    def records(self) -> Iterator[Any]:
        """Each top-level value, or each element if it is an array.

        A top-level object's `messages` may be the whole file, so it comes as an iterator, and the
        members after it appear as that runs out.
        """
        while opening := self._peek():
            if opening == "[":
                yield from self._elements()
            elif opening == "{":
                record: dict[str, Any] = {}
                messages = self._members(record)
                if first := list(islice(messages, 1)):
                    record["messages"] = chain(first, messages)
                yield record
                deque(messages, maxlen=0)
            else:
                yield self._value()

    def _members(self, record: dict[str, Any]) -> Iterator[Any]:
        for _ in self._entries("}"):
            self._expect('"')
            key = self._value()
            self._expect(":")
            self._position += 1
            if key == "messages" and self._peek() == "[":
                record[key] = []
                yield from self._elements()
            else:
                record[key] = self._value()

    def _elements(self) -> Iterator[Any]:
        return (self._value() for _ in self._entries("]"))

    def _entries(self, closing: str) -> Iterator[None]:
        """Stop before each entry of the array or object that opens here."""
        self._position += 1
        if self._peek() != closing:
            yield
            while self._expect("," + closing) == ",":
                self._position += 1
                yield
        self._position += 1

    def _value(self) -> Any:
        self._peek()
        while True:
            self._value_start = self._position
            try:
                value, end = _decoder.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                unterminated = error.msg.startswith("Unterminated")
                if self._ended or not (unterminated or self._near_end(error.pos)):
                    at = len(self._buffer) if unterminated else error.pos
                    raise self._fault(error.msg.removesuffix(" at").lower(), at) from None
            except RecursionError:
                raise self._fault("it is nested hundreds of levels deep", self._position) from None
            except ValueError:
                raise self._fault("a number has thousands of digits", self._position) from None
            else:
                if self._ended or not self._near_end(end):
                    self._position = end
                    return value
            self._read()

    def _near_end(self, position: int) -> bool:
        return len(self._buffer) - position < _MARGIN

    def _expect(self, allowed: str) -> str:
        if not (found := self._peek()) or found not in allowed:
            raise self._fault(f"expecting {' or '.join(map(repr, allowed))}", self._position)
        return found

    def _peek(self) -> str:
        """The next character that is not a space, or "" at the end of the file."""
        while True:
            if space := _SPACE.match(self._buffer, self._position):
                self._position = space.end()
            if self._position < len(self._buffer) or self._ended:
                return self._buffer[self._position : self._position + 1]
            self._read()

    def _read(self) -> None:
        self._line, self._column = self._locate(self._position)
        self._buffer = self._buffer[self._position :]
        self._position = self._value_start = 0
        if len(self._buffer) > MAX_RECORD_CHARS:
            raise Refused(
                f"The record at {self.place} is over the limit of {MAX_RECORD_CHARS:,} characters. "
                "Take it out of the file, and import the rest."
            )
        # Doubling keeps the repeated attempts at one long value linear.
        room = MAX_RECORD_CHARS + 1 - len(self._buffer)
        data = self._file.read(min(max(CHUNK_BYTES, len(self._buffer)), room))
        self._ended = not data
        try:
            self._buffer += self._utf8.decode(data, final=self._ended)
        except UnicodeDecodeError as error:
            self._buffer += error.object[: error.start].decode()
            if self._ended:
                raise self._fault("", len(self._buffer)) from None
            raise Refused(
                f"The file is not UTF-8 text, at {self._describe(len(self._buffer))}. "
                "Import a JSON, JSON Lines or zip export, as the app wrote it."
            ) from None

    def _locate(self, position: int) -> tuple[int, int]:
        if newlines := self._buffer.count("\n", 0, position):
            return self._line + newlines, position - self._buffer.rfind("\n", 0, position)
        return self._line, self._column + position

    def _describe(self, position: int) -> str:
        return "line {:,}, column {:,}".format(*self._locate(position))

    def _fault(self, cause: str, position: int) -> Refused:
        place = self._describe(position)
        if self._ended and position >= len(self._buffer):
            return Refused(f"The file is cut short at {place}. Download or copy it again.")
        return Refused(
            f"The file cannot be read as JSON at {place}: {cause}. "
            "Import a JSON, JSON Lines or zip export, as the app wrote it."
        )
