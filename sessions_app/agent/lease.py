"""A turn's hold on its session. All that a turn writes goes through it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar
from uuid import UUID

from sessions_app.context.state import State
from sessions_app.models import Session
from sessions_app.store.log import Log, editing
from sessions_app.store.threads import db

P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class Lease:
    # The session and its state as the last edit left them.
    session: Session
    state: State
    holder: str

    @property
    def session_id(self) -> UUID:
        return self.session.pk

    async def edit(
        self, change: Callable[Concatenate[Log, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Make `change` in one transaction. Raises LeaseLost once the turn has been stopped."""

        def transact() -> T:
            with editing(self.session_id, self.holder) as log:
                result = change(log, *args, **kwargs)
            self.session, self.state = log.session, log.state
            return result

        return await db(transact)
