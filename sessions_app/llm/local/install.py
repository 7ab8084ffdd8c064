"""Install a model in the background.

Whoever installs holds the model's lock and keeps its progress in a file, so that every process
sees it. Progress that says "running" with the lock free was interrupted.
"""

import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from sessions_app.context.errors import Refused

from . import child, paths
from .progress import Progress

__all__ = ["Progress", "ensure", "progress", "start"]

POLL_SECONDS = 0.1
INTERRUPTED = Progress("failed", error="The installation was interrupted. Start it again.")


def start(model: str) -> None:
    """Begin to download and convert the model, unless that is done or under way."""
    if paths.weights(model).is_file():
        return
    try:
        with ExitStack() as stack:
            # Long enough to outwait `progress`, which takes the lock for an instant.
            stack.enter_context(_lock(model).acquire(timeout=POLL_SECONDS))
            _save(model, Progress("converting" if paths.on_disk(model) else "downloading"))
            threading.Thread(target=_install, args=(model, stack.pop_all()), daemon=True).start()
    except Timeout:
        return
    except OSError as error:
        raise Refused(
            f"Cannot install {model} in {paths.kept(model, '').parent}: {error.strerror}. "
            "Check that the folder is writable and has room, then try again."
        ) from error


def progress(model: str) -> Progress:
    if _saved(model).running:
        with suppress(Timeout), _lock(model).acquire(blocking=False):
            if _saved(model).running:
                return INTERRUPTED
    return _saved(model)


def ensure(model: str) -> Path:
    """Wait until the model is installed, and give its GGUF file."""
    start(model)
    while (now := progress(model)).running:
        time.sleep(POLL_SECONDS)
    if now.stage != "ready":
        raise Refused(now.error or INTERRUPTED.error)
    return paths.weights(model)


def _install(model: str, lock: ExitStack) -> None:
    source, target = paths.on_disk(model) or model, paths.weights(model)
    log = paths.kept(model, ".install.log")
    env = {"HF_HUB_DISABLE_TELEMETRY": "1"}
    with lock, child.spawn("installer", source, target, log=log, env=env) as process:
        assert process.stdout
        for line in process.stdout:
            # On a full disk, let the installer fail and clean up. Its last line then fits.
            with suppress(OSError):
                _save(model, msgspec.json.decode(line, type=Progress))
        if process.wait():
            error = f"The installation of {model} stopped. See {log}, then start it again."
            _save(model, Progress("failed", error=error))


def _lock(model: str) -> FileLock:
    return FileLock(paths.kept(model, ".lock"), thread_local=False)


def _save(model: str, state: Progress) -> None:
    draft = paths.kept(model, ".json.new")
    draft.write_bytes(msgspec.json.encode(state))
    draft.replace(paths.kept(model, ".json"))


def _saved(model: str) -> Progress:
    if (weights := paths.weights(model)).is_file():
        size = weights.stat().st_size
        return Progress("ready", size, size)
    try:
        state = msgspec.json.decode(paths.kept(model, ".json").read_bytes(), type=Progress)
    except (FileNotFoundError, msgspec.DecodeError):
        return Progress("absent")
    # Ready with no file: the user has deleted it, or it arrived between our two looks.
    if state.stage == "ready" and not weights.is_file():
        return Progress("absent")
    return state
