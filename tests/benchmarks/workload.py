"""The conversations and replies that the timing benchmarks share."""

import json
import random
import re
from itertools import count, islice
from pydoc_data.topics import topics

from tests.provider import say

# Nine tenths of this is 80,000 tokens.
WINDOW = 88_889
PROSE = re.findall(r"[a-z]{2,}", " ".join(topics.values()))
SECTION = """### Step {0}

Check the **night ferry** first, since the *morning* crossing fills early and the `timetable`
changes with the tide at this time of year.

1. Book the cabin
2. Print the pass

```python
def fare(adults, cars):
    return adults * 40 + cars * 95
```

| Port | Hours |
| --- | --- |
| Bergen | 16 |

"""


def prose(size):
    return " ".join(random.choices(PROSE, k=size))


def conversation(size, last_word="END"):
    """`size` messages of 60 words each, as OpenAI messages."""
    chance = random.Random(size)
    messages = [
        {"role": ("user", "assistant")[n % 2], "content": " ".join(chance.choices(PROSE, k=60))}
        for n in range(size)
    ]
    messages[-1]["content"] += f" {last_word}"
    return messages


def imported(server, messages):
    upload = {"file": ("chat.json", json.dumps({"messages": messages}))}
    answer = server.api.post("/import", files=upload, timeout=None).raise_for_status()
    return answer.json()[0]["id"]


def markdown_reply(request):
    """What the newest "reply TOKENS RATE TAG" asks for: mixed markdown that ends with the tag."""
    asked = (re.match(r"reply (\d+) (\d+) (\S+)", m.text) for m in reversed(request.messages))
    size, rate, tag = next(filter(None, asked)).groups()
    pieces = (word for n in count(1) for word in re.findall(r"\S+\s*", SECTION.format(n)))
    text = "".join(islice(pieces, int(size) - 1))
    fence = "\n```" * (text.count("```") % 2)
    return say(f"{text}{fence}\n\nDONE{tag}", rate=int(rate) or None)
