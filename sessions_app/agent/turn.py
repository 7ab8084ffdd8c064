"""The turn loop."""

from sessions_app.context.surface import derive_request
from sessions_app.llm.errors import ProviderError

from . import boundary, replies, summariser
from .boundary import Next
from .calling import call_model
from .lease import Lease
from .tools.batch import run_calls
from .tools.registry import remote_tools


async def run_turns(lease: Lease) -> None:
    """Work until the request is answered and the queue is empty, or the turn is halted."""
    remote = await remote_tools(lease)
    specs = [tool.spec for tool in remote]
    while lease.session.running and (step := await lease.edit(boundary.cross, specs)):
        match step:
            case Next.SUMMARISE:
                await summariser.summarise(lease)
            case Next.RECAP:
                await summariser.recap(lease)
            case Next.ASK:
                await _ask(lease)
                await run_calls(lease, remote)


async def _ask(lease: Lease) -> None:
    try:
        reply = await call_model(lease, derive_request(lease.state))
    except ProviderError as error:
        await lease.edit(replies.take_refusal, error)
    else:
        await lease.edit(replies.take_reply, reply)
