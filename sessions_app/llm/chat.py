"""pydantic-ai's Chat Completions model, for servers that leave a chunk's `delta` out."""

from collections.abc import AsyncIterator

from openai.types.chat.chat_completion_chunk import ChatCompletionChunk, ChoiceDelta
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse


class _Stream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        async for chunk in super().validate_chunks():
            for choice in chunk.choices or ():
                if not choice.delta:  # Its finish reason would be skipped along with it.
                    choice.delta = ChoiceDelta()
            yield chunk


class ChatModel(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _Stream
