"""Talking to a model: the picker, the meter, checkpoints, the queue, and going back."""

import re
from threading import Event

import pytest
from playwright.sync_api import expect

from tests.browser.driving import (
    ask,
    button,
    composer,
    messages,
    meter,
    open_session,
    post,
    until_idle,
)
from tests.chat import words
from tests.provider import call, calls, fail, say


def test_choice_made_just_before_sending_holds_and_locks_at_once(page, server):
    radio = page.get_by_test_id("preset-picker").locator("[value=handoff]")
    held = []
    page.route("**/choose/", lambda route: held.append(route))
    radio.check()
    post(page, words(200, "Hello"))
    assert radio.is_disabled()
    expect(messages(page)).to_have_count(2)
    until_idle(page)
    assert radio.is_checked()

    session = server.session(page.url.split("/")[-2])
    with page.expect_request_finished(lambda request: request.url.endswith("/choose/")):
        held[0].continue_()
    expect(meter(page)).to_have_attribute("data-remaining", str(session["meter"]["remaining"]))


def test_preset_locks_and_a_rollover_shows_live_and_after_a_reload(page, provider):
    picker, checkpoint = page.get_by_test_id("preset-picker"), page.get_by_test_id("checkpoint")
    with page.expect_response("**/choose/"):
        picker.locator("[value=standard-rollover]").check()
    page.reload()
    expect(picker.locator(":checked")).to_have_value("standard-rollover")
    page.get_by_label("Window", exact=True).select_option("4096")
    expect(meter(page)).to_have_attribute("aria-valuemax", "4096")
    at_first = int(meter(page).get_attribute("data-remaining"))

    ask(page, words(200, "Plan the release"))
    assert int(meter(page).get_attribute("data-remaining")) < at_first - 200
    provider.script(call("new_context", handoff="Ship on Friday"), say("Carrying on"))
    ask(page, "Go on", "Carrying on")

    for _ in ("live", "reloaded"):
        expect(picker.locator("input:enabled")).to_have_count(0)
        expect(picker.locator(":checked")).to_have_value("standard-rollover")
        expect(meter(page)).to_have_attribute("data-window", "2")
        expect(checkpoint).to_have_attribute("data-reason", "model")
        expect(checkpoint).to_contain_text(re.compile(r"[\d,]+ → [\d,]+ tokens\s+\d+"))
        checkpoint.locator("summary").click()
        expect(checkpoint).to_contain_text("Ship on Friday")
        assert (
            checkpoint.locator("pre").first.text_content() == provider.requests[-1].messages[0].text
        )
        page.reload()


def test_unstarted_session_has_a_live_picker_and_a_locked_one_offers_a_fork(page, server):
    session_id = open_session(page, server)
    with page.expect_response("**/choose/"):
        page.locator("[value=minimal]").check()
    ask(page, "Hello")
    assert server.session(session_id)["preset"] == "minimal"

    button(page, "Minimal").click()
    expect(page.get_by_test_id("preset-picker")).to_contain_text("first message locked")
    button(page, "Continue with rollover").click()
    expect(button(page, "Standard + rollover")).to_be_visible()
    expect(messages(page)).to_have_text(["Hello", "OK"])
    assert session_id not in page.url

    button(page, "Standard + rollover").click()
    page.set_viewport_size({"width": 390, "height": 500})
    assert page.locator(".presets").evaluate("box => box.scrollHeight <= box.clientHeight")
    button(page.get_by_role("group", name="Fork into"), "Rollover + recap").click()
    expect(page.locator(".chip")).to_have_text("Rollover + recap")
    expect(page.get_by_test_id("checkpoint").last).not_to_contain_text("rollover-recap")
    expect(messages(page)).to_have_text(["Hello", "OK"])


def test_a_rollover_that_you_ask_for_comes_into_view(page, server):
    open_session(page, server, words(1500))
    page.locator("#transcript").evaluate("box => box.scrollTop = 0")
    expect(page.locator("#to-latest")).to_be_visible()
    button(page, "New window…").click()
    button(page, "Roll over now").click()
    expect(page.get_by_test_id("checkpoint")).to_be_in_viewport()


def test_a_refusal_keeps_the_focus_and_goes_at_the_next_action(page, server, tolerate):
    tolerate("409")
    open_session(page, server)
    button(page, "More").press("Enter")
    button(page, "Compact now").press("Enter")
    expect(page.locator("#toast")).to_be_visible()
    expect(button(page, "More")).to_be_focused()
    post(page, "Hello")
    expect(page.locator("#toast")).to_be_hidden()


def test_compact_marks_what_has_left_the_window_unless_it_is_pinned(page, server):
    open_session(page, server, words(1200, "first"), "second")
    first = page.locator("article").first
    post(page, "/compact")
    expect(page.get_by_test_id("checkpoint")).to_contain_text("rollover-recap")
    expect(page.get_by_text("Outside the window").locator("visible=true")).to_have_count(1)
    expect(first.get_by_text("Outside the window")).to_be_visible()

    pin = button(page.locator("article").nth(2), "Pin")
    for pressed in ("true", "false"):
        pin.click()
        expect(pin).to_have_attribute("aria-pressed", pressed)


def test_queue_is_visible_removable_and_held_after_stop(page, server, provider):
    provider.script(say("one two three four", hold=Event()))
    open_session(page, server)
    post(page, "Start")
    expect(messages(page, "assistant")).to_contain_text("one")
    post(page, "Drop me")
    expect(page.locator(".queued")).to_contain_text("Queued")
    page.get_by_label("Steer").check()
    post(page, "Keep me")
    expect(page.locator(".queued").nth(1)).to_contain_text("Steers")
    button(page, "Remove from the queue").first.click()
    expect(page.locator("[data-queued]")).to_have_text(["Keep me"])

    button(page, "Stop").click()
    expect(page.locator(".queued")).to_contain_text("Held")
    button(page, "Continue").click()
    expect(messages(page, "assistant").last).to_have_text("OK")
    until_idle(page)
    page.reload()
    expect(messages(page, "user")).to_have_text(["Start", "Keep me"])
    assert "Drop me" not in provider.requests[-1].text


