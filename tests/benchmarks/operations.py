"""Every page, API call and command, on a short session and on long ones.

    python -m tests.benchmarks.operations [--sizes 10 1000 10000]

The window is small enough that 10,000 messages make about 500 of them.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import httpx
import psutil

from tests.provider import Provider
from tests.server import Server

from .workload import WINDOW, conversation, imported

PAGES = (
    "",
    "?at=3",
    "panel/context/",
    "panel/notes/",
    "panel/files/",
    "panel/settings/",
    "preview/",
    "search/?q=keyword+argument",
)
CALLS = ("", "/events?limit=100", "/history?q=keyword+argument", "/notes")


def timed(action, runs=7):
    samples = []
    for _ in range(runs):
        began = time.perf_counter()
        result = action()
        samples.append((time.perf_counter() - began) * 1000)
        if isinstance(result, httpx.Response):
            result.raise_for_status()
        else:
            result.check_returncode()
    return median(samples)


def send_ms(server, provider, session):
    began = time.time()
    server.send(session, "Which keyword argument was that?")
    return (provider.requests[-1].received_at - began) * 1000


def operations(server, provider, browser, size):
    messages = conversation(size)
    began = time.perf_counter()
    session = imported(server, messages)
    yield "POST /api/import", (time.perf_counter() - began) * 1000
    path = f"/sessions/{session}"
    yield "Message to provider", median(send_ms(server, provider, session) for _ in range(7))
    last = server.api.get(f"{path}/history", params={"q": "OK"}).json()[0]["seq"]
    for page in (*PAGES, f"seen/{last}/"):
        name = "seen/SEQ/" if page.startswith("seen") else page
        yield (
            f"Page {name or 'of a session'}",
            timed(lambda page=page: browser.get(f"{path}/{page}")),
        )
    for page in ("/", "/search/?q=keyword+argument", "/settings/", "/presets/"):
        yield f"Page {page}", timed(lambda page=page: browser.get(page))
    for call in CALLS:
        yield f"GET /api/sessions/ID{call}", timed(lambda call=call: server.api.get(path + call))
    yield "GET /api/sessions", timed(lambda: server.api.get("/sessions"))

    compacts = []
    for _ in range(7):
        send_ms(server, provider, session)
        compacts.append(timed(lambda: server.api.post(f"{path}/compact"), 1))
    yield "POST compact", median(compacts)
    yield "GET export", timed(lambda: server.api.get(f"{path}/export"), 1)
    yield "POST fork", timed(lambda: server.api.post(f"{path}/fork"), 1)
    yield "rollover --help", timed(lambda: server.command("--help"), 3)
    yield "rollover run", timed(lambda: server.command("run", "--session", session, "Hello"), 3)
    yield "rollover verify", timed(lambda: server.command("verify", session), 1)
    yield "DELETE", timed(lambda: server.api.delete(path), 1)


def full_window_pause(server, provider):
    """Sends that meet a full 80,000-token window, beside the sends just before them."""
    pauses, built = [], []
    for run in range(5):
        session = imported(server, conversation(1100 + 2 * run))
        took = []
        while server.session(session)["meter"]["window"] == 1:
            began = time.time()
            server.send(session, conversation(1)[0]["content"] * 10)
            took.append((provider.requests[-1].received_at - began) * 1000)
        pauses.append(took[-1])
        built.append(server.events(session, "checkpoint")[0]["millis"])
    print(f"At a full window: checkpoint built in {median(built):.1f} ms; ", end="")
    print(f"message to provider, rollover included, {median(pauses):.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 1000, 10_000])
    sizes, rows = parser.parse_args().sizes, defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Provider() as provider:
        with Server(Path(folder, "large"), provider, ROLLOVER_CONTEXT_WINDOW=WINDOW) as server:
            server.send(server.new_session(), "Hello")
            memory = psutil.Process(server.process.pid).memory_info().rss
            print(f"Memory after a turn: {memory / 2**20:.0f} MiB")
            full_window_pause(server, provider)
        with (
            Server(Path(folder, "small"), provider, ROLLOVER_CONTEXT_WINDOW=4096) as server,
            httpx.Client(base_url=server.url) as browser,
        ):
            browser.get(server.sign_in_url)
            server.send(server.new_session(), "Hello")
            for size in sizes:
                for name, millis in operations(server, provider, browser, size):
                    rows[name].append(f"{millis:,.0f}")
    print(f"| Milliseconds, with messages: | {' | '.join(f'{size:,}' for size in sizes)} |")
    for name, figures in rows.items():
        print(f"| {name} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
