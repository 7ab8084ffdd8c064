import asyncio
import random
from itertools import count

import httpx2
import pytest

from sessions_app.llm import transport
from tests.provider import stall

from .building import streaming, until

PIECES = ["a", " b", "\n", "雪", "<thi", "nk>", "</think>", "<"]


def random_delta(chance, numbers):
    if chance.random() < 0.1:
        number, function = next(numbers), {"name": "look_up", "arguments": "{}"}
        return {"tool_calls": [{"index": number, "id": f"call_{number}", "function": function}]}
    fields = chance.choice([["content"]] * 4 + [["reasoning_content"], ["content", "reasoning"]])
    return {field: chance.choice(PIECES) for field in fields}


@pytest.mark.parametrize("seed", range(3))
async def test_a_reply_is_the_same_whether_or_not_its_chunks_come_together(
    server, chat, monkeypatch, seed
):
    chance = random.Random(seed)
    for _ in range(10):
        numbers = count()
        chunks = [{"choices": [{"delta": random_delta(chance, numbers)}]} for _ in range(25)]
        chunks[-1]["choices"][0]["finish_reason"] = "stop"
        server.always(streaming(*chunks))
        together = await chat()
        with monkeypatch.context() as patch:
            patch.setattr("sessions_app.llm.chat._joined", iter)
            assert (await chat()).parts == together.parts


async def test_no_word_waits_for_a_later_one(server, ask):
    server.script(stall("These four words came"))
    asking = asyncio.create_task(ask())
    await until(lambda: ask.streamed() == "These four words came")
    assert not asking.done()
    asking.cancel()


@pytest.mark.parametrize(("wait", "work", "rests"), [(0, 1, 0), (1, 0, 5)])
async def test_a_stream_rests_when_it_has_caught_up_but_not_when_its_reader_is_slow(
    monkeypatch, wait, work, rests
):
    clock, slept = [1], []

    class Source(httpx2.AsyncByteStream):
        async def __aiter__(self):
            for _ in range(10):
                clock[0] += wait
                yield b"token"

    async def sleep(seconds):
        slept.append(seconds)

    monkeypatch.setattr(transport, "monotonic", lambda: clock[0])
    monkeypatch.setattr(asyncio, "sleep", sleep)
    async for _ in transport._Gathered(Source()):
        clock[0] += work
    assert len(slept) == rests
