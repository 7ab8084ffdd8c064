from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from rollover_site.accounts import tokens
from sessions_app.context.errors import Refused
from sessions_app.context.presets import HEADLESS_DEFAULT
from sessions_app.management.base import AppCommand
from sessions_app.transfer.importing import KNOWN_FORMATS, import_file

# A smaller file is in before there is any progress to show.
PROGRESS_BYTES = 2_000_000


class Command(AppCommand):
    help = f"Bring in sessions from an export of {KNOWN_FORMATS}."
    shown_percent = 0

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="JSON, JSON Lines, or a zip as downloaded")
        parser.add_argument("--preset", default=HEADLESS_DEFAULT, help="default: %(default)s")
        parser.add_argument("--model", default="", help="provider:name; default: the app's")
        parser.add_argument("--context-window", type=int, help="default: the model's")

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["file"]
        settings = {name: options[name] for name in ("preset", "model", "context_window")}
        try:
            with path.open("rb") as file:
                report = import_file(tokens.owner(), file, on_progress=self.show, **settings)
        except OSError as error:
            cause = error.strerror or "give a file, not a pipe"
            raise Refused(f"Cannot read {path}: {cause}.") from None
        for session in report.sessions:
            self.stdout.write(f"{session.pk}\t{session}")
        count = len(report.sessions)
        for line in (f"Imported {count:,} session{'s' * (count != 1)}.", *report.lines):
            self.stderr.write(line, style_func=str)

    def show(self, done: int, total: int) -> None:
        percent = done * 20 // total * 5
        if total >= PROGRESS_BYTES and percent > self.shown_percent:
            self.shown_percent = percent
            self.stderr.write(f"{percent}%", style_func=str)
