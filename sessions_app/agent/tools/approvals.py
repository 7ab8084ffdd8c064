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

POLL_SECONDS = 1.0

# A process with no one to ask sets this to the patterns of the tools that it may use.
unattended: Sequence[str] | None = None


async def settle(
    lease: Lease, calls: Sequence[ToolCall], tools: Mapping[str, Tool]
) -> dict[str, Outcome]:
    """Wait for every approval that `calls` need, and give the results of those refused."""
    guarded = [c for c in calls if c.name in tools and tools[c.name].needs_approval(lease.session)]
    if not guarded:
        return {}
    if unattended is not None:
        refusal = Outcome(
            "Not run: this tool needs approval, and there is no one to ask.", failed=True
        )
        return {
            c.id: refusal for c in guarded if not any(fnmatchcase(c.name, p) for p in unattended)
        }

    since = lease.state.seq
    with live.watching(lease.session_id) as watcher:
        await lease.edit(_ask, guarded)
        while lease.state.approvals:
            await watcher.wait(POLL_SECONDS)
            await lease.edit(lambda log: None)
    answers = (e for e in lease.state.events if isinstance(e, Approval) and e.seq > since)
    refusal = Outcome("Not run: the user declined this call.", failed=True)
    return {answer.call_id: refusal for answer in answers if not answer.allowed}


def _ask(log: Log, calls: Sequence[ToolCall]) -> None:
    allowed = AllowedTool.objects.filter(user=log.session.owner_id).values_list("name", flat=True)
    for call in calls:
        if call.name not in allowed:
            log.append(ApprovalRequest(call=call))
