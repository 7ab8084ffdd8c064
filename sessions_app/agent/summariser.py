"""Checkpoints that need a model call first: a summary, or a recap note."""

from collections.abc import Callable
from time import perf_counter

from sessions_app.context import prompts, tokens
from sessions_app.context.budget import budget_for
from sessions_app.context.checkpoint import RECAP_NOTE
from sessions_app.context.events import Assistant, Info, Message, Notice, SideCall, User
from sessions_app.context.excerpt import excerpt
from sessions_app.context.room import room_in
from sessions_app.context.steps import before_open_work
from sessions_app.context.surface import derive_side_request, side_request_tokens
from sessions_app.llm.errors import ProviderError
from sessions_app.store import notes
from sessions_app.store.drafts import Purpose
from sessions_app.store.log import Log

from . import setups, windows
from .boundary import checkpoint_reason
from .calling import call_model
from .lease import Lease
from .replies import MAX_OVERFLOW_RETRIES, learn_no_tools, learn_window

WORDS_PER_TOKEN = 0.55
# The headings alone may be longer than a conversation that has hardly begun.
ALWAYS_SHORT_ENOUGH_TOKENS = 200


class SummaryFailed(Exception):
    pass


async def summarise(lease: Lease) -> None:
    """Open a window on a summary. If there is none worth having, nothing is replaced."""
    since, reason = perf_counter(), checkpoint_reason(lease.state) or "pressure"
    summary = await _condense(lease, "summary", prompts.summary_request)
    await lease.edit(windows.open_window, reason, summary=summary, since=since)


async def recap(lease: Lease) -> None:
    """Update the recap note, then roll over whether or not that worked."""
    since, reason = perf_counter(), checkpoint_reason(lease.state) or "pressure"
    try:
        text, fault = await _condense(lease, "recap", prompts.recap_request), ""
    except SummaryFailed as failure:
        text, fault = "", str(failure)

    def roll_over(log: Log) -> None:
        if text:
            log.append(notes.overwrite(log.session, RECAP_NOTE, text))
        elif fault:
            log.append(Info(topic="recap", text=f"{fault} The rollover went ahead without it."))
        windows.open_window(log, reason, since=since)

    await lease.edit(roll_over)


async def _condense(lease: Lease, purpose: Purpose, wording: Callable[[int], str]) -> str:
    state = lease.state
    # A request of this size has just been refused, whatever the window is said to be.
    refused = state.used if checkpoint_reason(state) == "overflow" else None
    for _ in range(MAX_OVERFLOW_RETRIES + 1):
        job = _Condensing(lease, purpose, wording, refused)
        try:
            return await job.run()
        except ProviderError as error:
            learnt = await lease.edit(_learn, error)
            if error.kind == "overflow":
                refused = job.sent_tokens
            elif not learnt:
                raise SummaryFailed(f"The {purpose} failed. {error}") from error
    raise SummaryFailed(f"The {purpose} failed: the provider refused even its smallest request.")


def _learn(log: Log, error: ProviderError) -> bool:
    if learnt := learn_no_tools(log, error) or learn_window(log, error.window):
        setups.adopt(log, setups.setup_for(log.session, log.state, discover=False))
    return learnt


class _Condensing:
    def __init__(
        self, lease: Lease, purpose: Purpose, wording: Callable[[int], str], refused: int | None
    ) -> None:
        self.lease, self.purpose = lease, purpose
        self.state = state = lease.state
        self.room = room_in(state)
        self.instruction = wording(int(self.room.summary * WORDS_PER_TOKEN))
        capacity = budget_for(state.setup).usable - round(self.room.summary * state.standing.scale)
        self.capacity = capacity if refused is None else min(capacity, refused * 2 // 3)
        self.sent_tokens = 0

    async def run(self) -> str:
        opening = [self.state.checkpoint.text] if self.state.checkpoint else []
        messages = before_open_work(self.state, self.room.step)
        replaced = sum(map(tokens.count, opening)) + sum(message.tokens for message in messages)
        shared = len(opening) + len(messages)
        if not shared:
            return ""
        if side_request_tokens(self.state, shared, tokens.count(self.instruction)) <= self.capacity:
            return await self._ask(shared, self.instruction, replaced)

        rest, so_far = "\n\n".join([*opening, *map(_as_text, messages)]), ""
        while rest:
            frame = tokens.count(prompts.in_parts(so_far, "", self.instruction))
            spare = self.capacity - side_request_tokens(self.state, 0, frame)
            part = tokens.head(rest, max(int(spare / self.state.standing.scale), 200))
            so_far = await self._ask(0, prompts.in_parts(so_far, part, self.instruction), replaced)
            rest = rest[len(part) :]
        return so_far

    async def _ask(self, shared: int, prompt: str, replaced: int) -> str:
        self.sent_tokens = side_request_tokens(self.state, shared, tokens.count(prompt))
        request = derive_side_request(self.state, shared, prompt)
        reply = await call_model(self.lease, request, self.purpose)
        call = SideCall(
            shared_messages=shared,
            prompt=prompt,
            text=reply.text.strip(),
            usage=reply.usage,
            request_digest=reply.request_digest,
        )
        text = (await self.lease.edit(Log.append, call)).text
        longest = min(max(replaced - 1, ALWAYS_SHORT_ENOUGH_TOKENS), self.room.most // 2)
        if reply.finish != "done":
            raise SummaryFailed(f"The {self.purpose} was cut off.")
        if not text:
            raise SummaryFailed(f"The model sent an empty {self.purpose}.")
        if not tokens.fits(text, longest):
            raise SummaryFailed(f"The {self.purpose} was too long to free the window.")
        return text


def _as_text(message: Message) -> str:
    match message:
        case Assistant():
            calls = (f"[calls {c.name} {excerpt(c.arguments, 200)}]" for c in message.calls)
            return "\n".join([f"Assistant: {message.text}", *calls])
        case Notice():
            return message.text if message.topic == "change" else ""
        case User():
            return f"User: {message.visible}"
        case _:
            return f"Tool: {message.visible}"
