import re

import pytest
from playwright.sync_api import expect

from tests.chat import words
from tests.provider import call, say


@pytest.fixture
def session(server, page):
    session_id = server.new_session()
    server.send(session_id, "The first question")
    page.goto(f"/sessions/{session_id}/")
    return session_id


@pytest.fixture
def panel(page):
    return page.locator("#panel")


@pytest.fixture
def dialog(page):
    return page.get_by_role("dialog")


def open_panel(page, tab):
    page.get_by_role("button", name="Plan, notes and pins").click()
    page.locator("#panel").get_by_role("button", name=tab, exact=True).click()
    expect(page.locator("#panel [aria-current]")).to_have_text(tab)


def test_the_meter_opens_into_a_live_breakdown_and_a_chart(server, page, session, panel, axe):
    page.get_by_role("button", name="What fills the window").click()
    expect(panel).to_contain_text("Reminder at")
    panel.get_by_label("This session's window").fill("5000")
    server.send(session, words(500))
    server.api.post(f"/sessions/{session}/compact")
    expect(panel.get_by_role("heading", name="Window 2")).to_be_visible()
    panel.get_by_role("button", name="Set", exact=True).click()
    expect(panel).to_contain_text("of 5,000 tokens")
    axe(page)

    panel.get_by_role("link", name="Window 2:").click()
    [checkpoint] = server.events(session, "checkpoint")
    expect(page).to_have_url(re.compile(rf"\?at={checkpoint['seq']}$"))
    expect(page.get_by_test_id("checkpoint")).to_be_in_viewport()
    expect(panel).to_be_visible()

    page.set_viewport_size({"width": 390, "height": 800})
    panel.get_by_role("link", name="Window 1:").click()
    expect(panel).to_be_hidden()


def test_removing_a_pin_leaves_the_focus_in_the_panel(page, session, panel):
    page.get_by_role("button", name="Pin", exact=True).last.click()
    open_panel(page, "Notes")
    panel.get_by_role("button", name="Remove the pin").press("Enter")
    expect(panel).to_be_focused()


def test_catching_up_keeps_what_is_being_typed(page, session, panel, dialog):
    open_panel(page, "Notes")
    panel.get_by_role("button", name="Add a note").click()
    dialog.get_by_label("Text").fill("Half a thought")
    old = page.locator("#transcript").element_handle()
    # How the server closes the socket of a page that has fallen far behind.
    page.evaluate("htmx.trigger('#live', 'htmx:wsClose', {event: {code: 4000}})")
    old.wait_for_element_state("hidden")
    expect(dialog.get_by_label("Text")).to_have_value("Half a thought")
    expect(dialog.get_by_label("Text")).to_be_focused()
    expect(panel).to_be_visible()


def test_a_note_that_changes_under_an_edit_loses_neither_side(
    server, page, session, panel, dialog, provider, axe
):
    def model_writes(content):
        provider.script(call("notes", action="write", name="dates", content=content), say("Done"))
        server.send(session, "Note it")
        expect(panel).to_contain_text(content)

    open_panel(page, "Notes")
    model_writes("Ship on Monday")
    panel.get_by_role("button", name="Edit the note").click()
    dialog.get_by_label("Text").fill("Ship on Friday")
    model_writes("Ship on Tuesday")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Ship on Tuesday")
    expect(dialog.get_by_label("Text")).to_have_value("Ship on Friday")
    axe(page)
    dialog.get_by_role("button", name="Save").click()
    expect(panel).to_contain_text("Ship on Friday")

    page.on("dialog", lambda question: question.accept())
    panel.get_by_role("button", name="Edit the note").click()
    dialog.get_by_role("button", name="Delete").click()
    expect(panel).to_contain_text("No notes yet")


