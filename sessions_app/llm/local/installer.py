"""The child process that installs a model: `installer SOURCE TARGET`. It prints its progress."""

import signal
import sys
from pathlib import Path

import msgspec

from sessions_app.context.errors import Refused

from . import child, hub
from .convert import convert
from .progress import Progress


def install(source: str, target: Path) -> None:
    if target.is_file():
        return
    if Path(source).is_absolute():
        if not Path(source, "config.json").is_file():
            raise Refused(f"There is no GGUF file or model folder at {source}. Check the path.")
        convert(Path(source), target, report)
    elif source.endswith(".gguf"):
        cached = hub.download_gguf(source, report)
        target.unlink(missing_ok=True)  # a link left dangling by an emptied cache
        target.symlink_to(cached)
    else:
        convert(hub.download_repository(source, target.parent, report), target, report)


def report(progress: Progress) -> None:
    print(msgspec.json.encode(progress).decode(), flush=True)


def main(source: str, target: str) -> None:
    # Unwind, so that half-written files are removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    child.end_with_parent()
    try:
        install(source, Path(target))
    except Refused as refusal:
        report(Progress("failed", error=str(refusal)))
    except OSError as error:
        advice = "Check that the disk is writable and has room, then try again."
        report(Progress("failed", error=f"Cannot install {source}: {error}. {advice}"))


if __name__ == "__main__":
    main(*sys.argv[1:])
