"""The model client's CPU per call, per message and per streamed token.

python -m tests.benchmarks.model_client [provider:name ...]
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from statistics import median

import psutil

from sessions_app.llm import client
from sessions_app.llm.endpoint import from_environment
from tests.llm.building import MODELS, reply, request

SENTENCE = "The quick brown fox jumps over the lazy dog, and then rests for a while. " * 4


async def cpu_ms(endpoint, messages=0, tokens=1, rate=0, runs=9):
    history = [reply(SENTENCE) if index % 2 else SENTENCE for index in range(messages)]
    sent = request(*history, f"tokens={tokens} rate={rate}")
    times = []
    for _ in range(runs):
        started = time.process_time()
        await client.complete(endpoint, sent, lambda kind, text: None, {})
        times.append((time.process_time() - started) * 1000)
    return median(times)


async def measure(model):
    endpoint = from_environment(*model.split(":", 1))
    started = time.process_time()
    client.warm_up(endpoint.kind)
    warm_up = time.process_time() - started
    first, usual = await cpu_ms(endpoint, runs=1), await cpu_ms(endpoint)
    long = await cpu_ms(endpoint, messages=1000)
    burst = await cpu_ms(endpoint, tokens=1000, runs=3) - usual
    paced = (await cpu_ms(endpoint, tokens=500, rate=200, runs=1) - usual) * 2
    print(
        f"{model}: warm-up {warm_up:.2f} s, first call {first:.0f} ms, a call {usual:.1f} ms, "
        f"with 1,000 messages {long:.1f} ms, a token {burst:.0f} µs in a burst and {paced:.0f} µs "
        f"at 200 a second; {psutil.Process().memory_info().rss >> 20} MB resident"
    )
    await client.close()


def main():
    command = [sys.executable, "-m", "tests.provider"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as provider:
        try:
            os.environ.update(json.loads(provider.stdout.readline()))
            for model in sys.argv[1:] or MODELS.values():
                asyncio.run(measure(model))
        finally:
            provider.kill()


if __name__ == "__main__":
    main()
