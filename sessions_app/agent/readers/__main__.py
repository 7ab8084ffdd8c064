"""The child's side: a file on stdin, and its content on stdout."""

import sys
from contextlib import suppress
from importlib import import_module

import msgspec

from . import MAX_MEMORY_BYTES, MAX_SECONDS, Failure


def _confine() -> None:
    # Not every system has these limits. The one on time ends a child whose parent was killed.
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CPU, (2 * MAX_SECONDS, 2 * MAX_SECONDS))
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


if __name__ == "__main__":
    _confine()
    reader = import_module(f".{sys.argv[1]}", __package__)
    try:
        answer = reader.read(sys.stdin.buffer.read())
    except MemoryError:
        answer = Failure("memory")
    sys.stdout.buffer.write(msgspec.msgpack.encode(answer))
