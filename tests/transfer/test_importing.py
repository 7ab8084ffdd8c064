import io
import json
import random
import subprocess
import sys
import zipfile
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from sessions_app.context.errors import Refused
from sessions_app.context.meter import is_due
from sessions_app.models import Event, Session
from sessions_app.store import leases, search
from sessions_app.transfer import documents
from tests.chat import Chat, words
from tests.server import MODEL
from tests.transfer.samples import (
    CHATGPT,
    FILES,
    as_json,
    calls,
    chat,
    codex_file,
    reply,
    result,
    user,
    zipped,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def long_chat(turns):
    return [say(words(150, f"{say.__name__}{n}")) for n in range(turns) for say in (user, reply)]


def said(session):
    return [(e.kind, e.text) for e in Chat(session).events("user", "assistant", "tool_result")]


@pytest.mark.parametrize("name", FILES)
def test_every_format_goes_on_at_once(bring, provider, name):
    imported = bring(FILES[name]).chat
    assert not imported.session.running
    last_reply = imported.events("assistant")[-1].text
    imported.send("Go on")
    assert imported.events()[-1].text == "OK"
    assert last_reply in [message.text for message in provider.requests[0].messages]
    assert imported.replays()


def test_the_report_gives_sessions_in_order_and_counts_what_was_left_out(bring):
    report = bring(zipped({"a.png": b"", "Export/conversations.json": FILES["chatgpt.json"]}))
    assert [session.title for session in report.sessions] == ["Sourdough", "Rye"]
    assert report.left_out == {
        "other files in the zip": 1,
        "images": 1,
        "messages on other branches": 1,
        "empty conversations": 1,
    }
    [info] = report.chat.events("info")
    assert info.topic == "import"
    assert "Imported from ChatGPT." in info.text
    assert "images (1)" in info.text


def test_a_zip_may_hold_an_export_in_parts_or_a_folder_of_logs(bring):
    parts = {f"conversations-00{n}.json": as_json([CHATGPT[n]]) for n in range(3)}
    assert len(bring(zipped(parts | {"shared_conversations.json": b"[]"})).sessions) == 2
    logs = {
        "项目/A.JSONL": FILES["codex.jsonl"],
        "b.jsonl": FILES["claude_code.jsonl"],
        "c.json": b"{}",
    }
    report = bring(zipped(logs))
    assert [session.title for session in report.sessions] == ["Rename the module", "Two files"]
    assert report.left_out["other files in the zip"] == 1


def test_a_codex_thread_in_several_files_comes_in_whole(bring):
    files = {
        "rollout-3-t_c.jsonl": codex_file("t", ["Four"], after=("b", 5)),
        "rollout-1-t.jsonl": codex_file("t", ["One", "Two", "Reverted"]),
        "rollout-2-t_b.jsonl": codex_file("t", ["Three"], after=("t", 3)),
        "rollout-4-f.jsonl": codex_file("f", ["Forked"], after=("t", 2)),
    }
    report = bring(zipped(files))
    assert [[user.text for user in Chat(each).events("user")] for each in report.sessions] == [
        ["One", "Two", "Three", "Four"],
        ["One", "Forked"],
    ]
    assert "must come in the same zip (1)" in bring(files["rollout-2-t_b.jsonl"]).lines[0]


def test_a_log_that_codex_compressed_comes_in_alone_or_in_a_zip(bring):
    log = FILES["codex.jsonl"]
    assert said(bring(zstd.compress(log)).sessions[0]) == said(bring(log).sessions[0])
    later = codex_file("t", ["Two"], after=("t", 2))
    files = {
        "rollout-1-t.jsonl.zst": zstd.compress(codex_file("t", ["One"])),
        "rollout-2-t_b.jsonl": later,
        "rollout-2-t_b.jsonl.zst": zstd.compress(later),
    }
    [session] = bring(zipped(files)).sessions
    assert said(session) == [("user", "One"), ("user", "Two")]


def test_an_untitled_conversation_is_named_by_the_first_words_that_the_user_wrote(bring):
    def logged(text, **extra):
        return {"type": "user", "message": user(text), **extra}

    command = logged("<command-name>/init</command-name>")
    log = [command, logged("Analyse this codebase", isMeta=True), logged("Add a test")]
    assert bring(as_json(log)).sessions[0].title == "Add a test"
    assert bring(as_json(log[:2])).sessions[0].title == "/init"
    openings = [
        ["/model opus", "<local-command-stdout>Set</local-command-stdout>", "Add a test"],
        ["<ide_selection>a = 1</ide_selection>\n\nAdd a test"],
        ["# Context from my IDE setup:\n\n## Open tabs:\n\n## My request for Codex:\nAdd a test"],
        [[{"type": "image_url"}, {"type": "text", "text": "Add a test"}]],
    ]
    report = bring(as_json([{"messages": list(map(user, texts))} for texts in openings]))
    assert {session.title for session in report.sessions} == {"Add a test"}


def test_dates_and_speakers_are_stored(bring):
    imported = bring(FILES["openai.json"]).chat
    ask, call, answer, last = imported.events("user", "assistant", "tool_result")
    assert (ask.name, last.name) == ("Ada", "Clerk")
    assert ask.at == call.at == answer.at == datetime(2024, 5, 1, 8, tzinfo=UTC)
    assert imported.session.active_at == last.at == datetime(2024, 5, 2, tzinfo=UTC)


def test_a_short_system_message_becomes_instructions_and_a_long_one_stays(bring):
    report = bring(FILES["openai.json"])
    assert "Answer as a ferry clerk." in report.chat.state.setup.system_prompt
    assert "became the session's instructions" in report.lines[0]

    report = bring(chat({"role": "system", "content": words(3000)}, user("Hello")))
    assert (report.chat.session.instructions, report.chat.session.title) == ("", "Hello")
    assert report.chat.events("user")[0].text == words(3000)
    assert "stays in the history" in report.lines[0]


@pytest.mark.parametrize("preset", ["standard", "standard-rollover", "rollover-recap"])
def test_a_long_history_is_cut_by_rollover_with_no_model_call(
    bring, provider, small_transactions, preset
):
    imported = bring(chat(*long_chat(30)), preset=preset, context_window=4096).chat
    checkpoints = imported.events("checkpoint")
    assert len(checkpoints) >= 3
    assert {checkpoint.method for checkpoint in checkpoints} == {"rollover"}
    assert not provider.requests
    assert not is_due(imported.state)
    assert imported.session.preset_locked
    assert search.find(imported.session, "user0", 1)[0].window == 1


def test_with_no_model_it_imports_and_later_goes_on_in_the_smallest_window(
    bring, settings, provider
):
    settings.DEFAULT_MODEL = ""
    imported = bring(chat({"role": "system", "content": words(1000)}, *long_chat(30))).chat
    assert imported.meter.context_window is None
    imported.configure(model=MODEL, context_window=4096)
    provider.window = 4096
    imported.send("Go on")
    assert (imported.events()[-1].text, len(provider.requests)) == ("OK", 1)


def test_a_history_that_ends_mid_turn_can_be_continued(bring, provider):
    imported = bring(chat(user("Look"), calls("a"), result("a", "Found it"))).chat
    assert imported.state.can_continue
    imported.resume()
    assert "Found it" in [message.text for message in provider.requests[0].messages]


@pytest.mark.parametrize("protocol", ["openai-chat", "openai", "anthropic", "google"])
def test_any_tangle_of_calls_and_sizes_passes_a_strict_provider(bring, provider, protocol):
    rng = random.Random(protocol)
    provider.window = 4096

    def text():
        return rng.choice(["", " ", "a\0\ud83d", words(20), words(400), words(6000)])

    def id():
        return rng.choice(["a", "b", "", "functions.read:0" * 5])

    makers = [
        lambda: user(text()),
        lambda: reply(text(), reasoning_content=text()),
        lambda: result(id(), text()),
        lambda: calls(*(id() for _ in range(rng.choice([1, 2, 60]))), name="web.run"),
        lambda: calls(id(), arguments=text()),
    ]
    for _ in range(4):
        messages = [rng.choice(makers)() for _ in range(12)]
        imported = bring(chat(*messages), model=f"{protocol}:scripted", context_window=4096).chat
        imported.send("Go on")
        assert imported.events()[-1].text == "OK"


def test_sessions_stay_hidden_until_the_whole_file_is_in(bring, owner, small_transactions):
    data, seen = as_json([{"messages": long_chat(4)}] * 2), []

    def watch(done, total):
        seen.append((done, total, Session.objects.owned_by(owner).count()))

    bring(data, on_progress=watch)
    assert len(seen) > 4
    assert seen[-1] == (len(data), len(data), 0)
    assert Session.objects.owned_by(owner).count() == 2


def encrypted():
    data = bytearray(zipped({"conversations.json": b"[]"}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


def bzipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("conversations.json", b"[]")
    return buffer.getvalue()


GOOD = as_json({"messages": long_chat(4)}) + b"\n"
BAD = {
    "is empty": b"",
    "no messages to import": chat(user(" ")),
    "no format that Rollover knows": b'{"name": "package"}',
    "as JSON at line 1, column 1": b"%PDF-1.7 and so on, at some length",
    "cut short at line 3": GOOD * 2 + GOOD[:-20],
    r"line 3, column 15 cannot be read: .*wizard": GOOD * 2 + chat({"role": "wizard"}),
    "In conversations.json: The file is cut short": zipped({"conversations.json": GOOD[:-9]}),
    "zip is damaged or cut short": zipped({"conversations.json": GOOD})[:-30],
    "zip is encrypted": encrypted(),
    "unusual compression": bzipped(),
    "The file is damaged or cut short": zstd.compress(GOOD)[:-5],
    "In old.jsonl.zst: The file is damaged": zipped({"new.jsonl": GOOD, "old.jsonl.zst": GOOD}),
    "In b.jsonl.zst: Unpacked, the JSON is over the limit": zipped(
        dict.fromkeys(["a.jsonl.zst", "b.jsonl.zst"], zstd.compress(b" " * 60_000))
    ),
    "1,000 tool calls": chat(calls(*range(1001), name="a", arguments="")),
    "holds no .json": zipped({"inner.zip": b""}),
    "Unpacked, the zip's JSON is 200,000 bytes": zipped({"conversations.json": b" " * 200_000}),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_is_refused_with_its_cause_and_leaves_nothing(
    bring, small_transactions, monkeypatch, message
):
    monkeypatch.setattr(documents, "MAX_JSON_BYTES", 100_000)
    with pytest.raises(Refused, match=message):
        bring(BAD[message])
    assert (Session.objects.count(), Event.objects.count()) == (0, 0)


@pytest.mark.parametrize("options", [{"preset": "nope"}, {"context_window": 7}, {"model": "x"}])
def test_bad_settings_are_refused(bring, options):
    with pytest.raises(Refused, match="|".join([*options, "provider:name"])):
        bring(GOOD, **options)
    assert not Session.objects.exists()


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(bring):
    plain = FILES["claude_code.jsonl"]
    saved = b"\xef\xbb\xbf" + plain.replace(b"\n", b"\r\n\r\n")
    assert said(bring(saved).sessions[0]) == said(bring(plain).sessions[0])


def test_what_a_killed_import_left_is_removed_and_a_live_one_is_not(bring, owner):
    live = leases.claim(Session())
    machine = live.split("/")[0]
    dead = subprocess.run(
        [sys.executable, "-c", "import os; print(os.getpid())"], capture_output=True
    )
    long_ago = timezone.now() - timedelta(days=2)
    for title, holder, extra in [
        ("killed", f"{machine}/{json.loads(dead.stdout)}/1/x", {}),
        ("old fork", "", {"created_at": long_ago}),
        ("live import", live, {}),
        ("live fork", "", {}),
    ]:
        Session.objects.create(
            owner=owner, title=title, lease_holder=holder, complete=False, **extra
        )
    bring(GOOD)
    left = Session.objects.filter(complete=False).values_list("title", flat=True)
    assert sorted(left) == ["live fork", "live import"]
