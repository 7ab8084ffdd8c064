import json
import threading

import httpx
import pytest

from tests.chat import words
from tests.provider import call, fail, say, stall


def test_only_the_health_check_and_the_docs_need_no_token(server):
    assert httpx.get(f"{server.url}/healthz").status_code == 200
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        answer = httpx.get(f"{server.url}/api/sessions", headers=headers)
        assert (answer.status_code, list(answer.json())) == (401, ["detail"])
    docs = httpx.get(f"{server.url}/api/docs").text
    assert "swagger" in docs
    assert "//" not in docs, "no outside asset"


def test_a_new_session_rolls_over_by_default_and_has_a_meter(server):
    answer = server.api.post("/sessions", json={"context_window": 4096, "title": "Trip"})
    session = answer.json()
    assert answer.status_code == 201
    assert session == {
        "id": session["id"],
        "title": "Trip",
        "preset": "standard-rollover",
        "preset_locked": False,
        "model": "openai-chat:scripted",
        "status": "idle",
        "meter": {
            "window": 1,
            "context_window": 4096,
            "used": (used := session["meter"]["used"]),
            "remaining": 3891 - used,
            "until_rollover": 3072 - used,
            "measured": False,
        },
    }


def test_sessions_are_listed_most_recently_active_first(server):
    older, newer = server.new_session(), server.new_session()
    server.send(older, "Hello")
    assert [s["id"] for s in server.api.get("/sessions?limit=2").json()] == [older, newer]
    assert [s["id"] for s in server.api.get("/sessions?limit=1&offset=1").json()] == [newer]


def test_the_preset_changes_until_the_first_message_and_the_model_at_any_time(server):
    path = f"/sessions/{(session := server.new_session())}"
    assert server.api.patch(path, json={"preset": "minimal"}).json()["preset"] == "minimal"
    assert server.send(session, "Hello")["preset_locked"]
    assert server.api.patch(path, json={"preset": "standard"}).status_code == 409
    changed = server.api.patch(path, json={"model": "anthropic:x", "context_window": 5000}).json()
    assert (changed["model"], changed["meter"]["context_window"]) == ("anthropic:x", 5000)
    assert server.api.patch(path, json={"model": None}).json()["model"] == "openai-chat:scripted"


def test_a_message_is_acknowledged_at_once_or_waited_for(server, provider):
    path = f"/sessions/{(session := server.new_session())}"
    provider.script(stall(), fail(400), say("Hello to you"))
    accepted = server.api.post(f"{path}/messages", json={"text": "One"})
    assert (accepted.status_code, accepted.json()["status"]) == (202, "running")
    assert server.api.post(f"{path}/compact").status_code == 409
    provider.wait_for(1)
    assert server.api.post(f"{path}/stop").json()["status"] == "idle"

    failed = server.send(session, "Two")
    assert (failed["reply"], "refused" in failed["error"]) == (None, True)
    done = server.api.post(f"{path}/continue?wait=true").json()
    assert (done["reply"], done["error"], done["status"]) == ("Hello to you", None, "idle")


def test_compact_answers_once_the_window_is_open(server):
    path = f"/sessions/{(session := server.new_session())}"
    assert server.api.post(f"{path}/compact").status_code == 409
    server.send(session, "Hello")
    assert (
        server.api.post(f"{path}/compact", json={"handoff": "Next"}).json()["meter"]["window"] == 2
    )
    (checkpoint,) = server.events(session, "checkpoint")
    assert (checkpoint["method"], checkpoint["reason"], checkpoint["window"]) == (
        "rollover",
        "manual",
        2,
    )
    assert "Next" in checkpoint["text"]


def test_events_history_notes_and_pins_can_be_read(server, provider):
    path = f"/sessions/{(session := server.new_session())}"
    provider.script(call("notes", action="write", name="n", content="Kept"), say("Saved."))
    server.send(session, "The ferry leaves on Friday")
    page = server.api.get(f"{path}/events?after=2&limit=2").json()
    assert [(e["seq"], e["kind"]) for e in page] == [(3, "user"), (4, "assistant")]
    hit = server.api.get(f"{path}/history", params={"q": "when do ferries leave?"}).json()[0]
    assert (hit["seq"], hit["window"], hit["role"]) == (3, 1, "user")
    assert server.api.get(f"{path}/notes").json() == [{"name": "n", "content": "Kept"}]

    pin = server.api.post(f"{path}/pins", json={"seq": 3}).json()
    assert server.api.get(f"{path}/pins").json() == [{"seq": pin["seq"], "text": hit["text"]}]
    server.api.delete(f"{path}/pins/{pin['seq']}")
    assert server.api.get(f"{path}/pins").json() == []


