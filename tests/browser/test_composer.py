"""Nothing that is typed is lost, or sent before it is meant to be."""

from playwright.sync_api import expect

from tests.browser.driving import ask, button, composer, messages, open_session, post

BRING_FILE = """(field, [type, name, text]) => {
  const data = new DataTransfer();
  data.items.add(new File([text], name));
  const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  field.dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, options));
}"""


def test_draft_survives_a_reload_until_it_is_sent(page):
    expect(composer(page)).to_be_focused()
    page.keyboard.type("One")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("Two")
    page.reload()
    expect(composer(page)).to_have_value("One\nTwo")

    page.keyboard.press("Enter")
    expect(messages(page)).to_have_text(["One Two", "OK"])
    expect(composer(page)).to_be_focused()
    page.reload()
    expect(composer(page)).to_be_empty()
    page.get_by_role("link", name="New session").first.click()
    expect(page.locator("#choices")).to_be_visible()
    expect(composer(page)).to_be_empty()


def test_draft_goes_along_when_settings_are_chosen_before_the_first_message(page, provider):
    composer(page).fill("Typed early")
    composer(page).evaluate(BRING_FILE, ["drop", "early.txt", "Attached early"])
    button(page, "More settings").click()
    page.get_by_label("Your instructions").fill("Answer in haiku.")
    with page.expect_response("**/panel/settings/"):
        button(page.locator("#panel"), "Save").click()
    composer(page).press("Enter")
    expect(messages(page)).to_have_text(["Typed early", "OK"])
    assert "Answer in haiku." in provider.requests[0].system
    assert "Attached early" in provider.requests[0].text


def test_enter_does_not_send_while_an_input_method_is_composing(page, server):
    open_session(page, server)
    expect(composer(page)).to_be_focused()
    devtools = page.context.new_cdp_session(page)
    devtools.send("Input.imeSetComposition", {"text": "ni", "selectionStart": 2, "selectionEnd": 2})
    enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
    devtools.send("Input.dispatchKeyEvent", enter)
    devtools.send("Input.insertText", {"text": "你好"})
    page.keyboard.press("Enter")
    expect(messages(page)).to_have_text(["你好", "OK"])


def test_refused_or_offline_message_is_kept_and_the_page_says_why(page, server, tolerate):
    tolerate("409", "DISCONNECTED", "htmx:sendError", "htmx:afterRequest")
    open_session(page, server)
    error = page.locator("#composer-error")
    post(page, "  ")
    expect(error).to_contain_text("empty")
    post(page, "/compact")
    expect(error).to_contain_text("Nothing has happened")
    expect(composer(page)).to_have_value("/compact")

    page.context.set_offline(True)
    post(page, "Do not lose this")
    expect(error).to_contain_text("offline")
    expect(composer(page)).to_have_value("Do not lose this")
    page.context.set_offline(False)
    composer(page).press("Enter")
    expect(messages(page)).to_have_text(["Do not lose this", "OK"])
    expect(error).to_be_empty()


def test_files_are_attached_by_button_drop_and_paste(page, provider, tolerate):
    tolerate("400")
    with page.expect_file_chooser() as chooser:
        button(page, "Attach files").click()
    chooser.value.set_files({"name": "empty.txt", "mimeType": "text/plain", "buffer": b""})
    composer(page).evaluate(BRING_FILE, ["drop", "dropped.txt", "Dropped words"])
    composer(page).evaluate(BRING_FILE, ["paste", "粘贴.txt", "Pasted words"])
    post(page, "Read these")
    expect(page.locator("#composer-error")).to_contain_text("empty.txt")
    expect(page.locator("#attached li")).to_have_text(["empty.txt", "dropped.txt", "粘贴.txt"])

    button(page, "Remove the attachment").first.click()
    ask(page, "Read these")
    expect(page.locator(".files a")).to_have_text(["dropped.txt", "粘贴.txt"])
    assert "Dropped words" in provider.requests[-1].text
    assert "Pasted words" in provider.requests[-1].text
