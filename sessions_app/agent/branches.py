"""Going back: fork, edit and regenerate. None of them loses the original."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from django.utils import timezone
from django.utils.translation import gettext as _

from sessions_app.context.errors import Refused
from sessions_app.context.events import (
    Assistant,
    Delivery,
    FileWrite,
    Info,
    NoteWrite,
    Pause,
    ResetRequest,
    Resume,
    User,
    Withdrawal,
)
from sessions_app.context.rewind import rewind_from
from sessions_app.models import Session
from sessions_app.store import events, files, notes, presets
from sessions_app.store.log import Log, editing

from . import actions, halting, routing, setups, windows
from .halting import recovered

COPIED_SETTINGS = (
    "owner_id",
    "preset",
    "model",
    "context_window",
    "instructions",
    "temperature",
    "reasoning_effort",
    "output_limit",
    "cache_lifetime",
    "workspace",
    "learnt_window",
    "tools_refused",
)


def fork(source: Session, seq: int | None = None, preset: str | None = None) -> Session:
    """A new session with the history, notes and files that `source` had at `seq`."""
    routing.look_up(source)
    source.refresh_from_db()
    if seq is not None and not 0 <= seq <= source.last_seq:
        raise Refused(
            _("There is no event %(seq)d; this session has %(last)d.")
            % {"seq": seq, "last": source.last_seq}
        )
    chosen = (
        presets.get(source.owner_id, preset) if preset not in (None, "", source.preset) else None
    )
    last_seq = _balanced(source, source.last_seq if seq is None else seq)
    copied = {name: getattr(source, name) for name in COPIED_SETTINGS}
    title = source.title and f"↳ {source.title.removeprefix('↳ ')}"[:200]
    session = Session.objects.create(**copied, title=title, complete=False)
    try:
        _copy_log(source, session, last_seq)
        with editing(session.pk) as log:
            for message in log.state.standing.queue:
                log.append(Withdrawal(message_seq=message.seq))
            halting.halt(log, Pause(reason="stopped", text=_("Forked in the middle of a turn.")))
            log.session.preset = chosen.id if chosen else source.preset
            if log.session.preset_locked:
                options = chosen.options if chosen else setups.present_state(source).setup.options
                setups.adopt(log, setups.setup_for(log.session, log.state, options=options))
                log.append(Info(topic="fork", text=_("Forked from “%s”.") % source))
                if chosen and options.pressure == "summary":
                    log.append(ResetRequest(reason="manual"))
                    actions.start_turn(log)
                elif chosen:
                    windows.open_window(log, "manual")
            log.session.complete, log.session.active_at = True, timezone.now()
    except BaseException:
        actions.delete(session)
        raise
    return log.session


def _balanced(source: Session, seq: int) -> int:
    """`seq`, moved to the end of its step, or to before a step whose calls are still running."""
    state = events.state_at(source, seq)
    if not state.unanswered:
        return seq
    asked = next(m.seq for m in reversed(state.surface) if isinstance(m, Assistant))
    while following := events.read(source, state.seq):
        for event in following:
            state.apply(event)
            if not state.unanswered:
                return event.seq
    return asked - 1


def _copy_log(source: Session, session: Session, last_seq: int) -> None:
    remaining = events.iterate(source, last_seq)
    while batch := list(islice(remaining, events.BATCH)):
        with editing(session.pk) as log:
            for event in batch:
                if isinstance(event, FileWrite):
                    files.keep(session, files.upload_of(source, event.file))
                log.restore(event)


def edit_message(session: Session, seq: int, text: str) -> Session:
    """Send `text` in place of the message at `seq`. Behind a checkpoint, that is a fork."""
    original = events.get(session, seq)
    if not isinstance(original, User):
        raise Refused(_("There is no message of yours at %(seq)d.") % {"seq": seq})
    actions.check_message(text, original.files)
    position = position_of(session, original)
    attachments = [files.upload_of(session, ref) for ref in original.files]
    with _rewound(session, position, seq) as log:
        actions.accept(log, User(text=text, steer=original.steer), attachments)
        if log.state.standing.queue:  # released, to follow the message as it did before
            log.append(Resume())
    return log.session


def regenerate(session: Session, seq: int) -> Session:
    """Answer again the request that the reply at `seq` belongs to."""
    if not isinstance(events.get(session, seq), Assistant):
        raise Refused(_("There is no reply at %(seq)d.") % {"seq": seq})
    with _rewound(session, _turn_start(session, seq), seq) as log:
        log.append(Resume())
        actions.start_turn(log)
    return log.session


def position_of(session: Session, message: User) -> int:
    """Where a message joined the conversation."""
    if not message.queued:
        return message.seq
    later = session.events.filter(kind="delivery", seq__gt=message.seq).order_by("seq")
    for event in events.decoded(later[: actions.MAX_QUEUE * 4]):
        if isinstance(event, Delivery) and event.message_seq == message.seq:
            return event.seq
    raise Refused(_("That message has not been sent. Remove it from the queue instead."))


def _turn_start(session: Session, seq: int) -> int:
    """The first reply since the user last spoke before `seq`."""
    state = events.state_at(session, seq)
    for event in reversed(state.events):
        if isinstance(event, Delivery) or (isinstance(event, User) and not event.queued):
            return event.seq + 1
    opening = state.checkpoint
    if opening is None:
        raise Refused(_("No message comes before that reply, so there is nothing to answer."))
    if opening.standing.turn_steps == 0:
        return opening.seq + 1
    return _turn_start(session, opening.seq - 1)


@contextmanager
def _rewound(session: Session, position: int, seq: int) -> Iterator[Log]:
    """The log from before `position`: in `session` if its window still holds that, else a fork."""
    routing.look_up(session)
    session.refresh_from_db()
    state = events.state_of(session)
    in_window = position > (state.checkpoint.seq if state.checkpoint else 0)
    in_place = in_window and not events.taken_back(session, [seq])
    branch = session if in_place else fork(session, position - 1)
    try:
        with recovered(branch.pk) as log:
            _rewind(log, position)
            # Even before the first message, the preset is the one that was locked in.
            log.session.preset_locked = True
            setups.adopt(log, setups.setup_for(log.session, log.state, options=state.setup.options))
            yield log
    except Refused:
        if not in_place:
            actions.delete(branch)
        raise


def _rewind(log: Log, position: int) -> None:
    actions.require_idle(log.session)
    rewind = rewind_from(log.state, position)
    gone = set(rewind.seqs)
    writes = [e for e in log.state.events if isinstance(e, NoteWrite) and e.seq >= position]
    if not any(
        isinstance(e, User | Assistant | Delivery) and e.seq in gone for e in log.state.events
    ):
        return
    latest_files = log.state.standing.files
    log.append(rewind)
    for earlier in log.state.standing.files:
        if earlier not in latest_files:  # written again, to put it back in the index
            log.append(FileWrite(file=earlier.file, by=earlier.by))
    for name in dict.fromkeys(write.name for write in writes):
        _undo_note(log, [write for write in writes if write.name == name], gone)


def _undo_note(log: Log, writes: list[NoteWrite], gone: set[int]) -> None:
    """Put back the version from before the rewound writes, unless the user has written since."""
    first = None
    for write in writes:
        if write.seq in gone:
            first = first or write
        elif write.by == "user":
            first = None
    if first is None:
        return
    before = events.get(log.session, first.replaces) if first.replaces else None
    content = before.content if isinstance(before, NoteWrite) else None
    log.append(notes.overwrite(log.session, first.name, content))
