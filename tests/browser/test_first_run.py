import pytest
from playwright.sync_api import expect

from sessions_app.llm.local.catalogue import MODELS
from tests.llm.local import mock_hub
from tests.provider import say
from tests.server import free_port


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setattr(mock_hub, "REPOSITORY", MODELS[1].name)
    running = mock_hub.MockHub()
    yield running
    running.close()


@pytest.fixture
def fresh(new_server, hub, tmp_path):
    return new_server(
        ROLLOVER_MODEL=None,
        ROLLOVER_CONTEXT_WINDOW=None,
        HF_ENDPOINT=hub.url,
        HF_HOME=tmp_path,
        HF_HUB_CACHE=None,
        HF_HUB_OFFLINE=None,
        HF_TOKEN=None,
    )


def test_a_newcomer_gets_past_mistakes_to_a_first_reply(fresh, new_page, provider, hub, axe):
    page = new_page(fresh)
    expect(page.get_by_role("button", name="Download 6.2 GB")).to_be_visible()
    axe(page)

    own = page.locator("section.card", has_text="A server of your own")
    nowhere = f"127.0.0.1:{free_port()}"
    own.get_by_label("Address").fill(nowhere)
    own.get_by_role("button", name="Connect").click()
    expect(own).to_contain_text("Could not reach")
    expect(own.get_by_label("Address")).to_have_value(nowhere)
    expect(own.get_by_label("Address")).to_be_focused()

    hosted = page.locator("section.card", has_text="with an API key")
    hosted.get_by_text("More options").click()
    hosted.get_by_label("Address").fill(provider.url)
    hosted.get_by_label("API key").fill("mistyped")
    hosted.get_by_role("button", name="Connect").click()
    expect(hosted.get_by_role("alert")).to_contain_text("refused the API key")
    expect(hosted.get_by_label("API key")).to_have_value("mistyped")
    axe(page)

    provider.models = ["first", "second"]
    hosted.get_by_label("API key").fill(provider.key)
    hosted.get_by_label("API key").press("Enter")
    hosted.get_by_label("Model").select_option("second")
    with page.expect_navigation():
        hosted.get_by_role("button", name="Use this model").click()
    provider.script(say("Welcome aboard"))
    page.get_by_test_id("composer").fill("Hello")
    page.get_by_test_id("composer").press("Enter")
    expect(page.get_by_test_id("message").last).to_contain_text("Welcome aboard")
    assert provider.requests[0].model == "second"
    assert not hub.downloads


def test_an_interrupted_download_can_be_started_again(fresh, new_page, hub, axe):
    hub.flowing.clear()
    page = new_page(fresh)
    page.get_by_role("button", name="Download 271 MB").click()
    expect(page.get_by_role("progressbar", name="SmolLM2 135M")).to_be_visible()
    assert hub.stalled.wait(60)
    page.goto("about:blank")
    fresh.kill()
    fresh.start()
    hub.flowing.set()

    page.goto("/")
    expect(page.get_by_text("The installation was interrupted")).to_be_visible()
    axe(page)
    page.get_by_role("button", name="Start again").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Use SmolLM2 135M").click()
    expect(page.get_by_label("Model", exact=True)).to_have_value(f"local:{MODELS[1].name}")
