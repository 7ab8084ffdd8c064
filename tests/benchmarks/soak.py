"""One session through many rollovers, while the server is killed at random moments.

python -m tests.benchmarks.soak [--rollovers 1000] [--kills 100]
"""

import argparse
import random
import statistics
import tempfile
import threading
import time
from pathlib import Path

import httpx
import psutil

from tests.provider import Provider, call, calls, say
from tests.server import Server

from .workload import prose


def answer(request):
    if "<roll>" in request.messages[-1].text + request.messages[-2].text and not any(
        "new_context call is done" in message.text for message in request.messages[-1:]
    ):
        note = call("notes", action="write", name="progress", content=prose(80))
        return calls(note, call("new_context", handoff=prose(40)))
    return say(prose(60))


def soak(server, rollovers, kills):
    chance, session = random.Random(1), server.new_session(context_window=4096)
    acknowledged, samples, window, number, killed = [], [], 1, 0, 0
    killer, warm = None, False
    while window <= rollovers:
        if killer is None and warm and killed < kills * (window + 5) / rollovers and killed < kills:
            killer = threading.Timer(chance.random() / 20, server.kill)
            killer.start()
        number += 1
        tag = f"message-{number:06}" + (" <roll>" if number % 5 == 0 else "")
        started = time.perf_counter()
        try:
            server.send(session, f"{tag} {prose(650)}", wait=False)
            acknowledged.append(tag.split()[0])
            while (status := server.session(session))["status"] != "idle":
                time.sleep(0.002)
        except httpx.TransportError:
            killer.join()
            server.start()
            killer, warm, killed = None, False, killed + 1
            continue
        window = status["meter"]["window"]
        if warm and killer is None:
            memory = psutil.Process(server.process.pid).memory_info().rss
            samples.append((window, time.perf_counter() - started, memory))
        warm = True
    if killer:
        killer.join()
        server.start()
        killed += 1
    return session, acknowledged, samples, killed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollovers", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=100)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Provider() as provider,
        Server(Path(folder, "data"), provider) as server,
    ):
        provider.window = 4096
        provider.always(answer)
        session, acknowledged, samples, killed = soak(server, options.rollovers, options.kills)
        stored = [event["text"].split()[0] for event in server.events(session, "user")]
        checkpoints = server.events(session, "checkpoint")
        verified = server.command("verify")

    lost = [tag for tag in acknowledged if stored.count(tag) != 1]
    print(
        f"{len(checkpoints)} rollovers, {killed} kills, {len(acknowledged)} messages acknowledged"
    )
    print(f"lost or doubled: {len(lost)}; broken requests: {len(provider.violations)}")
    print(verified.stdout.strip())
    tenth = options.rollovers // 10
    for name, part in (("first", checkpoints[1:tenth]), ("last", checkpoints[-tenth:])):
        sizes = [checkpoint["tokens_after"] for checkpoint in part]
        print(f"{name} tenth opens at {statistics.median(sizes):.0f} tokens, {max(sizes)} at most")
    for checkpoint in (checkpoints[1], checkpoints[options.rollovers - 2]):
        print(
            f"window {checkpoint['window']} ({checkpoint['reason']}): {checkpoint['tokens_after']}"
        )
    first = [sample for sample in samples if sample[0] <= tenth]
    last = [sample for sample in samples if sample[0] > options.rollovers - tenth]
    for name, column, unit, scale in (("turn", 1, "ms", 1000), ("memory", 2, "MiB", 2**-20)):
        early, late = (statistics.median(s[column] for s in part) * scale for part in (first, last))
        print(f"{name}: {early:.1f} {unit} first, {late:.1f} {unit} last, {late / early:.2f}x")
    raise SystemExit(bool(lost or provider.violations or verified.returncode))


if __name__ == "__main__":
    main()