def test_the_plan_and_pins_are_edited_by_keyboard(page, session, panel, dialog, axe):
    open_panel(page, "Notes")
    for button, field, text in [
        ("Edit the plan", "Goal", "Release it"),
        ("Add a pin", "Text", "Never touch production"),
    ]:
        panel.get_by_role("button", name=button).press("Enter")
        expect(dialog.get_by_label(field)).to_be_focused()
        page.keyboard.type(text)
        dialog.get_by_role("button", name="Save").press("Enter")
        expect(panel).to_contain_text(text)
        expect(panel.get_by_role("button", name=button)).to_be_focused()
    axe(page)
    panel.get_by_role("button", name="Remove the pin").press("Enter")
    expect(panel).not_to_contain_text("Never touch production")


def test_a_rollover_is_previewed_confirmed_and_seen_by_the_model(
    server, page, session, panel, dialog, axe
):
    open_panel(page, "Context")
    panel.get_by_role("button", name="Preview the next window").click()
    dialog.get_by_label("Handoff").fill("Next, the tests")
    expect(dialog.locator("pre").first).to_contain_text("Next, the tests")
    assert not server.events(session, "checkpoint")
    axe(page)
    dialog.get_by_role("button", name="Roll over now").click()
    expect(page.get_by_test_id("checkpoint")).to_have_attribute("data-reason", "manual")

    server.send(session, "The second question")
    expect(page.get_by_test_id("message")).to_have_count(4)
    page.get_by_test_id("message").last.hover()
    page.get_by_role("button", name="What the model saw").last.click()
    expect(dialog).to_contain_text("it matches the hash")
    dialog.get_by_text("Checkpoint", exact=True).click()
    expect(dialog.locator("details[open] pre")).to_contain_text("Next, the tests")
    axe(page)


def test_a_sessions_settings_reach_the_provider(server, page, session, panel, provider, axe):
    open_panel(page, "Settings")
    panel.get_by_label("Your instructions").fill("Answer in verse")
    panel.get_by_label("Temperature").fill("7")
    panel.get_by_role("button", name="Save").click()
    expect(panel.get_by_label("Temperature")).to_have_accessible_description(re.compile("to 2"))
    axe(page)
    panel.get_by_label("Temperature").fill("0.5")
    panel.get_by_role("button", name="Save").click()
    expect(panel.get_by_role("status")).to_have_text("Saved")
    server.send(session, "Again")
    assert "Answer in verse" in provider.requests[-1].system
    assert provider.requests[-1].body["temperature"] == 0.5

    panel.get_by_role("button", name="Files").click()
    expect(panel).to_contain_text("No files yet")
    axe(page)


def test_the_picker_and_the_settings_do_not_undo_each_other(page, panel):
    meter = page.get_by_test_id("context-meter")
    page.get_by_role("button", name="More settings").click()
    panel.get_by_label("Window, in tokens").fill("5000")
    panel.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Window", exact=True)).to_have_value("5000")

    page.get_by_label("Window", exact=True).select_option("4096")
    expect(meter).to_have_attribute("aria-valuemax", "4096")
    panel.get_by_label("Your instructions").fill("Be brief")
    panel.get_by_role("button", name="Save").click()
    expect(panel.get_by_label("Window, in tokens")).to_have_value("4096")


def test_unsaved_text_is_discarded_only_after_a_question(page, session, panel, dialog):
    agrees, asked = False, []

    def answer(question):
        asked.append(question.message)
        question.accept() if agrees else question.dismiss()

    page.on("dialog", answer)
    open_panel(page, "Settings")
    panel.locator("textarea").fill("Answer in French")
    panel.get_by_role("button", name="Files", exact=True).click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="New window…").click()
    dialog.locator("textarea").fill("Go on with chapter two")
    page.keyboard.press("Escape")
    expect(dialog.locator("textarea")).to_have_value("Go on with chapter two")
    expect(panel.locator("textarea")).to_have_value("Answer in French")

    agrees = True
    dialog.get_by_role("button", name="Cancel").click()
    expect(dialog).to_be_hidden()
    assert asked == ["Discard what you typed here?"] * 4
