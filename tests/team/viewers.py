"""Watching a session from outside: a browser's cookies, its socket, and the API's event stream."""

import json
import re
from contextlib import contextmanager

import httpx
from websockets.sync.client import connect

from tests.server import TOKEN


class Browser(httpx.Client):
    def __init__(self, url, **options):
        super().__init__(base_url=url, headers={"Origin": url}, timeout=60, **options)
        self.url = url

    def as_owner(self):
        assert self.get("/", params={"token": TOKEN}).status_code == 302
        return self

    def submit(self, path, page="/accounts/", **fields):
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get(page).text)[1]
        return self.post(path, data=fields | {"csrfmiddlewaretoken": token})

    def socket(self, session_id, **options):
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        return connect(
            f"ws{self.url.removeprefix('http')}/sessions/{session_id}/socket/?after=0&language=en",
            additional_headers={"Cookie": cookies},
            open_timeout=60,
            proxy=None,
            **{"origin": self.url} | options,
        )


def read_until(socket, wanted):
    received = ""
    while wanted not in received:
        received += socket.recv(timeout=30)
    return received


class Stream:
    def __init__(self, response):
        self.lines, self.events, self.text = response.iter_lines(), [], ""

    def until(self, condition):
        """Read on until `condition(self)` holds."""
        while not condition(self):
            field, _, value = next(self.lines).partition(": ")
            if field == "event":
                data = json.loads(next(self.lines).removeprefix("data: "))
                if value == "delta":
                    self.text = self.text[: data["offset"]] + data["text"]
                elif value == "event":
                    self.events.append(data)
        return self

    def until_logged(self, text):
        return self.until(lambda _: any(event["text"] == text for event in self.events))


@contextmanager
def stream(server, session_id):
    with server.api.stream("GET", f"/sessions/{session_id}/stream") as response:
        yield Stream(response.raise_for_status())
