import json

import pytest
from playwright.sync_api import expect


@pytest.fixture
def page(new_server, new_page):
    """On a server of its own, since these tests change what every session is offered."""
    return new_page(new_server())


def test_the_owner_sets_up_a_server_and_a_preset(page, provider, axe):
    page.get_by_role("link", name="Settings").click()
    provider.models, provider.advertised_window = ["mine"], 30_000
    own = page.locator("section.card", has_text="A server of your own")
    own.get_by_label("Server", exact=True).select_option("vLLM")
    own.get_by_label("Address").fill(provider.url)
    own.get_by_text("More options").click()
    own.get_by_label("API key").fill(provider.key)
    own.get_by_role("button", name="Connect").click()
    own.get_by_role("button", name="Use this model").click()
    page.get_by_role("group", name="vllm:mine").get_by_role("button", name="Test").click()
    expect(page.get_by_text("Its window is 30,000 tokens")).to_be_visible()
    axe(page)
    page.get_by_role("button", name="Edit").click()
    expect(page.get_by_role("dialog").get_by_label("API key")).to_have_value("")
    assert provider.key not in page.content()
    axe(page)

    page.goto("/")
    page.get_by_role("link", name="Copy or edit presets").click()
    axe(page)
    page.get_by_role("group", name="Standard + rollover").get_by_role("link").click()
    page.get_by_label("Name", exact=True).fill("Early")
    page.get_by_label("For a window of").fill("10,000")
    page.get_by_label("Checkpoint share").fill("0.5")
    expect(page.locator("#thresholds")).to_contain_text("Rollover5,000")
    axe(page)
    page.get_by_role("button", name="Save the preset").click()
    expect(page.get_by_role("radio", name="Early")).to_be_checked()


def test_the_example_rolls_over_at_the_first_message(server, new_page):
    page = new_page(server)
    page.get_by_role("button", name="Open an example session").click()
    expect(page.get_by_text("Example", exact=True).first).to_be_visible()
    page.get_by_test_id("composer").fill("Which drive is the library?")
    page.get_by_test_id("composer").press("Enter")
    expect(page.get_by_test_id("context-meter")).to_have_attribute("data-window", "2")


def test_an_import_reports_what_came_in(server, new_page, axe):
    def upload(content):
        file = {"name": "chat.json", "mimeType": "application/json", "buffer": content.encode()}
        page.get_by_label("File", exact=True).set_input_files(file)
        page.get_by_role("button", name="Import").click()

    page = new_page(server)
    page.get_by_role("link", name="Import").click()
    upload('{"no": "messages"}')
    expect(page.get_by_text("in no format that Rollover knows")).to_be_visible()
    page.set_viewport_size({"width": 320, "height": 800})
    assert page.locator("form.card").evaluate("form => form.scrollWidth <= form.clientWidth")
    upload(json.dumps({"messages": [{"role": "user", "content": "Brought along"}]}))
    expect(page.get_by_role("heading", name="1 session came in")).to_be_visible()
    axe(page)
    page.get_by_role("main").get_by_role("link", name="Brought along").click()
    expect(page.get_by_test_id("message")).to_contain_text("Brought along")
