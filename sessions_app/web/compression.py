"""Compressing responses, streamed ones included."""

import zlib
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

from django.http import HttpRequest
from django.middleware import gzip

GZIP_FORMAT = 16 + zlib.MAX_WBITS


class GZipMiddleware(gzip.GZipMiddleware):
    """Django 5.2 makes a gzip file of each async chunk, and browsers read only the first."""

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        if not (response.streaming and response.is_async):
            return super().process_response(request, response)
        chunks, encoded = response.streaming_content, response.has_header("Content-Encoding")
        response = super().process_response(request, response)
        if not encoded and response.has_header("Content-Encoding"):
            response.streaming_content = _as_one_file(chunks)
        return response


async def _as_one_file(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    compressor = zlib.compressobj(wbits=GZIP_FORMAT)
    async for chunk in chunks:
        yield compressor.compress(chunk) + compressor.flush(zlib.Z_SYNC_FLUSH)
    yield compressor.flush()
