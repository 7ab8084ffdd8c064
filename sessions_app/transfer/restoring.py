"""Brings one of our own exports back, event for event. The file is not trusted."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from hashlib import sha256
from itertools import islice
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone
from msgspec import convert
from msgspec.structs import asdict

from sessions_app.agent import actions, halting, routing
from sessions_app.context import codec
from sessions_app.context.errors import Refused
from sessions_app.context.events import Event, Pause
from sessions_app.models import Blob, Session
from sessions_app.store import presets
from sessions_app.store.log import editing

from . import soundness
from .documents import Document
from .formats.native import Header, StoredFile
from .report import Outcome
from .writing import EVENT_WEIGHT, SESSION_WEIGHT, Job, Staging, batches


def jobs(
    document: Document,
    header: Header,
    staging: Staging,
    preset: str,
    chosen: Mapping[str, Any],
    outcome: Outcome,
) -> Iterator[Job]:
    """`chosen` overrides the file's settings. `preset` stands in for one that is not here."""
    settings = asdict(header.session) | {name: value for name, value in chosen.items() if value}
    session = staging.new_session(**settings)
    _clean(session, header)
    if not chosen.get("model") and session.model and not _is_usable(session):
        outcome.remarks.append(
            f"{session.model} is not on offer here, so the default model is used."
        )
        session.model = routing.default_model()
    yield Job(SESSION_WEIGHT, partial(session.save, force_insert=True))

    records = islice(document.records(), 1, None)
    digests: set[str] = set()
    for record in islice(records, header.blobs):
        blob = _blob(session, convert(record, StoredFile), digests)
        yield Job(EVENT_WEIGHT + len(blob.text) + len(blob.data) // 50, blob.save)
    events = (codec.well_formed(convert(record, Event)) for record in records)
    for batch, weight, _last in batches(events, lambda event: EVENT_WEIGHT + _size(event)):
        yield Job(weight, partial(_restore, session, batch, digests))
    if len(digests) < header.blobs:
        raise Refused("The export is cut short among its files. Download or copy it again.")
    yield Job(0, partial(_finish, session, header, preset))


def _clean(session: Session, header: Header) -> None:
    session.title = actions.one_line(session.title)
    session.instructions = codec.scrub(session.instructions)
    faults = list(soundness.faults_in(header))
    if not (re.fullmatch(r"[-\w]+", session.preset, re.ASCII) and session.model.isprintable()):
        faults.append("the preset's or the model's name is not allowed")
    try:
        session.clean_fields(exclude={"owner"})
    except ValidationError as error:
        faults += [f"{name}: {' '.join(why)}" for name, why in error.message_dict.items()]
    if faults:
        raise Refused(
            f"The export's first line is damaged ({faults[0]}). Export the session again."
        )


def _is_usable(session: Session) -> bool:
    """A file may not start a download, or load a model from a path of its choosing."""
    model = session.model
    try:
        routing.check_allowed(session.owner, model)
        return model in routing.offered_models() or routing.endpoint_of(model).kind != "local"
    except Refused:
        return False


def _blob(session: Session, stored: StoredFile, digests: set[str]) -> Blob:
    if stored.digest != sha256(stored.data).hexdigest() or stored.digest in digests:
        raise Refused(
            f"File {len(digests) + 1} in the export is damaged. Export the session again."
        )
    digests.add(stored.digest)
    return Blob(session=session, digest=stored.digest, text=stored.text, data=stored.data)


def _size(event: Event) -> int:
    return len(codec.encode(event))


def _restore(session: Session, events: list[Event], digests: set[str]) -> None:
    with editing(session.pk) as log:
        for event in events:
            soundness.restore(log, event, digests)


def _finish(staged: Session, header: Header, preset: str) -> None:
    with editing(staged.pk) as log:
        state, session = log.state, log.session
        if state.seq != header.events:
            raise Refused(
                f"The export should hold {header.events:,} events, and holds {state.seq:,}. "
                "Download or copy it again."
            )
        # Closing the open calls also keeps an approval in the file from ever running a tool.
        if state.running or state.unanswered or state.reset:
            halting.halt(log, Pause(reason="stopped", text="Exported in the middle of a turn."))
            session.lease_holder = staged.lease_holder
        known = {choice.id for choice in presets.available(session.owner_id)}
        if not session.preset_locked and session.preset not in known:
            session.preset = preset
        session.active_at = min(header.session.active_at, timezone.now())
