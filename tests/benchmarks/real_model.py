"""Three presets on a real model, with the same window and the same questions.

    python -m tests.benchmarks.real_model CONVERSATION.json --data-dir DIR

"log" pastes the start of a LoCoMo conversation in parts, then asks that data set's questions.
"story" gives a premise, says only "continue" until the second window, then asks about the premise.
An answer is right if it holds at least half of the expected answer's content words.
"""

import argparse
import json
import re
from pathlib import Path

from sessions_app.context import tokens
from tests.server import Server

PRESETS = ("standard-rollover", "rollover-recap", "standard")
PART_TOKENS = 750
SMALL_WORDS = {"a", "an", "the", "and", "of", "in", "to", "on", "for", "with", "his", "her", "is"}
ASIDE = (
    "I will ask about this chat log later.\n<log>\n{}\n</log>\n"
    "Do not continue or summarise the log. Just confirm that you have it, in one word."
)
PREMISE = (
    "Tell a long story, two paragraphs each time I say continue. It is about a lighthouse keeper. "
    "Her boat is called Petrel. She hides a brass key under the seventh stair. Her brother sailed "
    "away to Lisbon. She is afraid of moths. She owes the baker forty crowns. Begin."
)
STORY_QUESTIONS = (
    ("What is the keeper's boat called?", "Petrel"),
    ("Under which stair is the key hidden?", "seventh"),
    ("Where did her brother sail to?", "Lisbon"),
    ("What is she afraid of?", "moths"),
    ("How many crowns does she owe the baker?", "forty"),
)


def is_right(answer, expected):
    wanted = {word[:5] for word in re.findall(r"\w+", expected.lower()) if word not in SMALL_WORDS}
    given = {word[:5] for word in re.findall(r"\w+", answer.lower().replace("40", "forty 40"))}
    return len(wanted & given) * 2 >= len(wanted)


def cut_into_parts(conversation, count):
    parts, turn_ids, lines, date = [], [], [], None
    for turn in conversation["turns"]:
        if turn["date"] != date or not lines:
            date = turn["date"]
            lines.append(f"({date})")
        lines.append(f"{turn['speaker']}: {turn['text']}")
        turn_ids.append((turn["id"], len(parts)))
        if tokens.count("\n".join(lines)) >= PART_TOKENS:
            parts.append("\n".join(lines))
            lines = []
            if len(parts) == count:
                break
    return parts, dict(turn_ids)


def log_task(server, preset, options):
    session = server.new_session(preset=preset, **settings(options))
    parts, part_of = cut_into_parts(json.loads(options.conversation.read_text()), options.parts)
    for part in parts:
        server.send(session, ASIDE.format(part))
    questions = json.loads(options.conversation.read_text())["questions"]
    # Not the last part, which every preset still has in its window.
    early = [
        q for q in questions if all(part_of.get(e, 99) < len(parts) - 1 for e in q["evidence"])
    ]
    chosen = [q for q in early if q["category"] != 3][: options.questions]
    return session, [(q["question"], q["answer"]) for q in chosen], {}


def story_task(server, preset, options):
    """The model writes the opening once, and every preset goes on from that same text."""
    if not options.opening:
        draft = server.new_session(preset="minimal", temperature=0.7)
        answer = server.send(draft, PREMISE)
        while answer["meter"]["used"] < options.window * 0.55:
            answer = server.send(draft, "continue")
        said = server.events(draft, "user", "assistant")
        options.opening = [{"role": event["kind"], "content": event["text"]} for event in said]
    upload = {"file": ("story.json", json.dumps({"messages": options.opening}))}
    session = server.api.post("/import", params={"preset": preset}, files=upload).json()[0]["id"]
    answer = server.api.patch(f"/sessions/{session}", json=settings(options)).json()
    while answer["meter"]["window"] == 1 and not answer.get("error"):
        answer = server.send(session, "continue")
    carried = json.dumps([(c["text"], c["tail"]) for c in server.events(session, "checkpoint")[:1]])
    facts = sum(fact in carried for _, fact in STORY_QUESTIONS)
    return session, STORY_QUESTIONS, {"facts_carried": facts}


def settings(options):
    return {"context_window": options.window, "temperature": 0.3}


def measure(server, task, preset, options):
    session, questions, extra = task(server, preset, options)
    answers = []
    for question, expected in questions:
        answer = server.send(session, f"{question} Answer in a few words.")
        reply = answer["reply"] or answer["error"] or ""
        answers.append({"expected": expected, "reply": reply, "right": is_right(reply, expected)})
    events = server.events(session)
    checkpoints = [event for event in events if event["kind"] == "checkpoint"]
    return {
        "task": task.__name__.removesuffix("_task"),
        "preset": preset,
        "right": sum(answer["right"] for answer in answers),
        "asked": len(answers),
        **extra,
        "checkpoints": len(checkpoints),
        "seconds_paused": round(sum(event["millis"] for event in checkpoints) / 1000, 3),
        "tokens_sent": sum(event["usage"]["input"] for event in events if event.get("usage")),
        "tool_calls": [event["name"] for event in events if event["kind"] == "tool_result"],
        "errors": [event["text"] for event in events if event["kind"] == "error"],
        "answers": answers,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversation", type=Path)
    parser.add_argument("--data-dir", type=Path, required=True, help="keeps the model between runs")
    parser.add_argument("--model", default="local:HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--window", type=int, default=4096)
    parser.add_argument("--parts", type=int, default=5)
    parser.add_argument("--questions", type=int, default=8)
    parser.add_argument("--presets", nargs="+", default=PRESETS)
    parser.add_argument("--tasks", nargs="+", default=["log", "story"])
    options = parser.parse_args(namespace=argparse.Namespace(opening=None))
    with Server(options.data_dir, ROLLOVER_MODEL=options.model) as server:
        server.api.timeout = None
        for name in options.tasks:
            for preset in options.presets:
                task = {"log": log_task, "story": story_task}[name]
                print(json.dumps(measure(server, task, preset, options)), flush=True)


if __name__ == "__main__":
    main()
