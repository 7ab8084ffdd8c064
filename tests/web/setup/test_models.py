import pytest
from django.urls import reverse

from sessions_app.agent import routing
from sessions_app.llm.local import install
from sessions_app.models import ModelChoice, Provider
from tests.server import free_port


def connect(client, provider, **fields):
    typed = {"service": "anthropic", "base_url": provider.url, "api_key": provider.key}
    return client.post(reverse("connect-key"), typed | fields)


def test_opening_the_settings_contacts_and_downloads_nothing(client, provider, monkeypatch):
    connect(client, provider)
    ModelChoice.objects.create(name="anthropic:scripted")
    monkeypatch.setattr("httpx2.get", pytest.fail)
    monkeypatch.setattr(install, "start", pytest.fail)
    page = client.get(reverse("settings")).text
    assert "Download 6.2 GB" in page
    assert "Download 271 MB" in page


def test_a_key_leads_to_the_providers_models_and_is_never_shown(client, provider):
    provider.models = ["large", "small"]
    listing = connect(client, provider).text
    assert '<option value="small">' in listing
    saved = Provider.objects.get()
    client.post(reverse("provider-models", args=[saved.pk]), {"model": "small"})
    assert routing.default_model() == "anthropic:small"
    assert routing.endpoint_of("anthropic:small").api_key == provider.key
    pages = [reverse("settings"), reverse("provider-edit", args=[saved.pk])]
    assert provider.key not in listing + "".join(client.get(page).text for page in pages)


def test_a_wrong_key_is_named_beside_its_field_and_not_saved(client, provider):
    response = connect(client, provider, api_key="a-wrong-key")
    assert "refused the API key" in response.context["form"].errors["api_key"][0]
    assert "a-wrong-key" not in response.text
    assert not Provider.objects.exists()


@pytest.mark.parametrize(
    ("address", "says"), [("127.0.0.1:{port}", "Could not reach"), ("ftp://x", "not a web address")]
)
def test_a_bad_address_is_named_beside_its_field_and_kept(client, address, says):
    address = address.format(port=free_port())
    response = client.post(reverse("connect-server"), {"service": "vllm", "base_url": address})
    assert says in response.context["form"].errors["base_url"][0]
    assert f'value="{address}"' in response.text


def test_a_server_that_lists_nothing_can_be_saved_without_the_test(client, provider):
    typed = {"service": "server", "base_url": f"{provider.url}/no/listing"}
    assert "Save without the test" in client.post(reverse("connect-server"), typed).text
    assert "Type the name" in client.post(reverse("connect-server"), typed | {"untested": 1}).text
    assert Provider.objects.get().kind == "openai-chat"


def test_connecting_again_neither_repeats_nor_replaces_a_provider(client, provider):
    first = provider.key
    connect(client, provider)
    connect(client, provider)
    provider.key = "another-key"
    connect(client, provider)
    saved = dict(Provider.objects.values_list("name", "api_key"))
    assert saved == {"anthropic": first, "anthropic-2": "another-key"}


def test_a_saved_key_goes_to_a_new_address_only_when_typed_again(client, provider, monkeypatch):
    connect(client, provider)
    edit, moved = reverse("provider-edit", args=[Provider.objects.get().pk]), f"{provider.url}/v1"
    with monkeypatch.context() as patch:
        patch.setattr("httpx2.get", pytest.fail)
        for more in ({}, {"untested": 1}):
            assert "never sent to a new" in client.post(edit, {"base_url": moved} | more).text
    client.post(edit, {"base_url": provider.url})
    assert Provider.objects.values_list("base_url", "api_key").get() == (provider.url, provider.key)
    client.post(edit, {"base_url": moved, "api_key": provider.key})
    assert Provider.objects.get().base_url == moved


def test_removing_a_provider_removes_only_its_models(client, provider):
    connect(client, provider)
    for name in ("anthropic:a", "anthropic-2:a"):
        ModelChoice.objects.create(name=name)
    client.post(reverse("provider-delete", args=[Provider.objects.get().pk]))
    assert routing.offered_models() == ["anthropic-2:a"]


def test_the_default_changes_only_when_asked_and_a_window_can_be_set(client):
    for name in ("ollama:z", "ollama:a"):
        client.post(reverse("model-add"), {"name": name})
    assert routing.default_model() == "ollama:z"
    later = ModelChoice.objects.get(name="ollama:a").pk
    client.post(reverse("model-default", args=[later]))
    assert routing.default_model() == "ollama:a"
    assert "4096" in client.post(reverse("model-window", args=[later]), {"context_window": 9}).text
    client.post(reverse("model-window", args=[later]), {"context_window": "32,768"})
    assert routing.window_of("ollama:a") == 32768
    assert "There is no provider" in client.post(reverse("model-add"), {"name": "what:a"}).text


def test_the_connection_test_names_the_window_or_the_fault(client, provider):
    provider.models, provider.advertised_window = ["tested"], 20_000

    def verdict(model):
        return client.post(reverse("model-test"), {"model": model}).text

    assert "20,000 tokens" in verdict("openai-chat:tested")
    assert "does not list" in verdict("openai-chat:other")
    provider.key = "changed"
    assert "refused the API key" in verdict("openai-chat:tested")


def test_a_member_is_told_to_ask_and_can_set_nothing_up(client, member, provider):
    connect(client, provider)
    assert provider.url not in member.get(reverse("settings")).text
    assert "Ask the owner" in member.get("/").text
    assert connect(member, provider).status_code == 403
    assert member.post(reverse("built-in", args=[1])).status_code == 403
