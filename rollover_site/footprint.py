"""Keeps the server small: what libraries load unasked would be a tenth of its memory."""

import ctypes
import gc
import linecache
import platform
import sys
from types import ModuleType

# Each is imported if it can be, for a feature that is never used here: TLS inside daphne, and
# httpx's command line.
UNUSED = ("OpenSSL", "httpx._main")


class _Hollow(ModuleType):
    """Stands in for a module whose names are imported and never used."""

    def __getattr__(self, name: str) -> None:
        if name.startswith("_"):
            raise AttributeError(name)


def block_unused() -> None:
    sys.modules.update(dict.fromkeys(UNUSED))  # type: ignore[arg-type]
    # Daphne wants only autobahn's websockets, and its WAMP side brings in cryptography.
    sys.modules["autobahn.twisted.wamp"] = _Hollow("autobahn.twisted.wamp")


def drop_lazy_modules() -> None:
    """Autobahn registers some, which load numpy as soon as anything looks through sys.modules."""
    for name, module in list(sys.modules.items()):
        if name.startswith("autobahn.") and type(module).__name__ == "_LazyModule":
            del sys.modules[name]


def settle() -> None:
    """Call once everything is loaded."""
    linecache.clearcache()  # pydantic reads source files for their docstrings
    gc.collect()
    # What is left stays for good, and walking it would stall every full collection.
    gc.freeze()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
