"""Many sessions streaming at once in one process, each watched through its socket.

    python -m tests.benchmarks.streams [--sessions 75] [--rate 50]

The sockets first sit idle, and then a session starts every 40 ms.
A token's delay runs from when the provider was due to write it until it is on the socket.
"""

import argparse
import asyncio
import re
import tempfile
import time
from pathlib import Path
from statistics import quantiles

import aiohttp
import psutil

from tests.provider import Provider, say
from tests.server import TOKEN, Server

CONNECT_SECONDS, IDLE_SECONDS = 3, 12


def reply(size):
    """Numbered words, in paragraphs of 40."""
    return "".join(f"w{n}." + (" " if (n + 1) % 40 else "\n\n") for n in range(size))


async def watch(client, server, session, size, start_after):
    """When each word first came, by its number."""
    came, address = {}, f"{server.url}/sessions/{session}/socket/?language=en&after=0"
    async with client.ws_connect(address, origin=server.url) as socket:
        await asyncio.sleep(start_after)
        headers = {"Authorization": f"Bearer {TOKEN}"}
        path = f"{server.url}/api/sessions/{session}/messages"
        await client.post(path, json={"text": session}, headers=headers)
        async for frame in socket:
            now = time.time()
            for number in re.findall(r"\bw(\d+)\.", frame.data):
                came.setdefault(int(number), now)
            if size - 1 in came:
                return came
    return came


async def watch_all(server, sessions, size):
    jar, unlimited = aiohttp.CookieJar(unsafe=True), aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(cookie_jar=jar, connector=unlimited) as client:
        await client.get(server.sign_in_url)
        start = CONNECT_SECONDS + IDLE_SECONDS
        watchers = asyncio.gather(
            *(watch(client, server, s, size, start + n / 25) for n, s in enumerate(sessions))
        )
        process = psutil.Process(server.process.pid)
        await asyncio.sleep(CONNECT_SECONDS)
        process.cpu_percent()
        await asyncio.sleep(IDLE_SECONDS)
        idle = process.cpu_percent()
        seen = await watchers
        print(f"server CPU: {idle:.0f}% idle, {process.cpu_percent():.0f}% streaming")
        return seen


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=75)
    parser.add_argument("--rate", type=int, default=50, help="tokens a second in each")
    parser.add_argument("--seconds", type=int, default=20)
    options = parser.parse_args()
    size = options.rate * options.seconds
    with (
        tempfile.TemporaryDirectory() as folder,
        Provider() as provider,
        Server(
            Path(folder, "data"), provider, ROLLOVER_CONTEXT_WINDOW=100_000, ROLLOVER_MAX_TURNS=1000
        ) as server,
    ):
        server.send(server.new_session(), "Warm up")
        provider.always(say(reply(size), rate=options.rate))
        sessions = [server.new_session() for _ in range(options.sessions)]
        seen = asyncio.run(watch_all(server, sessions, size))
        began = {request.messages[-1].text: request.received_at for request in provider.requests}

    delays = [
        (at - began[session] - number / options.rate) * 1000
        for session, came in zip(sessions, seen, strict=True)
        for number, at in came.items()
    ]
    percentiles = quantiles(delays, n=100)
    print(f"{len(delays):,} of {size * len(sessions):,} tokens arrived")
    print(
        f"median {percentiles[49]:.0f} ms, 95% {percentiles[94]:.0f} ms, worst {max(delays):.0f} ms"
    )


if __name__ == "__main__":
    main()
