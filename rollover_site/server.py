"""Daphne, with bounds on what one connection can make it hold.

As it comes, it writes any body to disk before the app sees the request, copies it into memory,
and buffers all that a client is too slow to read.
"""

import asyncio
import json
from contextlib import suppress
from io import BytesIO
from typing import IO, Any

import daphne.server  # installs Twisted's reactor, so it comes first
from asgiref.typing import ASGI3Application
from autobahn.exception import Disconnected
from daphne import http_protocol
from django.conf import settings
from django.db import DatabaseError
from django.http import parse_cookie

from sessions_app.store.schema import describe_fault
from sessions_app.store.threads import db

from .accounts.access import signed_in_user
from .accounts.tokens import user_for

STRANGER_BYTES = 64 * 1024
CHUNK_BYTES = 1024 * 1024
STALL_SECONDS = 60


class Request(http_protocol.WebRequest):
    """Keeps a large body only once its sender is known."""

    content: IO[bytes]
    vetting: asyncio.Task[None] | None = None
    refusal: tuple[int, str] | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs | {"parsePOSTFormSubmission": False})

    def handleContentChunk(self, data: bytes) -> None:
        if self.refusal:
            return  # Read to its end, or the client would see a reset in place of the answer.
        self.content.write(data)
        if not self.vetting and self.content.tell() > STRANGER_BYTES:
            self.transport.pauseProducing()
            self.vetting = asyncio.ensure_future(self._vet(self.transport))

    async def _vet(self, transport: Any) -> None:
        self.refusal = await db(_refusal, self._header(b"Authorization"), self._header(b"Cookie"))
        transport.resumeProducing()

    def _header(self, name: bytes) -> str:
        return bytes(self.getHeader(name) or b"").decode("latin-1")

    def process(self) -> None:
        if not self.refusal:
            super().process()
            return
        status, detail = self.refusal
        self.setResponseCode(status)
        self.setHeader("Content-Type", "application/json")
        self.write(json.dumps({"detail": detail}).encode())
        self.finish()


def _refusal(authorization: str, cookies: str) -> tuple[int, str] | None:
    session_key = parse_cookie(cookies).get(settings.SESSION_COOKIE_NAME)
    try:
        if signed_in_user(session_key) or user_for(authorization.partition(" ")[2]):
            return None
    except DatabaseError as fault:
        return 503, describe_fault(fault)
    return 401, "Sign in, or give a valid token, and send this again."


class Server(daphne.server.Server):
    def __init__(self, application: ASGI3Application, *args: Any, **kwargs: Any) -> None:
        super().__init__(self._serve, *args, **kwargs)
        self._application = application
        http_protocol.WebRequest = Request  # Daphne has no setting for it.

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        if isinstance(protocol, Request) and protocol.vetting:
            # Daphne finds an empty body, whose one message then ends the real one.
            scope["body"], protocol.content = protocol.content, BytesIO()
        return super().create_application(protocol, scope)

    async def _serve(self, scope: Any, receive: Any, send: Any) -> None:
        if "body" not in scope:
            return await self._application(scope, receive, send)

        async def read() -> Any:
            if not body.closed and (chunk := await asyncio.to_thread(body.read, CHUNK_BYTES)):
                return {"type": "http.request", "body": chunk, "more_body": True}
            body.close()
            return await receive()

        with scope.pop("body") as body:
            return await self._application(scope, read, send)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        """Make the app wait while the client is behind, and drop a client that stays so."""
        transport, waited = protocol.transport, 0.0
        while transport and transport.connected and transport.producerPaused:
            if waited > STALL_SECONDS:
                transport.abortConnection()
            pause = min(0.001 + waited, 0.1)
            await asyncio.sleep(pause)
            waited += pause
        with suppress(Disconnected):  # The viewer is leaving, and the app is about to be told.
            await super().handle_reply(protocol, message)
