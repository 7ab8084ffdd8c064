"""Finding one's way: the session list, search, long transcripts, and every kind of screen."""

import pytest
from playwright.sync_api import expect

from tests.browser.driving import ask, button, composer, imported, messages, open_session, post
from tests.provider import call, calls, overflow, say, stall

TEXTS = [f"Message {n}." for n in range(300)]


def scroll_until(page, top, text):
    while not messages(page).filter(has_text=text).count():
        shown = messages(page).count()
        page.locator("#transcript").evaluate("(box, top) => box.scrollTop = top", top)
        expect(messages(page)).not_to_have_count(shown)


def test_click_switches_sessions_without_loading_the_page_and_back_returns(page, server):
    other = imported(server, ["Another session", "Its reply"])
    first = open_session(page, server, "This session")
    composer(page).fill("Only for this one")
    page.evaluate("window.stayed = true")
    page.locator(f"#sessions [href*='{other}']").click()
    expect(messages(page)).to_have_text(["Another session", "Its reply"])
    expect(composer(page)).to_be_empty()
    server.send(first, "Elsewhere")
    ask(page, "Still live")
    expect(messages(page)).to_have_count(4)
    assert page.evaluate("window.stayed")

    page.go_back()
    expect(messages(page, "user")).to_have_text(["This session", "Elsewhere"])
    expect(composer(page)).to_have_value("Only for this one")


def test_older_messages_load_on_scroll_without_moving_the_page(page, server):
    page.goto(f"/sessions/{imported(server, TEXTS[:120])}/")
    expect(messages(page).last).to_be_in_viewport()
    expect(messages(page).nth(40)).to_be_attached()
    expect(messages(page).last).to_be_in_viewport()
    oldest = page.get_by_text(messages(page).first.inner_text(), exact=True)
    with page.expect_response("**/older/"):
        page.locator("#transcript").evaluate("box => box.scrollTop = 0")
    expect(messages(page).nth(80)).to_be_attached()
    expect(oldest).to_be_in_viewport()

    scroll_until(page, 0, TEXTS[0])
    expect(messages(page)).to_have_text(TEXTS[:120])


def test_search_jumps_to_an_old_hit_and_scrolling_on_reaches_the_live_end(page, server):
    texts = [*TEXTS[:40], "The <b>quokka</b> lives here.", *TEXTS[41:140]]
    page.goto(f"/sessions/{imported(server, texts)}/")
    button(page, "Search this session").click()
    expect(page.locator("#dialog input")).to_be_focused()
    page.keyboard.type("quokka")
    page.locator("#dialog").get_by_role("link", name="<b>quokka</b>").click()
    expect(page.locator(".found")).to_contain_text("quokka")
    expect(page.locator(".found")).to_be_in_viewport()
    expect(page.locator("#dialog")).to_be_hidden()

    scroll_until(page, 10**6, texts[-1])
    post(page, "Back at the end")
    expect(messages(page).last).to_have_text("OK")
    shown = messages(page).all_inner_texts()
    assert shown[:-2] == texts[2 - len(shown) :]

    page.get_by_label("Search all sessions").fill("quokkas")
    page.keyboard.press("Enter")
    page.locator(".hits mark").click()
    expect(page.locator(".found")).to_be_in_viewport()
    composer(page).fill("Sent from the past")
    composer(page).press("Enter")
    expect(page.get_by_text("Sent from the past")).to_be_in_viewport()


@pytest.mark.parametrize("role", ["user", "assistant"])
def test_search_lands_on_the_word_inside_a_long_message(page, server, role):
    filler = "A **plain** line about a numbat.\n\n" * 1000
    texts = ["Hello", "Hello"]
    texts[role == "assistant"] = f"{filler * 2}The numbat met a wombat.\n\n{filler}"
    page.goto(f"/sessions/{imported(server, texts)}/")
    button(page, "Search this session").click()
    page.locator("#dialog input").fill('"numbat met"')
    page.locator("#dialog .hits a").first.click()
    mark = messages(page, role).locator("mark")
    expect(mark).to_be_in_viewport()
    assert "a wombat" in mark.evaluate("mark => mark.nextSibling.data.slice(0, 20)")


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1440, "light")])
def test_screens_fit_and_are_accessible(new_page, server, provider, axe, width, scheme):
    page = new_page(server, viewport={"width": width, "height": 800}, color_scheme=scheme)
    axe(page)
    provider.script(
        calls(call("new_context"), reasoning="Thinking"),
        say(f"A [link](https://example.com)\n\n```python\nx = '{'wide' * 60}'  # why\n```"),
    )
    open_session(page, server, "Unbroken" * 40)
    for summary in page.locator("summary").all():
        summary.click()
    expect(page.locator(".carried pre").first).to_be_visible()
    button(page, "Standard + rollover").click()
    axe(page)
    assert page.locator("#transcript").evaluate("box => box.scrollWidth <= box.clientWidth")
    expect(composer(page)).to_be_in_viewport(ratio=1)

    page.goto("/search/?q=link")
    axe(page)
    if width < 800:
        button(page, "Sessions and settings").click()
    page.locator("#sessions a").first.click()
    expect(messages(page).last).to_contain_text("A link")
    assert page.locator("#sidebar").is_visible() is (width > 800)


def test_panel_and_dialog_open_and_close_by_keyboard(page, server):
    open_session(page, server, "Hello")
    for name, opened in [("What fills the window", "#panel"), ("What the model saw", "#dialog")]:
        button(page, name).press("Enter")
        expect(page.locator(opened)).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.locator(opened)).to_be_hidden()
        expect(button(page, name)).to_be_focused()


def test_language_can_be_switched_and_the_page_stays_live(page, server):
    open_session(page, server, "Hello")
    button(page, "简体中文").click()
    expect(page.locator("html")).to_have_attribute("lang", "zh-hans")
    ask(page, "你好")
    button(page, "English").click()
    expect(page.locator("html")).to_have_attribute("lang", "en")


def test_first_visit_loads_under_150_kb(page):
    sizes = page.evaluate("performance.getEntries().map(entry => entry.transferSize ?? 0)")
    assert 20_000 < sum(sizes) < 150_000


def test_switch_to_chinese_covers_the_page_and_what_arrives_live(page, provider):
    button(page, "简体中文").click()
    expect(page.locator("html")).to_have_attribute("lang", "zh-hans")
    page.get_by_role("radio", name="标准 + 换窗").check()
    provider.script(stall("Half a reply"))
    post(page, "你好")
    expect(page.locator("#draft")).to_contain_text("Half")
    button(page, "停止").click()
    expect(page.get_by_text("已停止。")).to_be_visible()

    provider.always(overflow())
    button(page, "继续").click()
    expect(page.locator(".callout.error")).to_contain_text("请为会话设置更小的窗口。")

    button(page, "English").click()
    expect(page.locator(".callout.error")).to_contain_text("Give the session a smaller window.")
    expect(messages(page, "user")).to_have_text(["你好"])
