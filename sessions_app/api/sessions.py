"""Sessions, and what can be done to them."""

from typing import Any

from ninja import Router, Status
from ninja.params.functions import Body, Query

from sessions_app.agent import actions, branches
from sessions_app.agent.outcomes import describe, outcome_since
from sessions_app.context.errors import Refused
from sessions_app.models import Session
from sessions_app.store import feed
from sessions_app.store.threads import db, slow

from .access import AsyncBearerToken, Call, own_session
from .schemas import ApprovalIn, CompactIn, ForkIn, MessageIn, SessionIn, SessionOut, TurnOut

router = Router(tags=["sessions"])

Described = dict[str, Any]


@router.get("/sessions", response=list[SessionOut])
def list_sessions(
    request: Call, limit: int = Query(50, ge=1, le=1000), offset: int = Query(0, ge=0, lt=2**31)
) -> list[Described]:
    """Most recently active first."""
    return [describe(s) for s in Session.objects.owned_by(request.auth)[offset : offset + limit]]


@router.post("/sessions", response={201: SessionOut})
def create_session(
    request: Call, body: SessionIn = Body(default_factory=SessionIn)
) -> Status[Described]:
    return Status(201, describe(actions.create_session(request.auth, **body.model_dump())))


@router.get("/sessions/{session_id}", response=SessionOut)
def get_session(request: Call, session_id: str) -> Described:
    return describe(own_session(request, session_id))


@router.patch("/sessions/{session_id}", response=SessionOut)
def change_session(request: Call, session_id: str, body: SessionIn) -> Described:
    """A null puts a setting back to its default."""
    fields = {
        name: Session._meta.get_field(name).get_default() if value is None else value  # type: ignore[union-attr]
        for name, value in body.model_dump(exclude_unset=True).items()
    }
    return describe(actions.configure(own_session(request, session_id), **fields))


@router.delete("/sessions/{session_id}", response={204: None})
def delete_session(request: Call, session_id: str) -> Status[None]:
    actions.delete(own_session(request, session_id))
    return Status(204, None)


@router.post(
    "/sessions/{session_id}/messages",
    response={200: TurnOut, 202: SessionOut},
    auth=AsyncBearerToken(),
)
async def send_message(
    request: Call, session_id: str, body: MessageIn, wait: bool = False
) -> Status[Described]:
    """Answers once the message is stored or, with `wait`, once the session has stopped running."""
    session = await db(own_session, request, session_id)
    return await answer(await slow(actions.send, session, body.text, steer=body.steer), wait)


@router.post(
    "/sessions/{session_id}/continue",
    response={200: TurnOut, 202: SessionOut},
    auth=AsyncBearerToken(),
)
async def continue_turn(request: Call, session_id: str, wait: bool = False) -> Status[Described]:
    """Go on with a turn that was stopped, paused or failed."""
    session = await db(own_session, request, session_id)
    return await answer(await db(actions.resume, session), wait)


async def answer(session: Session, wait: bool) -> Status[Described]:
    if not wait:
        return Status(202, await db(describe, session))
    await feed.until_settled(session.pk)
    return Status(200, await db(_settled, session))


def _settled(session: Session) -> Described:
    since = session.last_seq
    session.refresh_from_db()
    return describe(session) | vars(outcome_since(session, since))


@router.post("/sessions/{session_id}/compact", response=SessionOut, auth=AsyncBearerToken())
async def compact(
    request: Call, session_id: str, body: CompactIn = Body(default_factory=CompactIn)
) -> Described:
    """Open a new window, and answer once it is open."""
    session = await db(own_session, request, session_id)
    settled = (await answer(await db(actions.compact, session, body.handoff or ""), True)).value
    if settled["error"]:
        raise Refused(settled["error"])
    return settled


@router.post("/sessions/{session_id}/stop", response=SessionOut)
def stop(request: Call, session_id: str) -> Described:
    return describe(actions.stop(own_session(request, session_id)))


@router.post("/sessions/{session_id}/fork", response={201: SessionOut}, auth=AsyncBearerToken())
async def fork(
    request: Call, session_id: str, body: ForkIn = Body(default_factory=ForkIn)
) -> Status[Described]:
    """With another preset the fork opens a new window, and answers once that is done."""
    source = await db(own_session, request, session_id)
    forked = await slow(branches.fork, source, body.seq, body.preset)
    return Status(201, (await answer(forked, wait=True)).value)


@router.post("/sessions/{session_id}/approvals", response=SessionOut)
def answer_approval(request: Call, session_id: str, body: ApprovalIn) -> Described:
    """Allow or decline a waiting call. Its id is in the `approval_request` event."""
    session = own_session(request, session_id)
    actions.answer_approval(session, body.call_id, allowed=body.allowed)
    session.refresh_from_db()
    return describe(session)
