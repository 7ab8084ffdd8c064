"""What one open page has been sent, and so what it must be sent next."""

from collections.abc import Iterator

from django.template.loader import render_to_string
from django.utils import translation

from sessions_app.agent import setups
from sessions_app.store import events
from sessions_app.store.drafts import Draft
from sessions_app.store.feed import Update

from . import transcript
from .present import Present
from .streaming import Stream, swap

NO_DRAFT = swap("innerHTML", "draft", "")


class Viewer:
    """Each top-level element of a frame replaces the one with its id, or says where it goes."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.parts: dict[str, str] = {}
        self.heading: object = None
        self.stream: Stream | None = None
        self.connected = False

    def log_frame(self, update: Update) -> str:
        """One frame for all that the log has gained, so that a page has all of it or none."""
        session = update.session
        state = update.state if session.preset_locked else setups.present_state(session)
        undone = [seq for event in update.events for seq in events.undone_by(event)]
        standing = [event for event in update.events if event.seq not in undone]
        context = {
            "session": session,
            "present": Present(session, state),
            "items": transcript.items(session, standing, state.events),
            "seq": update.state.seq,
            "undone": undone,
        }
        names = ["cursor", "meter", "status"]
        heading = session.title, session.model, session.preset, session.preset_locked
        if heading != self.heading:
            names += ["heading", "welcome"] if session.preset_locked else ["heading"]
            self.heading = heading

        with translation.override(self.language):
            frame = self._drop_ended(update.draft) if self.connected else NO_DRAFT
            self.connected = True
            if context["items"]:
                frame += swap("beforeend", "news", render_to_string("chat/items.html", context))
            for name in names:
                html = render_to_string(f"chat/{name}.html", context)
                if html != self.parts.get(name):
                    frame += html
                    self.parts[name] = html
        return frame

    def draft_frames(self, draft: Draft | None) -> Iterator[str]:
        if cleared := self._drop_ended(draft):
            yield cleared
        if draft:
            self.stream = self.stream or Stream(draft.after_seq)
            yield from self.stream.catch_up(draft)

    def _drop_ended(self, draft: Draft | None) -> str:
        if self.stream is None or (draft and draft.after_seq == self.stream.attempt):
            return ""
        self.stream = None
        return NO_DRAFT
