"""The HTTP server, which plays the script on a thread of its own."""

import asyncio
import json
import re
import threading
import time
from collections import deque
from dataclasses import replace
from itertools import count as numbers

from aiohttp import web

from sessions_app.context import tokens

from . import anthropic, chat, google, responses
from .received import count
from .rules import Token, Violation
from .steps import Failure, Overflow, fail, say

PROTOCOLS = {
    "/chat/completions": chat,
    "/responses": responses,
    "/messages": anthropic,
    ":streamGenerateContent": google,
}
KEY = "scripted-secret-key"


class Provider:
    def __init__(self, port=0):
        self._port = port
        self._call_numbers = numbers(1)
        self.reset()

    def reset(self):
        self.window = None
        self.advertised_window = None
        self.truncates = False
        self.scale = 1.0
        self.usage = None
        self.key = KEY
        self.models = ["scripted"]
        self.pages = {}
        self.requests = []
        self.violations = []
        self._steps = deque()
        self._default = say("OK")
        self._reasoned = set()
        self._last_served = None

    def script(self, *steps):
        self._steps.extend(steps)

    def always(self, step):
        self._default = step

    def wait_for(self, number, timeout=10):
        deadline = time.monotonic() + timeout
        while len(self.requests) < number:
            assert time.monotonic() < deadline, f"{len(self.requests)} of {number} requests came"
            time.sleep(0.002)
        return self.requests[number - 1]

    @property
    def url(self):
        return f"http://127.0.0.1:{self._port}"

    @property
    def env(self):
        env = {"ANTHROPIC_BASE_URL": self.url, "GOOGLE_GEMINI_BASE_URL": self.url}
        compatible = ["OPENAI", "OLLAMA", "OPENROUTER", "DEEPSEEK"]
        env |= {f"{name}_BASE_URL": f"{self.url}/v1" for name in compatible}
        return env | {f"{name}_API_KEY": KEY for name in [*compatible, "ANTHROPIC", "GOOGLE"]}

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *error):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_post("/{path:.*}", self._complete)
        app.router.add_get("/{path:.*}", self._list)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()
        self._port = self._runner.addresses[0][1]

    def _refuse_key(self, http):
        headers = http.headers
        sent = headers.get("x-api-key") or headers.get("x-goog-api-key")
        sent = sent or headers.get("authorization", "").removeprefix("Bearer ")
        if self.key in (None, sent):
            return None
        if "x-goog-api-key" in headers:
            return fail(400, "API key not valid. Please pass a valid API key.")
        return fail(401, f"Incorrect API key provided: {sent}.", code="invalid_api_key")

    async def _list(self, http):
        if http.path in self.pages:
            return web.json_response(self.pages[http.path])
        if not (route := re.fullmatch(r"/(?:v1/|v1beta/)?models(?:/(.+))?", http.path)):
            raise web.HTTPNotFound
        if failure := self._refuse_key(http):
            return web.json_response(chat.error(failure), status=failure.status)

        def describe(name):
            if "v1beta" in http.path:
                entry = {"name": f"models/{name}", "inputTokenLimit": self.advertised_window}
                return entry | {"supportedGenerationMethods": ["generateContent"]}
            field = "max_input_tokens" if "anthropic-version" in http.headers else "max_model_len"
            return {"id": name, field: self.advertised_window}

        if route[1]:
            return web.json_response(describe(route[1]))
        listed = [describe(name) for name in self.models]
        return web.json_response({"models" if "v1beta" in http.path else "data": listed})

    async def _complete(self, http):
        protocol = next((p for end, p in PROTOCOLS.items() if http.path.endswith(end)), None)
        if not protocol:
            raise web.HTTPNotFound
        raw = await http.read()
        received_at = time.time()
        request = protocol.parse(json.loads(raw), http.path)
        request.received_at, request.headers = received_at, http.headers
        request.tokens = self._size(request, request.messages)
        self.requests.append(request)
        step = self._refuse_key(http) or self._refuse(protocol, request) or self._next(request)
        if isinstance(step, Overflow):
            window = step.window or self.window
            failure = protocol.overflow(max(request.tokens, (window or 0) + 1), 0, window)
            step = replace(failure, in_stream=failure.in_stream or step.in_stream)
        try:
            if isinstance(step, Failure):
                return await self._fail(http, protocol, request, step)
            return await self._reply(http, protocol, request, step)
        except (asyncio.CancelledError, ConnectionError):
            request.disconnected = True
            raise asyncio.CancelledError from None

    def _size(self, request, messages):
        return round(self.scale * (request.prefix_tokens + sum(m.tokens for m in messages)))

    def _refuse(self, protocol, request):
        try:
            protocol.check(request, self._reasoned)
        except Violation as violation:
            self.violations.append(str(violation))
            return fail(400, str(violation))
        if self.window and not self.truncates and request.tokens + (request.cap or 0) > self.window:
            return protocol.overflow(request.tokens, request.cap or 0, self.window)
        return None

    def _next(self, request):
        step = self._steps.popleft() if self._steps else self._default
        while callable(step):
            try:
                step = step(request)
            except Exception as error:  # On this thread, nobody else would see it.
                self.violations.append(f"A step raised {error!r}")
                return fail(400, repr(error))
        return step

    async def _fail(self, http, protocol, request, failure):
        request.status = failure.status  # also where it travels inside a 200
        if failure.in_stream:
            stream = await _open_stream(http)
            events = [failure.body] if failure.body else protocol.stream_error(request, failure)
            await stream.write_eof(b"".join(map(_frame, events)))
            return stream
        body = failure.body or protocol.error(failure)
        options = {"status": failure.status, "headers": failure.headers}
        if isinstance(body, str):
            return web.Response(text=body, content_type="text/html", **options)
        return web.json_response(body, **options)

    def _prompt_tokens(self, request):
        """What the model reads, after any silent truncation."""
        size, kept = request.tokens, deque(request.messages)
        while self.window and size > self.window and len(kept) > 1:
            kept.popleft()
            size = self._size(request, kept)
        return self.window // 2 if self.window and size > self.window else size

    def _within_room(self, request, reply, prompt):
        left = self.window - prompt if self.window and not self.truncates else None
        rooms = [room for room in (request.cap, left) if room is not None]
        if not rooms or tokens.fits(reply.text, room := int(min(rooms) / self.scale)):
            return reply
        return replace(reply, text=tokens.head(reply.text, room), calls=(), finish="length")

    def _usage(self, request, reply, prompt):
        previous, self._last_served = self._last_served, request
        written = reply.reasoning + reply.text + "".join(c.name + c.arguments for c in reply.calls)
        usage = {
            "input": prompt,
            "output": round(self.scale * (count(written) + 10 * len(reply.calls))),
            "cached": previous.tokens if previous and request.extends(previous) else 0,
            "reasoning": round(self.scale * count(reply.reasoning)),
        }
        match reply.usage or self.usage or {}:
            case "missing":
                return None
            case "zero":
                return dict.fromkeys(usage, 0)
            case overrides:
                usage |= overrides
                return usage | {"cached": min(usage["cached"], usage["input"])}

    async def _reply(self, http, protocol, request, reply):
        calls = [
            replace(call, id=f"{protocol.CALL_PREFIX}{next(self._call_numbers)}")
            if call.id is None
            else call
            for call in reply.calls
        ]
        if reply.reasoning:  # A fixed id may be used again, so only fresh ones are watched.
            self._reasoned.update(
                (request.model, call.id) for call in calls if call not in reply.calls
            )
        prompt = self._prompt_tokens(request)
        reply = self._within_room(request, replace(reply, calls=calls), prompt)
        usage = self._usage(request, reply, prompt)
        stream = await _open_stream(http)
        await _send(stream, list(protocol.content(request, reply, usage)), reply)
        match reply.fault:
            case "cut":
                await asyncio.sleep(0.02)  # so that the content is read before the cut is seen
                http.transport.close()
            case "stall":
                await asyncio.Future()
            case "":
                await stream.write_eof(
                    b"".join(map(_frame, protocol.ending(request, reply, usage)))
                )
        return stream


async def _open_stream(http):
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await stream.prepare(http)
    return stream


def _frame(event):
    if isinstance(event, bytes):
        return event
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


async def _send(stream, events, reply):
    half = (sum(isinstance(event, Token) for event in events) + 1) // 2
    started, sent = time.monotonic(), 0
    for event in events:
        if isinstance(event, Token):
            if reply.rate:
                await asyncio.sleep(started + sent / reply.rate - time.monotonic())
            sent += 1
        await stream.write(_frame(event))
        if sent == half:
            await _wait(reply.hold)
    await _wait(reply.hold)


async def _wait(hold):
    while hold and not hold.is_set():
        await asyncio.sleep(0.002)
