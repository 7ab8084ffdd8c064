import io
import json
from hashlib import sha256

import pytest

from sessions_app.agent import actions, branches, keepsakes
from sessions_app.context.errors import Refused
from sessions_app.context.parts import FileRef
from sessions_app.models import Blob, Session
from sessions_app.store import presets, search
from sessions_app.store.files import Upload
from sessions_app.transfer.exporting import as_jsonl, as_markdown
from sessions_app.transfer.importing import import_file
from tests.provider import call, say, stall
from tests.server import MODEL
from tests.transfer.samples import as_lines, calls, result, user
from tests.transfer.samples import chat as openai

AWKWARD = "Plan the 旅行 \0 \u2028 now"


def exported(chat):
    return "".join(as_jsonl(chat.session)).encode()


@pytest.fixture
def worked(new_chat, provider):
    """A session with a file, a pin, notes, a rollover and an edited message."""
    chat = new_chat(instructions="Be exact.", temperature=0.3, context_window=6000)
    data = b"The quay is at Stromness.\xff"
    ref = FileRef(
        name="地图.txt", digest=sha256(data).hexdigest(), media_type="text/plain", size=26
    )
    provider.script(
        call("notes", action="write", name="route", content="Go by ferry"),
        say("Noted.", reasoning="It matters."),
        say("A first answer."),
        say("A second answer."),
    )
    chat.send(AWKWARD, attachments=[Upload(ref, data, "The quay is at Stromness.")])
    keepsakes.pin(chat.session, "Never fly")
    chat.compact("Book it next")
    chat.send("A first question")
    branches.edit_message(chat.session, chat.events("user")[-1].seq, "A second question")
    chat.wait()
    return chat


def test_an_export_imports_back_to_the_same_session(worked, bring, provider, small_transactions):
    data = exported(worked)
    assert len(data.decode().splitlines()) == 2 + worked.session.last_seq
    assert provider.env["OPENAI_API_KEY"].encode() not in data

    copy = bring(data, preset="minimal").chat
    assert copy.session.pk != worked.session.pk
    assert exported(copy) == data
    assert (copy.events(), copy.meter) == (worked.events(), worked.meter)
    assert copy.notes == {"route": "Go by ferry"}
    assert bytes(copy.session.blobs.get().data).endswith(b"\xff")
    assert search.find(copy.session, "Stromness", 1)[0].name == "地图.txt"
    assert not search.find(copy.session, '"first question"', 1)

    copy.send("Go on")
    assert provider.requests[-1].extends(provider.requests[-2])
    assert copy.replays()


def test_a_session_exported_while_running_comes_back_stopped(chat, bring, provider):
    provider.script(stall("Thinking"))
    chat.post("Start")
    provider.wait_for(1)
    chat.post("And then this")
    copy = bring(exported(chat)).chat
    assert (copy.session.running, copy.session.lease_holder) == (False, "")
    assert copy.state.can_continue
    assert [message.text for message in copy.state.standing.queue] == ["And then this"]


def test_a_preset_that_is_not_here_lives_on_in_the_log(new_chat, owner, bring):
    presets.copy(owner, "mine", "minimal", {"system_prompt": "Speak in verse."})
    started, blank = new_chat(preset="mine"), new_chat(preset="mine")
    started.send("Hello")
    owner.presets.all().delete()
    copy = bring(exported(started)).chat
    copy.send("Again")
    assert copy.state.setup.system_prompt == "Speak in verse."
    assert bring(exported(blank), preset="handoff").chat.session.preset == "handoff"


def test_a_file_cannot_set_a_workspace_a_lease_or_a_model_to_download(worked, bring):
    header, *rest = map(json.loads, exported(worked).splitlines())
    header["session"] |= {
        "workspace": "/srv",
        "lease_until": "2999-01-01T00:00:00Z",
        "model": "local:stranger/weights",
    }
    report = bring(as_lines([header, *rest]))
    session = report.chat.session
    assert (session.workspace, session.running, session.model) == ("", False, worked.session.model)
    assert "local:stranger/weights is not on offer here" in report.lines[0]


def test_a_file_cannot_give_a_member_a_model_that_is_not_on_offer(new_chat, django_user_model):
    data = exported(new_chat(model="openai-chat:costly"))
    member = django_user_model.objects.create_user("member")
    [session] = import_file(member, io.BytesIO(data)).sessions
    assert (session.owner, session.model) == (member, MODEL)


def test_an_open_call_in_a_file_is_closed_and_never_run(worked, bring):
    header, *rest = map(json.loads, exported(worked).splitlines())
    kept = rest[: [record["kind"] for record in rest].index("assistant") + 1]
    copy = bring(as_lines([header | {"events": len(kept) - 1}, *kept])).chat
    copy.resume()
    assert copy.events("tool_result")[0].failed
    assert not copy.notes


def test_a_damaged_export_is_refused_and_leaves_nothing(worked, bring):
    data = exported(worked)
    actions.delete(worked.session)

    def changed(target, **changes):
        records = list(map(json.loads, data.splitlines()))
        record = next(record for record in records if record["kind"] == target)
        for name, value in changes.items():
            merging = isinstance(value, dict) and name in record
            record[name] = record[name] | value if merging else value
        return as_lines(records)

    lines = data.splitlines(keepends=True)
    for message, damaged in {
        "format 99, and this release reads up to format 1": changed(
            "rollover_export", version=99, session=None
        ),
        "temperature": changed("rollover_export", session={"temperature": 9}),
        "cut short among its files": lines[0],
        "should hold": b"".join(lines[:-1]),
        "event 3: it is missing": b"".join(lines[:4] + lines[5:]),
        "File 1 in the export is damaged": changed("blob", data="AAAA"),
        "a file that the export does not hold": changed("file", file={"digest": "0"}),
        "name or type": changed("file", file={"media_type": "image/svg+xml"}),
        "before any setup": changed("setup", kind="user", text="Too soon"),
        "answers no tool call": changed("tool_result", call_id="other"),
        "has no result": changed("tool_result", kind="resume"),
        "nobody asked": changed("pin", kind="approval", call_id="next", allowed=True),
        "wrong events": changed("rewind", seqs=[1]),
        "lacks its setup": changed("checkpoint", standing={"setup": None}),
        "number is out of range": changed("user", tokens=-1),
        "no window is that large": changed("user", tokens=2**40),
        "no time zone": changed("user", at="2024-05-01T00:00:00"),
        "Expected `str`": changed("user", text=7),
    }.items():
        with pytest.raises(Refused, match=message):
            bring(damaged)
        assert (Session.objects.count(), Blob.objects.count()) == (0, 0)


def test_markdown_tells_the_conversation_as_it_stands(worked):
    text = "".join(as_markdown(worked.session))
    in_order = [
        "Be exact.",
        "## User · ",
        AWKWARD,
        "*Attached: 地图.txt*",
        "Calls `notes`",
        "> It matters.\n\nNoted.",
        "*Window 2 opens (rollover, manual).*",
        "A second question",
        "A second answer.",
        "## Pinned\n\nNever fly",
        "## Note: route\n\nGo by ferry",
    ]
    positions = [text.index(piece) for piece in in_order]
    assert positions == sorted(positions)
    assert "A first" not in text


def test_a_tool_result_cannot_break_out_of_its_fence(bring):
    report = bring(openai(user("Read"), calls("a"), result("a", "```\n# Not a heading")))
    assert "````\n```\n# Not a heading\n````" in "".join(as_markdown(report.sessions[0]))
