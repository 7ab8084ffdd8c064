"""Forms for a provider's address and key, and for choosing among its models."""

from itertools import count
from typing import Any, NamedTuple

from django import forms
from django.utils.translation import gettext_lazy as _

from sessions_app.llm import errors, windows
from sessions_app.llm.endpoint import KINDS, Endpoint
from sessions_app.models import Provider
from sessions_app.web.form_base import Form, WindowField

from .offers import FOUND_OUT


class Service(NamedTuple):
    label: str
    kind: str
    usual_address: str


HOSTED = ("anthropic", "openai", "google", "openrouter", "deepseek")
SERVERS = {
    "ollama": Service("Ollama", "ollama", "http://127.0.0.1:11434"),
    "llama-cpp": Service("llama.cpp", "openai-chat", "http://127.0.0.1:8080"),
    "vllm": Service("vLLM", "openai-chat", "http://127.0.0.1:8000"),
    "lm-studio": Service("LM Studio", "openai-chat", "http://127.0.0.1:1234"),
}


def endpoint_of(provider: Provider) -> Endpoint:
    return Endpoint(provider.kind, provider.name, "", provider.base_url, provider.api_key)


def _key_field(**options: Any) -> forms.CharField:
    # A key never travels to the browser. After an error, htmx keeps the field that holds it.
    widget = forms.PasswordInput({"autocomplete": "off", "hx-preserve": "true"})
    return forms.CharField(label=_("API key"), max_length=1000, widget=widget, **options)


def _address_field(**options: Any) -> forms.CharField:
    widget = forms.TextInput({"inputmode": "url", "autocapitalize": "off", "spellcheck": "false"})
    return forms.CharField(label=_("Address"), max_length=500, widget=widget, **options)


class ProviderForm(Form):
    """Valid once the provider has listed its models, unless the user has waived that."""

    provider: Provider
    models: list[str]
    test_failed = False

    def described(self) -> Provider:
        raise NotImplementedError

    def clean(self) -> None:
        self.models = []
        if self.errors:
            return
        self.provider = self.described()
        endpoint = endpoint_of(self.provider)
        try:
            errors.check_usable(endpoint)
            if "untested" not in self.data:
                self.test_failed = True
                self.models = windows.list_models(endpoint)
                self.test_failed = False
        except errors.ProviderError as error:
            about_key = "API key" in str(error) or not self.provider.base_url
            self.add_error("api_key" if about_key else "base_url", str(error))


class NewProviderForm(ProviderForm):
    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name == "local" or Provider.objects.filter(name=name).exists():
            raise forms.ValidationError(_("That name is taken. Choose another."))
        return name

    def named(self, kind: str, base_url: str) -> Provider:
        """Connecting twice in the same way gives the provider that is there already."""
        service, name = self.cleaned_data["service"], self.cleaned_data["name"]
        values = {"kind": kind, "base_url": base_url, "api_key": self.cleaned_data["api_key"]}
        if not name and (same := Provider.objects.filter(**values).first()):
            return same
        taken = set(Provider.objects.values_list("name", flat=True))
        names = (service if n == 1 else f"{service}-{n}" for n in count(1))
        return Provider(name=name or next(n for n in names if n not in taken), **values)


def _name_field() -> forms.SlugField:
    help_text = _("What comes before the colon in its models' names.")
    return forms.SlugField(label=_("Name"), max_length=40, required=False, help_text=help_text)


class KeyForm(NewProviderForm):
    service = forms.ChoiceField(
        label=_("Provider"), choices=[(kind, KINDS[kind].label) for kind in HOSTED]
    )
    api_key = _key_field(help_text=_("It stays on this server, and is never shown again."))
    base_url = _address_field(required=False, help_text=_("Only for a proxy or a gateway."))
    name = _name_field()

    def described(self) -> Provider:
        return self.named(self.cleaned_data["service"], self.cleaned_data["base_url"])


class AddressForm(NewProviderForm):
    service = forms.ChoiceField(
        label=_("Server"),
        choices=[
            *((name, service.label) for name, service in SERVERS.items()),
            ("server", _("Another OpenAI-compatible server")),
        ],
    )
    base_url = _address_field(
        required=False, help_text=_("Leave it empty for the usual port on this machine.")
    )
    api_key = _key_field(required=False, help_text=_("Only if the server asks for one."))
    name = _name_field()

    def clean_base_url(self) -> str:
        known = SERVERS.get(self.cleaned_data.get("service", ""))
        if address := self.cleaned_data["base_url"] or (known and known.usual_address):
            return address if "://" in address else f"http://{address}"
        raise forms.ValidationError(_("Enter the server's address."))

    def described(self) -> Provider:
        known = SERVERS.get(self.cleaned_data["service"])
        return self.named(known.kind if known else "openai-chat", self.cleaned_data["base_url"])


class EditProviderForm(ProviderForm):
    base_url = _address_field(required=False)
    api_key = _key_field(required=False, help_text=_("Leave it empty to keep the saved key."))
    forget_key = forms.BooleanField(label=_("Remove the saved key"), required=False)

    def __init__(self, data: Any, saved: Provider) -> None:
        super().__init__(data, initial={"base_url": saved.base_url})
        self.saved = saved
        if not saved.api_key:
            del self.fields["forget_key"]
            self.fields["api_key"].help_text = ""

    def described(self) -> Provider:
        saved, typed = self.saved, self.cleaned_data
        key = typed["api_key"] or ("" if typed.get("forget_key") else saved.api_key)
        if key and not typed["api_key"] and typed["base_url"] != saved.base_url:
            problem = _("A saved key is never sent to a new address. Type it again, or remove it.")
            raise forms.ValidationError({"api_key": problem})
        return Provider(saved.pk, saved.name, saved.kind, typed["base_url"], key)


class ChooseModelForm(Form):
    starts_in = "model"
    model = forms.CharField(label=_("Model"), max_length=250)
    context_window = WindowField(help_text=FOUND_OUT)

    def __init__(self, data: Any, provider: Provider, listed: list[str]) -> None:
        super().__init__(data, auto_id=f"provider-{provider.pk}-%s")
        if listed:
            field = self.fields["model"]
            field.widget = forms.Select(field.widget.attrs, [(name, name) for name in listed])
