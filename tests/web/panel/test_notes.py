import io
import zipfile

from hypothesis import given
from hypothesis import strategies as st

from sessions_app.context.events import Todo
from sessions_app.web.panel.plan import MARKS, as_checklist, from_checklist
from tests.chat import words
from tests.provider import call, say


def model_calls(chat, provider, tool, **arguments):
    provider.script(call(tool, **arguments), say("Done"))
    chat.send("Go on")


def test_the_model_learns_of_edits_with_its_prefix_unchanged(client, chat, url, provider):
    chat.send("Hello")
    client.post(url("note-edit"), {"name": "dates", "content": "Ship on Friday"})
    client.post(url("plan-edit"), {"goal": "Release", "steps": "[x] Build\r\n\r\n- Tag it"})
    client.post(url("pin-new"), {"text": "Never touch production"})
    chat.send("Go on")
    before, after = provider.requests
    assert after.extends(before)
    for text in ("Ship on Friday", "[completed] Build", "[pending] Tag it", "Never touch"):
        assert text in str(after.messages)


def test_an_edit_of_a_note_that_the_model_changed_shows_both(client, chat, url, provider):
    model_calls(chat, provider, "notes", action="write", name="n", content="First")
    opened = client.get(url("note-edit"), {"name": "n"}).context["form"].initial
    model_calls(chat, provider, "notes", action="write", name="n", content="The model's")
    assert client.post(url("note-edit"), opened | {"delete": 1}).context["clash"]
    clash = client.post(url("note-edit"), opened | {"content": "My words"})
    assert chat.notes == {"n": "The model's"}
    assert "The model&#x27;s" in clash.text
    assert "My words" in clash.text
    client.post(url("note-edit"), clash.context["form"].data)
    assert chat.notes == {"n": "My words"}


def test_a_new_note_never_takes_the_place_of_an_old_one(client, chat, url):
    client.post(url("note-edit"), {"name": "n", "content": "Old"})
    second = client.post(url("note-edit"), {"name": "n", "content": "New"})
    assert second.context["form"].errors.keys() == {"name"}
    assert chat.notes == {"n": "Old"}


def test_an_edit_of_a_plan_that_the_model_changed_shows_both(client, chat, url, provider):
    model_calls(chat, provider, "todo_write", todos=[{"content": "Theirs", "status": "pending"}])
    clash = client.post(url("plan-edit"), {"steps": "Mine"})
    assert "Theirs" in clash.text
    assert chat.state.standing.plan.by == "model"
    client.post(url("plan-edit"), clash.context["form"].data)
    plan = chat.state.standing.plan
    assert plan.todos == (Todo(content="Mine"),)
    client.post(url("plan-edit"), {"steps": "Mine", "replaces": plan.seq, "delete": 1})
    assert chat.state.standing.plan is None


steps = st.text("ab[]x>-* 字", min_size=1).map(lambda text: " ".join(text.split())).filter(bool)


@given(st.lists(st.builds(Todo, content=steps, status=st.sampled_from(list(MARKS)))))
def test_a_plan_survives_its_checklist(todos):
    assert from_checklist(as_checklist(todos)) == todos


def test_a_rewording_that_does_not_fit_leaves_the_old_pin(client, chat, url):
    client.post(url("pin-new"), {"text": "Short"})
    [pin] = chat.state.standing.pins
    refused = client.post(url("pin-edit", pin.seq), {"text": words(2000)})
    assert "left for pins" in refused.context["form"].errors["text"][0]
    assert chat.state.standing.pins == (pin,)
    client.post(url("pin-edit", pin.seq), {"text": "Shorter"})
    [pin] = chat.state.standing.pins
    assert pin.text == "Shorter"
    client.post(url("pin-delete", pin.seq))
    assert not chat.state.standing.pins


def test_notes_stay_text_and_download_as_markdown(client, chat, url):
    name = '../<img src="x">&笔记'
    client.post(url("note-edit"), {"name": name, "content": "\r\n<script>a</script>"})
    for page in (client.get(url("panel-notes")), client.get(url("note-edit"), {"name": name})):
        assert "<img" not in page.text
        assert "<script" not in page.text
    one = client.get(url("note-download"), {"name": name})
    assert one.text == "\n<script>a</script>"
    assert one["Content-Disposition"].startswith("attachment")
    archive = zipfile.ZipFile(io.BytesIO(client.get(url("notes-download")).content))
    assert [archive.read(member) for member in archive.namelist()] == [one.content]


def test_a_note_past_the_limit_is_refused_and_kept(client, chat, url):
    response = client.post(url("note-edit"), {"name": "n", "content": "a" * 100_001})
    assert "100000" in response.context["form"].errors["content"][0]
    assert "a" * 100_001 in response.text
    assert "maxlength" not in response.text
