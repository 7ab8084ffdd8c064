"""pydantic-ai's Chat Completions model, with its chunks mended and joined before it maps them."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterator
from contextlib import aclosing
from itertools import groupby

from openai.types.chat.chat_completion_chunk import ChatCompletionChunk as Chunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse

TEXT_FIELDS = "content", "reasoning", "reasoning_content"


class ChatModel(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _Stream


class _Stream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[Chunk]:
        yield _with_delta(await anext(self._response))
        # Past the chunk that was peeked at, its wrapper only adds a turn of the loop to each.
        async with aclosing(_bursts(self._response.source)) as bursts:
            async for burst in bursts:
                for chunk in _joined(burst):
                    yield chunk


def _with_delta(chunk: Chunk) -> Chunk:
    """Some servers leave it out, and the finish reason would be skipped along with it."""
    for choice in chunk.choices or ():
        choice.delta = choice.delta or ChoiceDelta()
    return chunk


async def _bursts(chunks: AsyncIterable[Chunk]) -> AsyncGenerator[list[Chunk]]:
    """The chunks that came together. A task reads them, so that none waits for a later one."""
    burst: list[Chunk] = []
    news = asyncio.Event()

    async def read() -> None:
        try:
            async for chunk in chunks:
                burst.append(chunk)
                news.set()
        finally:
            news.set()

    reading = asyncio.create_task(read())
    try:
        while burst or not reading.done():
            await news.wait()
            news.clear()
            taken, burst = burst, []
            yield taken
        reading.result()
    finally:
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)


def _joined(chunks: list[Chunk]) -> Iterator[Chunk]:
    """Mapping a chunk costs the same however much text it holds."""
    for field, group in groupby(chunks, _only_text):
        if field is None:
            yield from map(_with_delta, group)
        else:
            run = list(group)
            deltas = [chunk.choices[0].delta for chunk in run]
            setattr(deltas[-1], field, "".join(getattr(delta, field) for delta in deltas))
            yield run[-1]


def _only_text(chunk: Chunk) -> str | None:
    """The field of a chunk that adds a piece of text, and says nothing else."""
    if chunk.usage or len(chunk.choices or ()) != 1:
        return None
    choice = chunk.choices[0]
    if choice.finish_reason or not isinstance(choice.delta, ChoiceDelta):
        return None
    match [(name, value) for name, value in choice.delta if value and name != "role"]:
        case [(name, str())] if name in TEXT_FIELDS:
            return str(name)
    return None
