"""The socket that keeps a session's page live. The page sends nothing on it."""

import asyncio
import logging
from contextlib import aclosing, suppress
from typing import Any
from uuid import UUID

from channels.consumer import get_handler_name
from channels.exceptions import StopConsumer
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.db import DatabaseError
from django.http import QueryDict
from django.utils import translation

from rollover_site.accounts.access import signed_in_user
from sessions_app.models import Session
from sessions_app.store import feed
from sessions_app.store.threads import db

from .forms import SocketForm
from .viewer import Viewer

logger = logging.getLogger(__name__)

ACCESS_CHECK_SECONDS = 4.0
MAX_FRAME_BYTES = 1_000_000  # daphne's own limit is just above

# Close codes, which static/js/live.js acts on.
RELOAD = 4000
TRY_AGAIN = 4001
GONE = 4004


class SessionConsumer(AsyncWebsocketConsumer):
    """Nothing is queued here: a send waits for the viewer to read, and the feed then catches up."""

    channel_layer_alias = "none"  # the feed wakes viewers itself
    work: asyncio.Task[None] | None = None

    async def dispatch(self, message: dict[str, Any]) -> None:
        # The stock one first waits for the single thread that all sockets share.
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        self.session_id: UUID = self.scope["url_route"]["kwargs"]["session_id"]
        form = SocketForm(QueryDict(self.scope["query_string"]))
        if not (form.is_valid() and self._same_origin() and await db(self._has_access)):
            await self.close()
            return
        await self.accept()
        self.work = asyncio.create_task(self._serve(**form.cleaned_data))

    async def websocket_disconnect(self, message: dict[str, Any]) -> None:
        if self.work:
            self.work.cancel()
        raise StopConsumer

    def _same_origin(self) -> bool:
        """Scheme, host and port: cookies are sent to this host from any of its ports."""
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        scheme = "https" if self.scope.get("scheme") == "wss" else "http"
        own = f"{scheme}://{headers.get(b'host')}"
        if settings.PUBLIC_URL.startswith("https://"):
            own = settings.PUBLIC_URL  # the proxy's plain HTTP is not how the page was served
        return headers.get(b"origin") in (own, settings.PUBLIC_URL or own)

    def _has_access(self) -> bool:
        user = signed_in_user(self.scope["cookies"].get(settings.SESSION_COOKIE_NAME))
        return bool(user) and Session.objects.owned_by(user).filter(pk=self.session_id).exists()

    async def _serve(self, after: int, language: str) -> None:
        translation.activate(language)
        jobs = [
            asyncio.create_task(self._follow(after, Viewer(language))),
            asyncio.create_task(self._until_access_ends()),
        ]
        code = TRY_AGAIN
        try:
            code = await next(asyncio.as_completed(jobs))
        except DatabaseError:
            pass  # It is restarting.
        except Exception:
            logger.exception("A socket failed")
        finally:
            for job in jobs:
                job.cancel()
        await self.close(code)

    async def _until_access_ends(self) -> int:
        while True:
            await asyncio.sleep(ACCESS_CHECK_SECONDS)
            with suppress(DatabaseError):
                if not await db(self._has_access):
                    return GONE

    async def _follow(self, after: int, viewer: Viewer) -> int:
        async with aclosing(feed.follow(self.session_id, after)) as updates:
            async for update in updates:
                # After a long absence, the last screenfuls are all that the page needs.
                if not update.caught_up or update.state.seq < after:
                    return RELOAD
                if update.logged and (frame := await db(viewer.log_frame, update)):
                    if len(frame.encode()) <= MAX_FRAME_BYTES:
                        await self.send(frame)
                    elif update.events:  # with none, the page has just loaded all this
                        return RELOAD
                for frame in viewer.draft_frames(update.draft):
                    await self.send(frame)
        return GONE
