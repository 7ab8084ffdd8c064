import asyncio
import sys
from argparse import ArgumentParser
from contextlib import aclosing
from pathlib import Path
from typing import Any

import msgspec
from django.core.management import CommandError

from rollover_site.accounts.tokens import owner
from sessions_app.agent import actions, outcomes, routing, runner, setups
from sessions_app.agent.tools import approvals
from sessions_app.context.errors import Refused
from sessions_app.context.events import Assistant, Checkpoint, Event, Info
from sessions_app.context.meter import read_meter
from sessions_app.management.base import AppCommand, find_session
from sessions_app.models import Session
from sessions_app.store import feed
from sessions_app.store.threads import spawn


class Command(AppCommand):
    help = "Run one turn with no browser. The reply goes to stdout, and progress to stderr."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("prompt", help="the message; - reads it from stdin")
        parser.add_argument("--preset", metavar="ID", help="default: standard-rollover")
        parser.add_argument("--model", metavar="M", help="provider:name")
        parser.add_argument(
            "--context-window", type=int, metavar="TOKENS", help="use a smaller window"
        )
        parser.add_argument("--session", metavar="ID", help="go on with this session")
        parser.add_argument("--workspace", metavar="DIR", help="a folder for the file tools")
        parser.add_argument(
            "--allow",
            action="append",
            default=[],
            metavar="TOOL",
            help="let a tool that needs approval run, such as write_file; * is a wildcard",
        )
        parser.add_argument("--json", action="store_true", help="print one JSON object instead")

    def handle(self, *args: Any, **options: Any) -> None:
        prompt = _read_prompt(options["prompt"])
        actions.check_message(prompt)
        approvals.unattended = options["allow"]
        session = _session(options)
        self.stderr.style_func = None
        self.stderr.write(f"session {session.pk}")
        before = session.last_seq
        try:
            session = actions.send(session, prompt)
            spawn(runner.sweep())  # It may be queued behind another process's turn.
            asyncio.run(self._report_progress(session, before))
        except KeyboardInterrupt:
            actions.stop(session)
        finally:
            runner.shut_down()
        self._report_outcome(session, before, as_json=options["json"])

    async def _report_progress(self, session: Session, after: int) -> None:
        async with aclosing(feed.follow(session.pk, after)) as updates:
            async for update in updates:
                for line in filter(None, map(_progress, update.events)):
                    self.stderr.write(line)
                if update.settled:
                    return

    def _report_outcome(self, session: Session, after: int, *, as_json: bool) -> None:
        session.refresh_from_db()
        outcome = outcomes.outcome_since(session, after)
        meter = read_meter(setups.present_state(session))
        left = "" if meter.remaining is None else f", {meter.remaining:,} left"
        self.stderr.write(f"window {meter.window}: {meter.used:,} tokens used{left}")
        error = outcome.error or (outcome.paused and f"{outcome.paused} The turn is unfinished.")
        if session.running and not error:
            error = (
                "The message is queued behind a call that awaits approval. Answer it in the app."
            )
        if as_json:
            described = outcomes.describe(session) | {"reply": outcome.reply, "error": error}
            self.stdout.write(msgspec.json.encode(described).decode())
        elif outcome.reply:
            self.stdout.write(outcome.reply)
        if error:
            raise CommandError(error)


def _read_prompt(given: str) -> str:
    if given == "-" and sys.stdin is None:
        raise Refused("Standard input is closed. Pipe the message in, or give it as an argument.")
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig") if given == "-" else given
    except UnicodeDecodeError as error:
        raise Refused(f"Standard input is not UTF-8 text (see byte {error.start}).") from None


def _session(options: dict[str, Any]) -> Session:
    given = {
        "preset": options["preset"],
        "model": options["model"],
        "context_window": options["context_window"],
        "workspace": options["workspace"] and _folder(options["workspace"]),
    }
    fields = {name: value for name, value in given.items() if value is not None}
    if options["session"] is not None:  # Empty is a script's unset variable, not a new session.
        return actions.configure(find_session(options["session"]), **fields)
    routing.endpoint_of(fields.get("model") or routing.default_model())
    return actions.create_session(owner(), **fields)


def _folder(name: str) -> str:
    path = Path(name).expanduser().resolve()
    if not path.is_dir():
        raise Refused(f"The workspace {name} is not a folder.")
    return str(path)


def _progress(event: Event) -> str:
    match event:
        case Checkpoint():
            return (
                f"checkpoint: window {event.window} ({event.method}, {event.reason}), "
                f"{event.tokens_before:,} -> {event.tokens_after:,} tokens in {event.millis:.0f} ms"
            )
        case Assistant() if event.calls:
            return f"tools: {', '.join(ascii(call.name)[1:-1] for call in event.calls)}"
        case Info():
            return event.text
    return ""
