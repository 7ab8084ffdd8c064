import io
import json
from collections.abc import Iterator
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessions_app.context.errors import Refused
from sessions_app.transfer import jsonstream

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
records = st.fixed_dictionaries(
    {"a": values}, optional={"messages": st.lists(values, max_size=3), "z": values}
)


def read(data, chunk_bytes=7):
    found = []
    with patch.object(jsonstream, "CHUNK_BYTES", chunk_bytes):
        for record in jsonstream.JsonStream(io.BytesIO(data)).records():
            if isinstance(record, dict) and isinstance(record.get("messages"), Iterator):
                record["messages"] = list(record["messages"])
            found.append(record)
    return found


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(records, max_size=3), st.integers(1, 40), st.booleans())
def test_records_are_the_same_wherever_the_chunks_fall(written, chunk_bytes, ascii):
    array = json.dumps(written, ensure_ascii=ascii, indent=1)
    lines = "\r\n\r\n".join(json.dumps(record, ensure_ascii=ascii) for record in written)
    assert read(array.encode(), chunk_bytes) == written
    assert read(lines.encode("utf-8-sig"), chunk_bytes) == written


def test_a_file_cut_anywhere_is_refused():
    data = json.dumps(
        {"messages": [{"é": [1.5e3, True, None, "a\u0001"]}], "n": 1}, ensure_ascii=False
    )
    for length in range(1, len(data.encode())):
        with pytest.raises(Refused, match="line 1, column"):
            read(data.encode()[:length])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"a": 1}\n{"a": 2}\n{"a": oops, "padding": "................"}', "line 3, column 7"),
        (b'[{"a": 1},\n {"a": "cut', "cut short at line 2, column 12"),
        (b'{"a": 1}\n{"a": "caf\xe9 au lait"}', "not UTF-8 text, at line 2, column 11"),
        (b"[" * 200_000, "nested"),
        (b"[" + b"9" * 5000 + b"]", "digits"),
    ],
    ids=["syntax", "truncated", "encoding", "nesting", "number"],
)
def test_a_fault_is_named_with_its_place(data, message):
    with pytest.raises(Refused, match=message):
        read(data)


def test_the_limit_is_on_one_record_and_not_on_a_list_of_messages(monkeypatch):
    monkeypatch.setattr(jsonstream, "MAX_RECORD_CHARS", 100)
    assert read(json.dumps({"messages": ["x" * 50] * 9}).encode()) == [{"messages": ["x" * 50] * 9}]
    with pytest.raises(Refused, match="line 1, column 2 is over the limit of 100 characters"):
        read(json.dumps(["x" * 200]).encode())
