"""Time each panel in a session of 10 messages, and in one of 10,000 messages and 500 windows.

python -m tests.benchmarks.panels
"""

import json
import statistics
import tempfile
import time
from pathlib import Path

import httpx

from tests.server import Server

VIEWS = ["panel/context/", "panel/notes/", "panel/files/", "panel/settings/", "preview/"]
RUNS = 15
FILLER = "river stone maple cloud " * 75


def imported(server, size):
    roles = ("user", "assistant")
    messages = [{"role": roles[n % 2], "content": f"{n} {FILLER}"} for n in range(size)]
    answer = server.api.post(
        "/import", files={"file": json.dumps({"messages": messages})}, timeout=600
    )
    [session] = answer.raise_for_status().json()
    return session


def median_ms(browser, path):
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        browser.get(path).raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder, "data")) as server,
        httpx.Client(base_url=server.url, timeout=60) as browser,
    ):
        browser.get(server.sign_in_url)
        for size in (10, 10_000):
            session = imported(server, size)
            reply = server.events(session["id"], "assistant")[-1]
            print(f"{size:,} messages, {session['meter']['window']} windows")
            for view in [*VIEWS, f"seen/{reply['seq']}/"]:
                millis = median_ms(browser, f"/sessions/{session['id']}/{view}")
                print(f"  {view:18}{millis:6.1f} ms")


if __name__ == "__main__":
    main()
