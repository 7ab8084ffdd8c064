"""Asking the user before a call that reaches outside the session."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from sessions_app.agent.lease import Lease
from sessions_app.context.events import Approval, ApprovalRequest
from sessions_app.context.parts import ToolCall
from sessions_app.models import AllowedTool
from sessions_app.store import live
from sessions_app.store.log import Log

from .base import Outcome, Tool

POLL_SECONDS = 1.0  # how soon an answer given in another process is seen

NO_ONE_TO_ASK = Outcome(
    "Not run: this tool needs approval, and there is no one to ask.", failed=True
)
DECLINED = Outcome("Not run: the user declined this call.", failed=True)

# A process with no one to ask sets this to the patterns of the tools that it may use.
unattended: Sequence[str] | None = None


def may_ask(name: str) -> bool:
    """Whether a call of this guarded tool has any chance to run."""
    return unattended is None or any(fnmatchcase(name, pattern) for pattern in unattended)


def refuses_all() -> bool:
    return unattended is not None and not unattended


async def settle(
    lease: Lease, calls: Sequence[ToolCall], tools: Mapping[str, Tool]
) -> dict[str, Outcome]:
    """Wait for every approval that `calls` need, and give the results of those refused."""
    guarded = [c for c in calls if c.name in tools and tools[c.name].needs_approval(lease.session)]
    if unattended is not None or not guarded:
        return {call.id: NO_ONE_TO_ASK for call in guarded if not may_ask(call.name)}

    since = lease.state.seq
    with live.watching(lease.session_id) as watcher:
        asked = await lease.edit(_ask, guarded)
        while lease.state.approvals:
            await watcher.wait(POLL_SECONDS)
            await lease.edit(_pass_allowed)
    answers = (e for e in lease.state.events if isinstance(e, Approval) and e.seq > since)
    return dict.fromkeys(asked - {answer.call_id for answer in answers if answer.allowed}, DECLINED)


def _allowed(log: Log) -> set[str]:
    return set(AllowedTool.objects.filter(user=log.session.owner_id).values_list("name", flat=True))


def _ask(log: Log, calls: Sequence[ToolCall]) -> set[str]:
    allowed = _allowed(log)
    return {log.append(ApprovalRequest(call=c)).call.id for c in calls if c.name not in allowed}


def _pass_allowed(log: Log) -> None:
    """An answer of "always" also covers the calls of that tool that are waiting already."""
    allowed = _allowed(log)
    for waiting in log.state.approvals:
        if waiting.call.name in allowed:
            log.append(Approval(call_id=waiting.call.id, allowed=True))
