"""Rollover beside Open WebUI: both through Chromium, against one scripted provider, in one run.

    uv venv /tmp/peer && uv pip install --compile-bytecode --python /tmp/peer open-webui==0.12.4
    python -m tests.benchmarks.side_by_side /tmp/peer

With no argument it times Rollover alone.
"""

import argparse
import secrets
import shutil
import tempfile
import time
from collections import defaultdict
from itertools import pairwise
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

from tests.provider import Provider

from .apps import OpenWebUI, Rollover
from .workload import conversation, markdown_reply

# Notes the moment of Enter, and of the first frame in which a message with the word is on screen.
PROBE = """
addEventListener("keydown", ({ key }) => {
  if (key === "Enter") window.enterAt = performance.timeOrigin + performance.now();
}, true);
window.awaitWord = (selector, word, start) => requestAnimationFrame(function look() {
  const shown = [...document.querySelectorAll(selector)].slice(-6).some((message) => {
    const { top, bottom, height } = message.getBoundingClientRect();
    return height && top < innerHeight && bottom > 0 && message.textContent.includes(word);
  });
  if (shown) window.shownAfter = performance.now() - start;
  else requestAnimationFrame(look);
});
if (location.hash.startsWith("#LAST")) awaitWord("SELECTOR", location.hash.slice(1), 0);
"""
CLICK = """([path, selector, word]) => {
  awaitWord(selector, word, performance.now());
  document.querySelector(`a[href="${path}"]`).click();
}"""


class Driver:
    def __init__(self, app, browser, provider, runs):
        self.app, self.provider, self.runs = app, provider, runs
        self.process = psutil.Process(app.process.pid)
        self.page = browser.new_page(viewport={"width": 1280, "height": 800})
        self.page.set_default_timeout(180_000)
        self.page.add_init_script(PROBE.replace("SELECTOR", app.messages))
        app.sign_in(self.page)

    def cpu_ms(self):
        # The process's own clock, which is exact where cpu_times() counts in 10 ms ticks.
        return time.clock_gettime((~self.process.pid << 3) | 2) * 1000

    def rest(self):
        """Wait until the server has gone quiet."""
        busy = True
        while busy:
            before = self.cpu_ms()
            self.page.wait_for_timeout(300)
            busy = self.cpu_ms() - before > 12

    def visit(self, path):
        self.page.goto(self.app.url + path)
        self.page.wait_for_selector(self.app.composer)
        self.rest()

    def open_ms(self, path, word, by_click):
        if by_click:
            self.visit("/")
            self.page.wait_for_selector(f'a[href="{path}"]')
            self.page.evaluate(CLICK, [path, self.app.messages, word])
        else:
            self.page.goto("about:blank")
            self.page.goto(f"{self.app.url}{path}#{word}", wait_until="commit")
        shown = None
        while not shown:
            time.sleep(0.4)
            shown = self.page.evaluate("window.shownAfter")
        self.rest()
        return shown

    def turn(self, tokens, rate):
        """Milliseconds from Enter to the provider's having the request, and of server CPU."""
        tag, asked = secrets.token_hex(4), len(self.provider.requests)
        self.page.click(self.app.composer)
        self.page.keyboard.insert_text(f"reply {tokens} {rate} {tag}")
        self.rest()
        before = self.cpu_ms()
        self.page.keyboard.press("Enter")
        time.sleep(0.5 + (tokens / rate if rate else 0))  # so that no polling competes for the CPU
        self.page.get_by_text(f"DONE{tag}").wait_for()
        self.rest()
        arrived = self.provider.requests[asked].received_at * 1000
        return arrived - self.page.evaluate("enterAt"), self.cpu_ms() - before

    def typical(self, measure):
        measure()  # warms up
        return median(measure() for _ in range(self.runs))

    def session(self, size, messages=None):
        word = f"LAST{size}"
        path = self.app.store(conversation(messages or size, word))
        yield (
            f"Open by click, {size:,} messages (ms)",
            self.typical(lambda: self.open_ms(path, word, True)),
        )
        yield (
            f"Open by address, {size:,} messages (ms)",
            self.typical(lambda: self.open_ms(path, word, False)),
        )
        self.provider.requests.clear()
        yield (
            f"Enter to provider, {size:,} messages (ms)",
            self.typical(lambda: self.turn(20, 0)[0]),
        )
        pairs = list(pairwise(self.provider.requests))
        extending = 100 * sum(later.extends(earlier) for earlier, later in pairs) / len(pairs)
        print(f"  {len(pairs[-1][1].messages):,} messages sent; {extending:.0f}% extend the last")

    def replies(self, lengths):
        for tokens in lengths:
            samples = []
            for _ in range(self.runs if tokens > 20 else self.runs + 1):
                self.visit(self.app.store(conversation(2)))
                samples.append(self.turn(tokens, 200)[1])
            yield f"Server CPU, reply of {tokens:,} tokens (ms)", median(samples[-self.runs :])
            if tokens == 20:
                yield "Memory after a turn (MiB)", self.process.memory_info().rss / 2**20


def equally_full(app, size):
    """A length near `size` whose last window is as full as that of a 2,000-message session."""
    session = app.store(conversation(5000)).split("/")[2]
    opened = [checkpoint["seq"] for checkpoint in app.server.events(session, "checkpoint")]
    per_window = (opened[-1] - opened[0]) / (len(opened) - 1) - 1
    return 2000 + round(round((size - 2000) / per_window) * per_window / 2) * 2


def measure(app, browser, provider, options):
    starts = []
    for run in range(options.starts + 1):  # The first also makes the database.
        began = time.perf_counter()
        app.start()
        starts.append(time.perf_counter() - began)
        if run < options.starts:
            app.stop()
    try:
        yield "Start-up (s)", median(starts[1:])
        driver = Driver(app, browser, provider, options.runs)
        yield from driver.replies(options.replies)
        for size in options.sizes:
            yield from driver.session(size)
        if isinstance(app, Rollover) and options.longest:
            yield from driver.session(2000)
            yield from driver.session(options.longest, equally_full(app, options.longest))
        driver.page.close()
    finally:
        app.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", nargs="?", help="a virtual environment that holds open-webui")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--starts", type=int, default=3)
    parser.add_argument("--replies", type=int, nargs="*", default=[20, 500, 4000])
    parser.add_argument("--sizes", type=int, nargs="*", default=[10, 1000, 10_000])
    parser.add_argument(
        "--longest", type=int, default=100_000, help="for Rollover alone; 0 skips it"
    )
    options = parser.parse_args()
    rows = defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as folder,
        Provider() as provider,
        sync_playwright() as tools,
    ):
        provider.always(markdown_reply)
        # No name resolves, so neither page can reach past this machine.
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = tools.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        apps = [Rollover(folder, provider)]
        apps += [OpenWebUI(folder, provider, options.peer)] if options.peer else []
        for app in apps:
            for name, figure in measure(app, browser, provider, options):
                print(f"{app.name}: {name}: {figure:.4g}", flush=True)
                rows[name].append(figure)

    print(f"\n| | {' | '.join(app.name for app in apps)} | Ratio |")
    for name, figures in rows.items():
        ratio = f"{figures[1] / figures[0]:.1f}x" if len(figures) > 1 else ""
        print(f"| {name} | {' | '.join(f'{figure:.4g}' for figure in figures)} | {ratio} |")


if __name__ == "__main__":
    main()
