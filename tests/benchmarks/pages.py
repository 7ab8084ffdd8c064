"""The chat page in Chromium: opening a session, sending, and the server's CPU for a turn.

python -m tests.benchmarks.pages [--messages 10 1000 10000] [--runs 7]
"""

import argparse
import random
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

from tests.browser.conftest import CHROMIUM
from tests.browser.driving import composer, imported, until_idle
from tests.provider import Provider, say
from tests.server import Server

rng = random.Random(1)
VOCABULARY = ["river", "stone", "cloud", "field", "north", "candle", "harbor", "copper"]
WINDOW = 88_889  # rolls over at 80,000 tokens
# Each waits for the frame after the one that draws the last message.
CLICK = """async (link) => {
  const start = performance.now();
  link.click();
  while (!document.querySelector("[data-testid=message]")) await new Promise(requestAnimationFrame);
  await new Promise(setTimeout);
  return performance.now() - start;
}"""
SINCE_NAVIGATION = """window.shown = new Promise(async (resolve) => {
  while (!document.querySelector("#live")) await new Promise(requestAnimationFrame);
  setTimeout(() => resolve(performance.now()));
})"""
NOTE_ENTER = "addEventListener('keydown', () => window.pressed = Date.now(), true)"


def words(count):
    return " ".join(rng.choices(VOCABULARY, k=count))


def by_click(page, session_id):
    page.goto("/")
    return page.locator(f"#sessions [href*='{session_id}']").evaluate(CLICK)


def by_address(page, session_id):
    page.goto(f"/sessions/{session_id}/")
    return page.evaluate("shown")


def turn(page, server, provider, tokens):
    """Milliseconds from Enter to the provider, and of the server's CPU for the whole turn."""
    last_word = f"end{time.monotonic_ns()}"
    lines = [words(min(tokens, 50)) + " **bold**."] * max(tokens // 50, 1)
    provider.script(say("\n\n".join([*lines, last_word]), rate=200))
    composer(page).fill("Go on")
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    page.keyboard.press("Enter")
    page.locator("#news").get_by_text(last_word).wait_for(timeout=120_000)
    until_idle(page)
    cpu = sum(process.cpu_times()[:2]) - before
    return provider.requests[-1].received_at * 1000 - page.evaluate("pressed"), cpu * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[10, 1000, 10_000])
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    runs = range(options.runs)
    with (
        tempfile.TemporaryDirectory() as folder,
        Provider() as provider,
        Server(Path(folder, "data"), provider, ROLLOVER_CONTEXT_WINDOW=WINDOW) as server,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(base_url=server.url)
        page.add_init_script(f"{SINCE_NAVIGATION};{NOTE_ENTER}")
        page.goto(server.sign_in_url)
        size = sum(page.evaluate("performance.getEntries().map(e => e.transferSize ?? 0)"))
        print(f"first visit: {size / 1000:.0f} KB\nmessages  click  address  to provider  CPU (ms)")
        for count in options.messages:
            session_id = imported(server, [words(60) for _ in range(count)])
            click = median(by_click(page, session_id) for _ in runs)
            address = median(by_address(page, session_id) for _ in runs)
            sent, cpu = map(
                median, zip(*(turn(page, server, provider, 20) for _ in runs), strict=True)
            )
            print(f"{count:8} {click:6.0f} {address:8.0f} {sent:12.0f} {cpu:4.0f}")

        page.goto(f"/sessions/{server.new_session()}/")
        for tokens in (500, 4000):
            print(
                f"{tokens} tokens at 200 a second: {turn(page, server, provider, tokens)[1]:.0f} ms"
            )


if __name__ == "__main__":
    main()
