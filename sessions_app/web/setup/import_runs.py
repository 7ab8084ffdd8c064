"""Imports that run in the background, one at a time for each user.

Their progress is kept in the data folder, where every server process can read it.
"""

import logging
import time
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread
from typing import IO, Literal

from django.conf import settings
from django.contrib.auth.models import User
from django.core.cache.backends.filebased import FileBasedCache
from django.db import connection
from django.utils import translation
from django.utils.translation import gettext as _
from filelock import FileLock, Timeout

from sessions_app.context.errors import Refused
from sessions_app.transfer.importing import import_file

KEPT_SECONDS = 24 * 3600
SAVE_SECONDS = 0.3
LISTED_SESSIONS = 50

logger = logging.getLogger(__name__)


@dataclass
class Run:
    file_name: str
    stage: Literal["running", "done", "failed"] = "running"
    percent: int = 0
    error: str = ""
    count: int = 0
    sessions: list[tuple[str, str]] = field(default_factory=list)  # the first few: address, title
    lines: list[str] = field(default_factory=list)


def _runs() -> FileBasedCache:
    return FileBasedCache(str(Path(settings.DATA_DIR, "imports")), {"TIMEOUT": KEPT_SECONDS})


def _lock(user: User) -> FileLock:
    return FileLock(Path(settings.DATA_DIR, "imports", f"{user.pk}.lock"), thread_local=False)


def _key(user: User) -> str:
    return f"{user.pk}-{user.date_joined.timestamp()}"  # an id alone may be used again


def _saved(user: User) -> Run | None:
    run: Run | None = _runs().get(_key(user))
    return run


def latest(user: User) -> Run | None:
    run = _saved(user)
    if not run or run.stage != "running":
        return run
    try:
        with _lock(user).acquire(blocking=False):
            run = _saved(user)  # it may have ended since we looked
    except Timeout:
        return run
    if run and run.stage == "running":
        run.stage, run.error = "failed", _("The server stopped during the import. Start it again.")
    return run


def dismiss(user: User) -> None:
    _runs().delete(_key(user))


def start(user: User, file: IO[bytes], name: str, preset: str) -> Thread:
    """Import `file`, and close it."""
    runs, lock, run = _runs(), _lock(user), Run(name)
    language, saved_at = translation.get_language(), 0.0

    def note_progress(done: int, total: int) -> None:
        nonlocal saved_at
        if time.monotonic() - saved_at > SAVE_SECONDS:
            run.percent, saved_at = 100 * done // max(total, 1), time.monotonic()
            runs.set(_key(user), run)

    def work() -> None:
        with file, translation.override(language):
            try:
                report = import_file(user, file, preset=preset, on_progress=note_progress)
                listed = report.sessions[:LISTED_SESSIONS]
                run.sessions = [(session.get_absolute_url(), str(session)) for session in listed]
                run.stage, run.count, run.lines = "done", len(report.sessions), report.lines
            except Refused as refusal:
                run.stage, run.error = "failed", str(refusal)
            except Exception:
                logger.exception("An import failed")
                run.stage, run.error = "failed", _("The import failed. See the server's log.")
            finally:
                connection.close()
        try:
            runs.set(_key(user), run)
        finally:
            lock.release()

    try:
        lock.acquire(timeout=0.1)  # long enough to outwait `latest`
    except Timeout:
        file.close()
        raise Refused(_("An import of yours is running. Wait for it to finish.")) from None
    runs.set(_key(user), run)
    thread = Thread(target=work, name="import", daemon=True)
    thread.start()
    return thread
