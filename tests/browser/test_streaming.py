"""A reply in progress shows every word once and in order, whatever happens to the page."""

from threading import Event

from playwright.sync_api import expect

from tests.browser.driving import button, messages, numbered, open_session, post, until_idle
from tests.chat import eventually
from tests.provider import say

SELECT = """(reply, word) => {
  const texts = document.createTreeWalker(reply, NodeFilter.SHOW_TEXT);
  while (!texts.nextNode().data.includes(word));
  const start = texts.currentNode.data.indexOf(word);
  getSelection().setBaseAndExtent(texts.currentNode, start, texts.currentNode, start + word.length);
}"""


def test_reload_second_tab_and_dropped_socket_show_each_word_once(page, server, provider):
    hold, links = Event(), []
    provider.script(say(numbered(200), hold=hold))
    page.route_web_socket("**/socket/*", lambda ws: links.append((ws, ws.connect_to_server())))
    session_id = open_session(page, server)
    post(page, "Count")
    half = ["Count", numbered(100)]
    expect(messages(page)).to_have_text(half)

    page.reload()
    expect(messages(page)).to_have_text(half)
    second = page.context.new_page()
    second.goto(page.url)
    expect(messages(second)).to_have_text(half)

    connections = len(links)
    links[-1][0].close(code=1012)
    eventually(lambda: page.wait_for_timeout(20) or len(links) > connections)
    expect(page.locator("#reconnecting")).to_be_hidden()
    expect(messages(page)).to_have_text(half)

    links[-1][0].close(code=1001)  # as a proxy does when it is reloaded
    hold.set()
    server.send(session_id, "Missed")
    for tab in (page, second):
        expect(messages(tab)).to_have_text(["Count", numbered(200), "Missed", "OK"])


def test_killed_server_keeps_the_partial_reply_and_goes_on(
    new_server, new_page, provider, tolerate
):
    tolerate("WebSocket connection", "[object Event]")
    provider.script(say(numbered(200), hold=Event()), say("The rest"))
    server = new_server()
    page = new_page(server)
    post(page, "Count")
    expect(messages(page, "assistant")).to_have_text(numbered(100))
    page.wait_for_timeout(1500)  # a draft is saved once a second

    server.kill()
    expect(page.locator("#reconnecting")).to_be_visible()
    server.start()
    button(page, "Continue").click()
    expect(messages(page)).to_have_text(["Count", numbered(100), "The rest"])
    expect(page.locator("#reconnecting")).to_be_hidden()


def test_streaming_follows_the_end_but_leaves_scrolling_and_selection_alone(page, server, provider):
    hold = Event()
    provider.script(
        say("\n\n".join(f"Line {n} **bold{n}**" for n in range(80)), hold=hold, rate=400)
    )
    open_session(page, server)
    post(page, "Write")
    reply, transcript = messages(page, "assistant"), page.locator("#transcript")
    expect(page.get_by_text("bold38")).to_be_in_viewport()

    transcript.hover()
    page.mouse.wheel(0, -300)
    expect(button(page, "Go to the latest message")).to_be_visible()
    page.wait_for_timeout(300)  # the wheel's own animation
    reply.evaluate(SELECT, "bold20")
    top = page.get_by_text("bold20").bounding_box()["y"]
    hold.set()
    until_idle(page)

    expect(reply).to_contain_text("bold79")
    assert page.evaluate("getSelection().toString()") == "bold20"
    assert page.get_by_text("bold20").bounding_box()["y"] == top
    button(page, "Go to the latest message").click()
    expect(page.get_by_text("bold79")).to_be_in_viewport()


def test_markup_from_a_user_or_a_model_stays_text_and_loads_nothing(page, server, provider):
    markup = "<img src=x onerror=alert(1)> </div><script>alert(2)</script>"
    links = f"[run](javascript:alert(3)) ![seen]({server.url}/picture.png)"
    hold, requested = Event(), []
    provider.script(say(f"{markup} {links} {numbered(30)}", hold=hold))
    page.on("request", lambda request: requested.append(request.url))
    post(page, markup)
    for _ in ("streaming", "stored"):
        expect(messages(page)).to_contain_text([markup, markup])
        expect(page.locator("#main :is(img, script, [href^=javascript])")).to_have_count(0)
        hold.set()
        until_idle(page)
    assert not [url for url in requested if "picture" in url]
