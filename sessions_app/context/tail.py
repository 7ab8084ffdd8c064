"""Which messages cross a checkpoint word for word."""

from itertools import chain

from .events import Assistant, User
from .excerpt import SMALLEST_EXCERPT, within
from .room import Room
from .state import State
from .steps import Carried, Step, cost, light, plain, shrink, steps_backwards


class Tail:
    """Starts as what must cross: the open work, its request, and the reply that led to it."""

    def __init__(self, state: State, room: Room, spent: int) -> None:
        self._state, self._retained = state, room.tail
        steps = steps_backwards(state, room.step)
        open_work: list[Carried] = []
        previous: Step = []
        for step, is_open in steps:
            if not is_open:
                previous = step
                break
            open_work[:0] = step
        self._older = chain([previous] if previous else [], (step for step, _ in steps))
        self._request, self._messages = _fit_open_work(state, open_work, room.most - spent)

        self._lead: Assistant | None = None
        spent += self.tokens
        allowed = min(room.tail, max(room.target - spent, SMALLEST_EXCERPT), room.most - spent)
        if allowed > 0 and (lead := _lead(state, open_work, previous)):
            # One from before the running turn leaves half the room to that turn's own steps.
            is_latest = bool(previous) and previous[0].seq == lead.seq
            self._lead = within(plain(lead), allowed if is_latest else allowed // 2, state.setup)

    def _promised(self) -> dict[int, Carried]:
        """What crosses whether or not the tail reaches back to it."""
        return {m.seq: m for m in (*self._request, self._lead) if m}

    @property
    def tokens(self) -> int:
        crossing = self._promised() | {message.seq: message for message in self._messages}
        return cost(list(crossing.values()))

    def reach_back(self, max_tokens: int) -> None:
        """Add whole steps, with no gap, until one does not fit."""
        if not self._retained:
            return
        left = max(min(max_tokens, self._retained - (self._lead.tokens if self._lead else 0)), 0)
        promised, taken = self._promised(), []
        for step in self._older:
            paid = promised.get(step[0].seq)
            step = [paid] if isinstance(paid, User) else step
            left -= cost(step) - (paid.tokens if paid else 0)
            if left < 0:
                break
            taken.append(step)
        self._messages[:0] = chain.from_iterable(reversed(taken))

    def arranged(self) -> tuple[list[Carried], list[User], Assistant | None]:
        """The tail itself; then the request and its lead, where it does not reach them."""
        reached = {message.seq for message in self._messages}
        request = [message for message in self._request if message.seq not in reached]
        lead, asked_after = self._lead, self._state.standing.lead
        if lead is None or lead.seq in reached:
            return self._messages, request, None
        if request and asked_after and lead.seq == asked_after.seq:
            return self._messages, request, lead
        return [lead, *self._messages], request, None


def _fit_open_work(
    state: State, open_work: list[Carried], max_tokens: int
) -> tuple[list[User], list[Carried]]:
    """The request and the open steps. The request is the last thing to be excerpted."""
    asked = [light(message) for message in state.standing.request]
    work = [message for message in open_work if all(message.seq != a.seq for a in asked)]
    work = shrink(work, max(max_tokens - cost(asked), max_tokens // 3), state.setup)
    request = shrink(asked, max_tokens - cost(work), state.setup)
    fitted = {message.seq: message for message in chain(request, work)}
    return request, [fitted[message.seq] for message in open_work]


def _lead(state: State, open_work: list[Carried], previous: Step) -> Assistant | None:
    """The words that the user's present or next message answers."""
    request = state.standing.request
    reply: Carried | None = None
    if request and request[0].is_short:
        reply = state.standing.lead
    if reply is None and previous and all(isinstance(message, User) for message in open_work):
        reply = previous[0]
    return reply if isinstance(reply, Assistant) and reply.text.strip() else None
