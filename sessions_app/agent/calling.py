"""One call to the model: streamed to viewers, and tried again after a passing fault."""

import asyncio
from time import monotonic

from msgspec.structs import replace

from sessions_app.context.events import Assistant, Info
from sessions_app.context.request import Prompt, Request
from sessions_app.llm import client
from sessions_app.llm.errors import ProviderError
from sessions_app.store import files, live
from sessions_app.store.drafts import Draft, Purpose
from sessions_app.store.log import Log
from sessions_app.store.threads import db

from . import routing
from .lease import Lease

FRAME_SECONDS = 0.07
BURST_SECONDS = 0.005  # Tokens are read in bursts, and a frame should hold the whole of one.
BACK_OFF_SECONDS = (0.5, 1.0, 2.0, 4.0)
MAX_RETRY_AFTER_SECONDS = 120


class Streamer:
    """Gathers deltas into a draft, and shows it at most once a frame."""

    def __init__(self, lease: Lease, purpose: Purpose) -> None:
        self.session_id = lease.session_id
        self.draft = Draft(after_seq=lease.state.seq, purpose=purpose)
        self.pending: dict[str, list[str]] = {"text": [], "reasoning": []}
        self.timer: asyncio.TimerHandle | None = None
        self.shown_at = 0.0
        live.announce(self.session_id, self.draft)

    def add(self, field: str, delta: str) -> None:
        self.pending[field].append(delta)
        if self.timer is None:
            wait = max(self.shown_at + FRAME_SECONDS - monotonic(), BURST_SECONDS)
            self.timer = asyncio.get_running_loop().call_later(wait, self.show)

    def show(self) -> None:
        if self.timer is None:
            return
        self.timer.cancel()
        self.timer, self.shown_at = None, monotonic()
        grown = {
            field: getattr(self.draft, field) + "".join(deltas)
            for field, deltas in self.pending.items()
        }
        self.draft, self.pending = replace(self.draft, **grown), {field: [] for field in grown}
        live.announce(self.session_id, self.draft)


async def call_model(lease: Lease, request: Request, purpose: Purpose = "reply") -> Assistant:
    endpoint = await db(routing.endpoint_of, request.setup.model)
    digests = {i.digest for m in request.messages if isinstance(m, Prompt) for i in m.images}
    images = await db(files.contents, lease.session, digests) if digests else {}
    attempt = 0
    while True:
        streamer = Streamer(lease, purpose)
        try:
            reply = await client.complete(endpoint, request, streamer.add, images)
            return replace(reply, model=request.setup.model, request_digest=request.digest)
        except ProviderError as error:
            wait = _wait_after(error, attempt)
            if wait is None:
                raise
            text = f"{str(error).removesuffix(' Try again.')} Trying again in {wait:g} s."
        finally:
            streamer.show()
        await lease.edit(Log.append, Info(topic="retry", text=text))
        await asyncio.sleep(wait)
        attempt += 1


def _wait_after(error: ProviderError, attempt: int) -> float | None:
    retries = {"transient": len(BACK_OFF_SECONDS), "unreachable": 1}.get(error.kind, 0)
    if attempt >= retries or (error.retry_after or 0) > MAX_RETRY_AFTER_SECONDS:
        return None
    return max(error.retry_after or 0, BACK_OFF_SECONDS[attempt])
