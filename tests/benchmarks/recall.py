"""How much of a long conversation search and recall find again, through the API.

python -m tests.benchmarks.recall DATA [--only conv-47 conv-49] [--inline]

DATA holds locomo/*.json and chinese/*.json, each
{"turns": [{"id", "speaker", "date", "text"}], "questions": [{"question", "evidence": [id]}]}.
Ranking was tuned on conv-26, conv-41 and conv-43. Set DATABASE_URL to run on PostgreSQL.
"""

import argparse
import json
import random
import re
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from sessions_app.context.tokens import count
from tests.provider import Provider
from tests.server import Server

BUDGET_TOKENS = 2_000
HELD_OUT = ["conv-47", "conv-49"]
CHINESE_WORDS_PER_FILE = 100
# Model-written. The product's list of pleasantries was written with these in view.
SMALL_TALK = [
    "Thanks!",
    "ok",
    "Good morning!",
    "continue",
    "Sounds good, go ahead.",
    "How are you doing today?",
    "Hey, how's it going?",
    "Yes please.",
    "No, the other one.",
    "Could you rephrase that?",
    "Wow, I didn't expect that.",
    "I'm back, sorry for the delay.",
    "Fair enough.",
    "Let me get back to you on that.",
    "You've been a great help.",
    "Oops, my bad.",
    "Take care, see you tomorrow!",
    "Can you hear me?",
    "That's all for now.",
    "Hope you had a good weekend!",
]


def line(turn):
    """A turn with its date and speaker. Both searches are charged this much for a hit."""
    return f"[{turn['date']}] {turn['speaker']}: {turn['text']}"


def message(turn, first_speaker, inline):
    role = "user" if turn["speaker"] == first_speaker else "assistant"
    if inline:
        return {"role": role, "content": line(turn)}
    at = datetime.strptime(turn["date"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
    return {"role": role, "content": turn["text"], "name": turn["speaker"], "timestamp": str(at)}


class Imported:
    def __init__(self, server, turns, inline, preset="standard-rollover"):
        self.server = server
        messages = [message(turn, turns[0]["speaker"], inline) for turn in turns]
        file = {"file": ("chat.json", json.dumps({"messages": messages}))}
        [session] = self._post("/import", files=file, params={"preset": preset})
        self.id = session["id"]
        said = server.events(self.id, "user", "assistant")
        self.turns = {event["seq"]: turn for event, turn in zip(said, turns, strict=True)}

    def _post(self, path, **request):
        return self.server.api.post(path, **request).raise_for_status().json()

    def search(self, query):
        found = self.server.api.get(
            f"/sessions/{self.id}/history", params={"q": query, "limit": 100}
        )
        return [self.turns[hit["seq"]] for hit in found.raise_for_status().json()]

    @contextmanager
    def asked(self, text):
        """Send `text` to a fork, so that no question sees another."""
        fork = self._post(f"/sessions/{self.id}/fork", json={})["id"]
        assert self.server.send(fork, text)["error"] is None
        yield fork
        self.server.api.delete(f"/sessions/{fork}").raise_for_status()

    def recall_tokens(self, text):
        with self.asked(text) as fork:
            notices = self.server.events(fork, "notice")
        return sum(count(notice["text"]) for notice in notices if notice["topic"] == "recall")


def literal_search(turns, question):
    """The turns that hold the question's rarest word, newest first."""
    words = dict.fromkeys(re.findall(r"\w+", question.lower()))
    holders = ([turn for turn in turns if word in turn["text"].lower()] for word in words)
    return min(filter(None, holders), key=len, default=[])[::-1]


def share_found(evidence, hits):
    spent = accumulate(count(line(turn)) for turn in hits)
    found = {turn["id"] for turn, total in zip(hits, spent, strict=True) if total <= BUDGET_TOKENS}
    return mean(id in found for id in evidence)


def measure_conversation(server, provider, data, arguments, figures):
    turns = data["turns"]
    texts = {turn["id"]: turn["text"].strip() for turn in turns}
    session = Imported(server, turns, arguments.inline)
    without = Imported(server, turns, arguments.inline, "no-recall")
    with without.asked("What do you remember?"):
        bare_request = provider.requests[-1].text
    for item in data["questions"]:
        question, evidence = item["question"], item["evidence"]
        figures["search"].append(share_found(evidence, session.search(question)))
        figures["literal"].append(share_found(evidence, literal_search(turns, question)))
        figures["bare"].append(mean(texts[id] in bare_request for id in evidence))
        if not arguments.search_only:
            with session.asked(question):
                request = provider.requests[-1].text
            figures["request"].append(mean(texts[id] in request for id in evidence))
    figures["small talk"] += map(session.recall_tokens, SMALL_TALK)


def chinese_words_found(server, turns):
    """For pairs of characters from mid-sentence, whether every turn that holds one is found."""
    session = Imported(server, turns, inline=True)
    runs = [run for turn in turns for run in re.findall("[\u4e00-\u9fff]{4,}", turn["text"])]
    pairs = sorted({run[i : i + 2] for run in runs for i in range(1, len(run) - 2)})
    for pair in random.Random(0).sample(pairs, min(len(pairs), CHINESE_WORDS_PER_FILE)):
        hits = session.search(pair)
        yield all(turn in hits for turn in turns if pair in turn["text"])


def report(figures):
    print(f"{len(figures['search'])} questions; mean share of each one's evidence")
    for name, title in {
        "search": f"found within {BUDGET_TOKENS:,} tokens",
        "literal": "the same, by literal search for the rarest word",
        "request": "in the request, on an 8,192-token window",
        "bare": "the same, with recall off",
    }.items():
        if figures[name]:
            print(f"  {mean(figures[name]):6.1%}  {title}")
    talk, chinese = figures["small talk"], figures["chinese"]
    print(f"Small talk: {sum(map(bool, talk))} of {len(talk)} recall; mean {mean(talk):.0f} tokens")
    print(f"Chinese words of two characters: {sum(chinese)} of {len(chinese)} found")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", default=HELD_OUT, help="conversations, by file stem")
    parser.add_argument("--inline", action="store_true", help="put date and speaker in the text")
    parser.add_argument("--search-only", action="store_true", help="send no questions")
    arguments = parser.parse_args()
    figures = defaultdict(list)
    with (
        TemporaryDirectory() as folder,
        Provider() as provider,
        Server(Path(folder, "data"), provider, ROLLOVER_CONTEXT_WINDOW=8192) as server,
    ):
        options = {"auto_recall_tokens": 0}
        preset = {"id": "no-recall", "copy_of": "standard-rollover", "options": options}
        server.api.post("/presets", json=preset).raise_for_status()
        for name in arguments.only:
            data = json.loads((arguments.data / "locomo" / f"{name}.json").read_bytes())
            measure_conversation(server, provider, data, arguments, figures)
        for path in sorted(arguments.data.glob("chinese/*.json")):
            figures["chinese"] += chinese_words_found(
                server, json.loads(path.read_bytes())["turns"]
            )
    report(figures)


if __name__ == "__main__":
    main()
