"""Import speed and memory, through the API of a real server.

python -m tests.benchmarks.imports                  10,000 and 100,000 messages
python -m tests.benchmarks.imports --megabytes 500  a ChatGPT export, beside a streaming session
python -m tests.benchmarks.imports --samples DIR... each file must import and go on
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, count, pairwise
from pathlib import Path
from uuid import uuid4

import psutil

from tests.provider import Provider, say
from tests.server import Server

WINDOW = 128_000
PROTOCOLS = ("openai-chat", "openai", "anthropic", "google")

rng = random.Random(1)
# Made-up words with a natural language's skew, since the index's cost depends on it.
SYLLABLES = [c + v for c in "bcdfghlmnprstvw" for v in "aeiou"]
VOCABULARY = ["".join(rng.choices(SYLLABLES, k=1 + len(str(n)) // 2)) for n in range(30_000)]
FREQUENCIES = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def messages(number, reply_words=80):
    for n in range(number):
        role, words = ("assistant", reply_words) if n % 2 else ("user", 20)
        yield role, " ".join(rng.choices(VOCABULARY, cum_weights=FREQUENCIES, k=words))


def chatgpt_conversation(length, reply_words=80):
    mapping, parent = {}, None
    for role, text in messages(length, reply_words):
        key = str(uuid4())
        message = {
            "id": key,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": 1_700_000_000.5 + len(mapping),
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "metadata": {"model_slug": "gpt-4o", "request_id": key, "parent_id": parent},
            "recipient": "all",
        }
        mapping[key], parent = {"id": key, "parent": parent, "message": message}, key
    return {"title": "A chat", "mapping": mapping, "current_node": parent}


def upload(server, path, **params):
    with path.open("rb") as file:
        response = server.api.post("/import", files={"file": file}, params=params, timeout=None)
    assert response.status_code == 201, response.text
    return response


def speed(server, path):
    def timed(label, export):
        path.write_text(json.dumps(export))
        started = time.perf_counter()
        upload(server, path)
        seconds = time.perf_counter() - started
        print(f"{label}: {seconds:.2f} s ({path.stat().st_size / 1e6:.1f} MB)")
        return seconds

    def one_conversation(length):
        return {"messages": [{"role": role, "content": text} for role, text in messages(length)]}

    timed("warm-up", one_conversation(10))
    short = timed("10,000 messages in one conversation", one_conversation(10_000))
    timed("10,000 messages in 500 conversations", [chatgpt_conversation(20) for _ in range(500)])
    long = timed("100,000 messages in one conversation", one_conversation(100_000))
    print(f"ten times the messages took {long / short:.1f} times as long")


def memory(server, provider, path, megabytes):
    with path.open("w") as file:
        for n in count():
            file.write("," if n else "[")
            file.write(json.dumps(chatgpt_conversation(60, reply_words=350)))
            if file.tell() >= megabytes * 1e6:
                break
        file.write("]")
    provider.always(say("word " * 50, rate=50))
    session, process = server.new_session(), psutil.Process(server.process.pid)

    def turn():
        started = time.perf_counter()
        assert server.send(session, "Go on")["reply"]
        return time.perf_counter() - started

    alone = statistics.median(turn() for _ in range(5))
    turns, peak, started = [], 0, time.perf_counter()
    with ThreadPoolExecutor() as pool:
        importing, talking = pool.submit(upload, server, path), pool.submit(turn)
        while not importing.done():
            time.sleep(0.05)
            peak = max(peak, process.memory_info().rss)
            if talking.done():
                turns.append(talking.result())
                talking = pool.submit(turn)
    sessions = len(importing.result().json())
    print(f"{megabytes} MB, {sessions:,} conversations: {time.perf_counter() - started:.0f} s")
    print(f"the server's peak memory: {peak / 1e6:.0f} MB")
    print(
        f"a streamed turn took {alone:.2f} s alone; during the import "
        f"{statistics.median(turns):.2f} s at the median and {max(turns):.2f} s at worst"
    )


def samples(server, provider, folders):
    for path in sorted(path for folder in folders for path in folder.iterdir()):
        # Imported at one window, and then moved to another.
        for before, after in pairwise([4096, 4096, WINDOW, WINDOW, 4096]):
            provider.window = after
            for protocol in PROTOCOLS:
                response = upload(server, path, model=f"{protocol}:m", context_window=before)
                for session in response.json():
                    change = {"context_window": after}
                    server.api.patch(f"/sessions/{session['id']}", json=change).raise_for_status()
                    sent = len(provider.requests)
                    turn = server.send(session["id"], "Go on")
                    assert turn["reply"] == "OK", (path, protocol, before, after, turn)
                    assert len(provider.requests) == sent + 1, (path, protocol, before, after)
        assert not provider.violations, provider.violations
        print(f"{path.name}: {len(response.json())} went on; {response.headers['Import-Report']}")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--megabytes", type=int)
    parser.add_argument("--samples", type=Path, nargs="+")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Provider() as provider,
        Server(Path(folder, "data"), provider, ROLLOVER_CONTEXT_WINDOW=WINDOW) as server,
    ):
        path = Path(folder, "export.json")
        if options.samples:
            samples(server, provider, options.samples)
        elif options.megabytes:
            memory(server, provider, path, options.megabytes)
        else:
            speed(server, path)


if __name__ == "__main__":
    main()
