"""The time that search, recall and indexing take in a long session among many others.

python -m tests.benchmarks.search [--events 100000] [--sessions 1000]

The text is seeded nonsense with Zipf's word frequencies. Set DATABASE_URL to run on PostgreSQL.
"""

import argparse
import os
import random
from itertools import accumulate, count, islice, product
from statistics import median, quantiles
from time import perf_counter
from unittest.mock import patch

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.contrib.auth.models import User as Account  # noqa: E402
from django.db import connection  # noqa: E402

from sessions_app.agent import setups, windows  # noqa: E402
from sessions_app.agent.recall import recall  # noqa: E402
from sessions_app.context.events import Assistant, User  # noqa: E402
from sessions_app.context.meter import is_due  # noqa: E402
from sessions_app.context.parts import Text  # noqa: E402
from sessions_app.models import Session  # noqa: E402
from sessions_app.store import events, search  # noqa: E402
from sessions_app.store.log import editing  # noqa: E402

RUNS = 60
_random = random.Random(0)
_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprtvz", "aiou")]
_COMMONEST = "the to and a of i you it is that in for we this with on was have be not"
WORDS = _COMMONEST.split() + _random.sample(
    ["".join(parts) for parts in product(_SYLLABLES, repeat=3)], 30_000
)
_ZIPF = list(accumulate(1 / rank for rank in islice(count(1), len(WORDS))))


def sentence(length=35):
    return " ".join(_random.choices(WORDS, cum_weights=_ZIPF, k=length))


def question():
    return f"What is the {sentence(7)}?"


def filled(owner, size):
    session = Session.objects.create(owner=owner, context_window=88_000)
    for start in range(0, size, 2_000):
        with editing(session.pk) as log:
            setups.refresh(log)
            for _ in range(min(size - start, 2_000) // 2):
                log.append(User(text=sentence()))
                log.append(Assistant(parts=(Text(text=sentence()),)))
                if is_due(log.state):
                    windows.open_window(log, "pressure")
    return log.session


def millis(action, argument):
    started = perf_counter()
    action(argument)
    return (perf_counter() - started) * 1000


def show(title, action, make):
    times = [millis(action, make()) for _ in range(RUNS)]
    print(f"{median(times):7.1f} {quantiles(times, n=20)[-1]:7.1f}  {title}")


def measure(size, others):
    owner = Account.objects.create(username="benchmark")
    for _ in range(others // 2):
        filled(owner, 20)
    session = filled(owner, size)
    for _ in range(others - others // 2):
        filled(owner, 20)
    state = events.state_of(session)

    def find(query):
        assert search.find(session, query)

    def recalled(text):
        recall(session, state, User(text=text, seq=state.seq), 1_000)

    def append(text):
        with editing(session.pk) as log:
            log.append(Assistant(parts=(Text(text=text),)))

    print(f"{connection.vendor}: {session.last_seq:,} events among {others:,} other sessions")
    print(" median     p95  ms")
    show("search, a question", find, question)
    show("search, common words", find, lambda: " ".join(_random.sample(WORDS[:20], 4)))
    show("search, a common phrase", find, lambda: '"{} {}"'.format(*_random.sample(WORDS[:9], 2)))
    show("search of all sessions", lambda query: search.find_everywhere(owner, query), question)
    show("recall, for a question", recalled, question)
    show("recall, for 300 words", recalled, lambda: sentence(300))
    show("an append", append, sentence)
    with patch.object(search, "add"):
        show("an append, with indexing off", append, sentence)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--sessions", type=int, default=1_000)
    arguments = parser.parse_args()
    original = connection.settings_dict["NAME"]
    connection.creation.create_test_db(verbosity=0)
    try:
        measure(arguments.events, arguments.sessions)
    finally:
        connection.creation.destroy_test_db(original, verbosity=0)


if __name__ == "__main__":
    main()
