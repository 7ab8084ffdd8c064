"""What a user does on the chat page, and where they look."""

import json

from playwright.sync_api import expect


def composer(page):
    return page.get_by_test_id("composer")


def meter(page):
    return page.get_by_test_id("context-meter")


def messages(page, role=None):
    return page.locator("[data-testid=message]" + (f"[data-role={role}]" if role else ""))


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def post(page, text):
    composer(page).fill(text)
    composer(page).press("Enter")


def ask(page, text, reply="OK"):
    """Send a message, and wait until its turn has ended with `reply`."""
    replies = messages(page, "assistant").count()
    post(page, text)
    expect(messages(page, "assistant").nth(replies)).to_contain_text(reply)
    until_idle(page)


def until_idle(page):
    expect(page.locator("#status:not([data-running])")).to_be_attached()


def open_session(page, server, *texts, **fields):
    session_id = server.new_session(**fields)
    for text in texts:
        server.send(session_id, text)
    page.goto(f"/sessions/{session_id}/")
    return session_id


def imported(server, texts):
    """A session in which the user and the model have said `texts` in turn."""
    said = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
    files = {"file": ("chat.json", json.dumps({"messages": said}))}
    return server.api.post("/import", files=files).raise_for_status().json()[0]["id"]


def numbered(count):
    return " ".join(f"w{n}" for n in range(count))
