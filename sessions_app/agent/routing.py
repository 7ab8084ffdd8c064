"""From a model's name to where it is served, and the size of its window."""

from django.conf import settings
from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from sessions_app.context.errors import Refused
from sessions_app.llm import windows
from sessions_app.llm.endpoint import Endpoint, from_environment
from sessions_app.models import ModelChoice, Provider, Session


def default_model() -> str:
    """The model of a new session, or "" if none has been set up."""
    model: str = settings.DEFAULT_MODEL
    return model or ModelChoice.objects.values_list("name", flat=True).first() or ""


def offered_models() -> list[str]:
    names = [settings.DEFAULT_MODEL, *ModelChoice.objects.values_list("name", flat=True)]
    return list(dict.fromkeys(filter(None, names)))


def check_allowed(user: User, model: str) -> None:
    """Only the owner names models freely: a name can be a path, a download or a large bill."""
    if model and not user.is_superuser and model not in (offered := offered_models()):
        raise Refused(
            _("The owner has not offered the model “%(model)s”. Choose from: %(offered)s.")
            % {"model": model, "offered": ", ".join(offered)}
        )
    endpoint_of(model)


def endpoint_of(model: str) -> Endpoint:
    if not model:
        raise Refused(_("No model is set up yet. Choose one in Settings, or set ROLLOVER_MODEL."))
    prefix, _colon, name = model.partition(":")
    if not name or not model.isprintable():
        raise Refused(
            _("Write the model “%(model)s” as provider:name, such as ollama:qwen3.")
            % {"model": model}
        )
    if saved := Provider.objects.filter(name=prefix).first():
        return Endpoint(saved.kind, prefix, name, saved.base_url, saved.api_key)
    return from_environment(prefix, name)


def window_of(model: str) -> int | None:
    """The user's setting, else the server's word, else the catalogue's. May ask the server."""
    if not model:
        return None
    if model == settings.DEFAULT_MODEL and settings.DEFAULT_MODEL_WINDOW:
        return int(settings.DEFAULT_MODEL_WINDOW)
    chosen = ModelChoice.objects.filter(name=model).values_list("context_window", flat=True).first()
    try:
        return chosen or windows.discover(endpoint_of(model))
    except Refused:  # its provider has been removed; sending a message will say so
        return None


def look_up(session: Session) -> None:
    """Find the window before locking the session, so that no lock waits on the network."""
    window_of(session.model or default_model())
