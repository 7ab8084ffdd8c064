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
    state = _saved(model)
    if state.running:
        try:
            with _lock(model).acquire(blocking=False):
                state = _saved(model)  # it may have ended since we looked
        except Timeout:
            return state
    if (weights := paths.weights(model)).is_file():
        size = weights.stat().st_size
        return Progress("ready", size, size)
    return INTERRUPTED if state.running else state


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
    failure = f"The installation of {model} stopped. See {log}, then start it again."
    with lock, child.spawn("installer", source, target, log=log, env=env) as process:
        assert process.stdout
        for line in process.stdout:
            state = msgspec.json.decode(line, type=Progress)
            if state.error:
                failure = state.error
            else:
                with suppress(OSError):  # a full disk is for the installer to report
                    _save(model, state)
        process.wait()
        # The outcome comes last, so that whoever sees a failure can start again at once.
        if target.is_file():
            paths.kept(model, ".json").unlink()
        else:
            _save(model, Progress("failed", error=failure))


def _lock(model: str) -> FileLock:
    return FileLock(paths.kept(model, ".lock"), thread_local=False)


def _save(model: str, state: Progress) -> None:
    draft = paths.kept(model, ".json.new")
    draft.write_bytes(msgspec.json.encode(state))
    draft.replace(paths.kept(model, ".json"))


def _saved(model: str) -> Progress:
    try:
        return msgspec.json.decode(paths.kept(model, ".json").read_bytes(), type=Progress)
    except (OSError, msgspec.DecodeError):
        return Progress("absent")
