"""Bringing sessions in from a file. The page, the API and the CLI all call `import_file`."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from django.contrib.auth.models import User as Account

from sessions_app.agent import actions
from sessions_app.context.errors import Refused
from sessions_app.context.presets import HEADLESS_DEFAULT

from . import formats, restoring
from .documents import Document, documents_in
from .formats import native
from .history import History
from .report import ImportReport
from .writing import EVENT_WEIGHT, Job, Staging, remove_leftovers

KNOWN_FORMATS = ", ".join(format.NAME for format in formats.FORMATS) + f" or {native.NAME}"


def import_file(
    owner: Account,
    file: IO[bytes],
    *,
    preset: str = HEADLESS_DEFAULT,
    model: str = "",
    context_window: int | None = None,
    on_progress: Callable[[int, int], object] | None = None,
) -> ImportReport:
    """Import all of a seekable file, or nothing. `on_progress` gets bytes done and in all."""
    # Refuses bad settings, and finds the model's window before any lock is held.
    blank = actions.blank_session(owner, preset=preset, model=model, context_window=context_window)
    chosen = {"model": model and blank.model, "context_window": context_window}
    settings = {"preset": blank.preset, "model": blank.model, "context_window": context_window}
    total = file.seek(0, io.SEEK_END)
    report, tell = ImportReport(), on_progress or (lambda done, total: None)
    documents = documents_in(file, report.left_out)

    remove_leftovers()
    staging = Staging(owner, after_commit=lambda: tell(file.tell(), total))
    try:
        for document in documents:
            with document.placing_faults():
                if header := native.header_of(document):
                    jobs = restoring.jobs(document, header, staging, blank.preset, chosen, report)
                else:
                    jobs = _converted(document, staging, settings, report, len(documents) > 1)
                staging.run(jobs)
        if not staging.ids:
            raise Refused(" ".join(["The file holds no messages to import.", *report.lines]))
        tell(total, total)
        report.sessions = staging.publish()
    except BaseException:
        staging.discard()
        raise
    return report


def _converted(
    document: Document,
    staging: Staging,
    settings: dict[str, Any],
    report: ImportReport,
    among_others: bool,
) -> Iterator[Job]:
    format = formats.recognise(document)
    if format is None and among_others:
        report.left_out["other files in the zip"] += 1
        return
    if format is None:
        empty = not any(True for _ in document.records())
        cause = "is empty" if empty else "is JSON, but in no format that Rollover knows"
        raise Refused(f"The file {cause}. Import an export of {KNOWN_FORMATS}.")
    for conversation in format.read(document):
        history = History(conversation, format.NAME)
        yield from history.jobs(partial(staging.new_session, **settings))
        yield Job(EVENT_WEIGHT, partial(report.include, history.outcome))