def test_a_session_is_forked_and_deleted(server):
    session = server.new_session(preset="standard")
    server.send(session, "Hello")
    fork = server.api.post(f"/sessions/{session}/fork", json={"preset": "standard-rollover"})
    assert (fork.status_code, fork.json()["preset"]) == (201, "standard-rollover")
    assert server.api.delete(f"/sessions/{session}").status_code == 204
    assert server.api.get(f"/sessions/{session}").status_code == 404
    assert server.events(fork.json()["id"], "user")[0]["text"] == "Hello"


def test_the_event_stream_gives_each_event_once_and_the_words_as_they_come(server, provider):
    session, hold = server.new_session(), threading.Event()
    provider.script(say("one two three four", hold=hold))
    server.send(session, "Count", wait=False)
    seqs, streamed = [], ""
    with server.api.stream(
        "GET", f"/sessions/{session}/stream", headers={"Last-Event-ID": "2"}
    ) as r:
        for line in r.iter_lines():
            if line.startswith("event: "):
                name = line.removeprefix("event: ")
            elif line.startswith("data: "):
                data = json.loads(line.removeprefix("data: "))
                if name == "delta":
                    streamed += data["text"]
                    hold.set()
                elif name == "event":
                    seqs.append(data["seq"])
                elif data["status"] == "idle":
                    break
    assert seqs == [3, 4]
    assert streamed
    assert "one two three four".startswith(streamed)


def test_a_message_of_five_megabytes_is_taken_whole(server):
    session, text = server.new_session(), words(850_000)
    assert len(text) > 5_000_000
    assert server.send(session, text)["reply"] == "OK"
    assert server.events(session, "user")[0]["text"] == text


def test_a_preset_is_copied_listed_and_used(server, provider):
    body = {"id": "terse", "copy_of": "minimal", "options": {"system_prompt": "Be terse."}}
    assert server.api.post("/presets", json=body).status_code == 201
    assert server.api.post("/presets", json=body).status_code == 409
    listed = {preset["id"]: preset for preset in server.api.get("/presets").json()}
    assert listed["standard-rollover"]["label"] == "Standard + rollover"
    assert listed["terse"]["options"]["threshold_ratio"] == 0.8
    server.send(server.new_session(preset="terse"), "Hello")
    assert provider.requests[0].system == "Be terse."


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("POST", "/sessions", {"preset": "nothing"}, 422, "no preset"),
        ("POST", "/sessions", {"preset": "a\0\ud800"}, 422, "preset"),
        ("POST", "/sessions", {"model": "a\0:\ud800"}, 422, "model"),
        ("POST", "/sessions", {"context_window": 10**30}, 422, "context_window"),
        ("POST", "/sessions", {"window": 5000}, 422, "window: Extra"),
        ("POST", "/sessions/ID/messages", {"text": " "}, 422, "empty"),
        ("POST", "/sessions/ID/messages", {}, 422, "text: Field required"),
        ("POST", "/sessions/ID/fork", {"seq": 10**30}, 422, "no event"),
        ("POST", "/sessions/ID/pins", {"seq": 10**30}, 422, "no message"),
        ("GET", "/sessions/ID/events?limit=1001", None, 422, "limit"),
        ("GET", "/sessions/ID/history?q=%20", None, 422, "q is empty"),
        ("GET", "/sessions/not-an-id", None, 404, "no such session"),
        ("GET", "/nothing", None, 404, "/api/docs"),
        ("GET", "/", None, 404, "/api/docs"),
        ("PUT", "/sessions/ID", None, 405, "only DELETE, GET, PATCH"),
        ("GET", "/sessions/ID/messages", None, 405, "only POST"),
        ("POST", "/sessions", {"temperature": float("nan")}, 422, "temperature"),
        (
            "POST",
            "/presets",
            {"id": "p", "copy_of": "handoff", "options": {"scope": 1}},
            422,
            "scope must be",
        ),
        ("POST", "/presets", {"id": "p", "copy_of": "handoff", "label": "x" * 99}, 422, "label"),
    ],
)
def test_a_bad_call_gets_a_detail_that_names_the_cause(server, method, path, body, status, cause):
    content = None if body is None else json.dumps(body)
    path, headers = path.replace("ID", server.new_session()), {"Content-Type": "application/json"}
    answer = server.api.request(method, path, content=content, headers=headers)
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text
