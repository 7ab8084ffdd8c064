import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from sessions_app import models
from sessions_app.agent import actions, boundary, keepsakes, setups, windows
from sessions_app.context import codec
from sessions_app.context.errors import Refused
from sessions_app.context.events import Assistant, NoteWrite, User
from sessions_app.context.parts import Text
from sessions_app.store import leases, search
from sessions_app.store.log import LeaseLost, editing
from tests.chat import words


def grow(chat, window_count):
    with editing(chat.session.pk) as log:
        setups.refresh(log)
        for _ in range(window_count):
            windows.open_window(log, "manual")
            for _ in range(3):
                log.append(User(text=words(300)))
                log.append(Assistant(parts=(Text(text="OK"),)))


def test_a_step_reads_the_current_window_however_long_the_session(new_chat, monkeypatch):
    def cost(window_count):
        chat, decoded, decode = new_chat(), [], codec.decode
        grow(chat, window_count)
        session = chat.session
        chat.forget()
        with monkeypatch.context() as patch, CaptureQueriesContext(connection) as queries:
            patch.setattr(codec, "decode", lambda body: decoded.append(1) or decode(body))
            with editing(session.pk) as log:
                windows.append_message(log, User(text="Thanks"))
                boundary.cross(log, [])
                windows.open_window(log, "manual")
        return len(decoded), len(queries)

    events_read, queries = cost(2)
    assert cost(40) == (events_read, queries)
    assert events_read == 7


def test_a_transaction_that_fails_leaves_no_event_note_or_cached_state(chat):
    chat.send("Hello")
    before = chat.state

    def fail_half_way():
        with editing(chat.session.pk) as log:
            log.append(NoteWrite(name="n", content="x"))
            windows.open_window(log, "manual")
            raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        fail_half_way()
    assert (chat.state, chat.notes, len(chat.events())) == (before, {}, before.seq)


def test_a_turn_whose_lease_is_gone_can_write_nothing(chat):
    with editing(chat.session.pk) as log:
        holder = leases.claim(log.session)
    chat.stop()
    with pytest.raises(LeaseLost), editing(chat.session.pk, holder):
        pass


def test_a_newer_format_is_refused_by_name(chat):
    chat.send("Hello")
    models.Event.objects.update(version=codec.FORMAT_VERSION + 1)
    chat.forget()
    with pytest.raises(Refused, match=f"format {codec.FORMAT_VERSION + 1}"):
        chat.post("Again")


def test_deleting_a_session_removes_all_of_it(chat, owner):
    chat.send("About walruses")
    keepsakes.save_note(chat.session, "n", "x", None)
    actions.delete(chat.session)
    assert not models.Event.objects.exists()
    assert not models.Note.objects.exists()
    assert not search.find_everywhere(owner, "walrus", 10)
