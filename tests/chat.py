"""Drives a session in this process, through the functions that every interface calls."""

import time

from sessions_app.agent import actions, replay, setups
from sessions_app.context.meter import read_meter
from sessions_app.store import events, feed
from sessions_app.store.threads import spawn

_WORDS = [
    "river",
    "stone",
    "maple",
    "cloud",
    "amber",
    "field",
    "north",
    "candle",
    "harbor",
    "meadow",
    "copper",
    "window",
]


def words(count, tag=""):
    """Filler of about `count` tokens, which starts with `tag`."""
    return " ".join([tag, *(_WORDS[n * 7 % len(_WORDS)] for n in range(count))]).strip()


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.01)
    return result


class Chat:
    def __init__(self, session):
        self._session = session

    @property
    def session(self):
        self._session.refresh_from_db()
        return self._session

    @property
    def state(self):
        return setups.present_state(self.session)

    @property
    def meter(self):
        return read_meter(self.state)

    @property
    def notes(self):
        return dict(self.session.notes.values_list("name", "content"))

    def events(self, *kinds):
        return [e for e in events.iterate(self.session) if not kinds or e.kind in kinds]

    def post(self, text, **options):
        """Send without waiting for the turn."""
        actions.send(self.session, text, **options)

    def wait(self):
        spawn(feed.until_settled(self._session.pk)).result(timeout=60)

    def send(self, text, **options):
        self.post(text, **options)
        self.wait()

    def compact(self, handoff=""):
        actions.compact(self.session, handoff)
        self.wait()

    def resume(self):
        actions.resume(self.session)
        self.wait()

    def stop(self):
        actions.stop(self.session)

    def configure(self, **fields):
        actions.configure(self.session, **fields)

    def forget(self):
        """Drop all that is in memory, as a restart does."""
        events.forget(self._session.pk)

    def replays(self):
        return all(matches for _, matches in replay.verify(self.session))