def test_failures_offer_their_next_step(page, server, provider):
    provider.script(fail(401, "Bad key"))
    open_session(page, server, preset="standard")
    post(page, words(300))
    button(page, "Retry").click()
    expect(messages(page, "assistant")).to_have_text("OK")
    until_idle(page)

    provider.always(say(""))
    button(page, "More").click()
    button(page, "Compact now").click()
    button(page.locator("#status"), "Continue with rollover").click()
    expect(page.get_by_test_id("checkpoint")).to_have_attribute("data-method", "rollover")


def test_edit_regenerate_and_fork_keep_the_original(page, server, provider):
    provider.script(say("Rejected"), say("Second try"), say("To the edit"))
    session_id = open_session(page, server, "Question\nin two lines")
    button(page, "Regenerate").click()
    expect(messages(page, "assistant")).to_have_text(["Second try"])
    expect(page.get_by_test_id("composer")).to_be_focused()
    until_idle(page)

    button(page, "Edit and resend").click()
    expect(page.get_by_label("Your message")).to_be_focused()
    page.keyboard.type("!")
    expect(page.get_by_label("Your message")).to_have_value("Question\nin two lines!")
    page.keyboard.press("Escape")
    expect(button(page, "Edit and resend")).to_be_focused()

    button(page, "Edit and resend").click()
    expect(page.get_by_label("Your message")).to_have_value("Question\nin two lines")
    expect(page.get_by_label("Your message")).to_be_focused()
    page.get_by_label("Your message").fill("Better\nquestion")
    page.keyboard.press("Enter")
    expect(messages(page)).to_have_text(["Better question", "To the edit"])
    assert provider.requests[-1].messages[-1].text == "Better\nquestion"
    assert "Rejected" not in provider.requests[-1].text
    page.get_by_text("Earlier version").first.click()
    expect(page.locator(".earlier").first).to_contain_text("Rejected")

    button(page, "Fork from here").first.click()
    expect(messages(page)).to_have_text(["Better question"])
    assert session_id not in page.url


def test_title_is_automatic_and_a_session_can_be_renamed_and_deleted(page, server):
    ask(page, "Name <b>this</b> session")
    current = page.locator("#sessions [aria-current]")
    expect(current).to_have_text("Name <b>this</b> session")
    session_id = page.url.split("/")[-2]

    button(page, "More").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export as markdown").click()
    assert "this" in download.value.path().read_text()
    page.get_by_label("Title").fill("<i>Renamed</i>")
    button(page, "Rename").click()
    expect(current).to_have_text("<i>Renamed</i>")
    expect(page).to_have_title("<i>Renamed</i> · Rollover")

    page.on("dialog", lambda dialog: dialog.accept())
    button(page, "More").click()
    button(page, "Delete the session").click()
    expect(page).to_have_url(f"{server.url}/")
    assert server.api.get(f"/sessions/{session_id}").status_code == 404


def test_reply_is_formatted_and_can_be_copied(page, server, provider):
    reply = "Half is $\\frac{1}{2}$.\n\n| a |\n|--:|\n| 1 |\n\n```python\nprint('<hi>')\n```"
    provider.script(
        calls(call("write_file", path="a.txt", content="old\n"), reasoning="Private thought"),
        call("edit_file", path="a.txt", old_text="old", new_text="<new>"),
        say(reply),
    )
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    open_session(page, server)
    page.locator("#attach").set_input_files(
        {"name": "brief.txt", "mimeType": "text/plain", "buffer": b"A brief"}
    )
    ask(page, "Go", "Half is")

    expect(page.get_by_text("Private thought")).to_be_hidden()
    page.get_by_text("Reasoning").click()
    expect(page.get_by_text("Private thought")).to_be_visible()
    page.locator("summary", has_text="edit_file").click()
    expect(page.locator(".diff .gi").last).to_have_text("+<new>")
    expect(page.locator("math mfrac")).to_be_visible()
    expect(page.get_by_role("cell")).to_have_css("text-align", "right")
    for name, copied in [("Copy the code", "print('<hi>')\n"), ("Copy the message", reply)]:
        button(page, name).last.click()
        expect(button(page, name).last).to_contain_class("i-check")
        assert page.evaluate("navigator.clipboard.readText()") == copied


@pytest.mark.parametrize(("answer", "written"), [("Allow", True), ("Decline", False)])
def test_write_to_a_folder_waits_for_approval_across_a_reload(
    page, server, provider, tmp_path, answer, written
):
    headers = {"X-CSRFToken": page.locator("[name=csrfmiddlewaretoken]").first.input_value()}
    page.request.post("/settings/folders/", form={"path": str(tmp_path)}, headers=headers)
    session_id = server.new_session()
    form = {"workspace": str(tmp_path)}
    page.request.post(f"/sessions/{session_id}/panel/files/", form=form, headers=headers)
    provider.script(call("write_file", path="out.txt", content="<b>text</b>"))
    page.goto(f"/sessions/{session_id}/")
    post(page, "Write it")
    expect(page.locator(".approval")).to_contain_text("<b>text</b>")

    page.reload()
    button(page, answer).click()
    expect(messages(page, "assistant")).to_have_text("OK")
    assert (tmp_path / "out.txt").exists() is written
    expect(composer(page)).to_be_empty()
