"""Why a call failed: what the loop should do about it, and what to tell the user."""

import re
from typing import Literal
from urllib.parse import urlsplit

import msgspec

from sessions_app.context.codec import scrub

from .endpoint import KINDS, Endpoint

ErrorKind = Literal["overflow", "transient", "unreachable", "no_tools", "fatal"]

MAX_QUOTE_CHARS = 400
MAX_READ_CHARS = 20_000
WINDOW_SIZES = range(256, 100_000_001)  # Any other number is a placeholder, or no window at all.


class ProviderError(Exception):
    """Its text is shown as it is, so it names the cause and the next step."""

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        *,
        retry_after: float | None = None,
        window: int | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.window = window
        self.refusal = ""  # the provider's own words, which may say how to mend the request


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any_of(
    r"context_length_exceeded|exceeds the context window",  # OpenAI
    r"maximum context length|reduce the length of the messages",  # also DeepSeek, Groq, Mistral
    r"prompt is too long|exceed context limit",  # Anthropic
    r"input token count.{0,40}exceeds the maximum",  # Google
    r"prompt_too_long",  # Mistral
    r"context length is only|maximum model length",  # vLLM
    r"exceed_context_size|exceeds the available context size",  # llama.cpp
    r"context length of only|greater than the context length",  # LM Studio
    r"n_keep.{0,20}>= n_ctx|context size has been exceeded",
    r"exceeded max context length|exceeds (?:the )?(?:model's )?context length",  # Ollama
    r"maximum prompt length is|exceeded model token limit",  # xAI, Moonshot
)
_WINDOW = _any_of(
    r"(?:context length|model length|prompt length|context size|token limit|context window)"
    r"(?: is| of|:)?(?: only)? \(?(\d[\d,]*)",
    r"(\d+) maximum context length",
    r"\d(?: tokens)? > (\d+)",
    r"tokens allowed \(?(\d+)",
    r"configured limit of (\d+)",
    r"n_ctx\W{1,4}(\d+)",
)
_RATE = _any_of(r"rate.?limit|tokens per min|\bTPM\b|RESOURCE_EXHAUSTED|too many requests")
_RATE_SIZES = re.compile(r"Limit:? (\d+),.{0,40}?Requested:? ~?(\d+)")
_RETRY_DELAY = re.compile(r"(?:try again|retry) in (\d+(?:\.\d+)?)(m?s)\b")
_NO_CREDIT = _any_of(r"insufficient.(?:quota|balance|credits)|credit balance is too low")
_BAD_KEY = _any_of(r"API.key.(?:not valid|invalid|expired)|(?:invalid|incorrect).api.key")
_NO_TOOLS = _any_of(
    r"not support (?:tools|tool (?:use|call)|function call)",  # Ollama
    r"(?:tools|tool (?:use|calling)|function calling)\W{0,2} (?:is|are) not (?:supported|enabled)",
    r"no endpoints found that support tool use",  # OpenRouter
    r"enable-auto-tool-choice|tools param requires --jinja",  # vLLM, llama.cpp
)
_NO_IMAGES = _any_of(
    r"(?:image|vision|multi-?modal).{0,40}(?:not supported|only supported|not enabled)",
    r"not (?:support|an?) (?:image|vision|multi-?modal)|endpoints found that support image",
    r"unknown variant `image_url`|missing data required for image input",
)
_NO_MODEL = _any_of(r"model.not.(?:found|exist)|(?:invalid|not a valid|unknown) model")
_BUSY = _any_of(r"overloaded|server_error|api_error|unavailable|timeout|failed to decode")


def check_usable(endpoint: Endpoint) -> None:
    """Refuse what cannot work, before anything is sent."""
    kind = KINDS[endpoint.kind]
    try:
        address = urlsplit(endpoint.url)
        valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        valid = False
    if not valid or not endpoint.url.isprintable():
        problem = "is not a web address. Write it like http://127.0.0.1:8080/v1"
        raise ProviderError("fatal", f"The address of {endpoint.name} {problem}.")
    if kind.needs_key and endpoint.is_official and not endpoint.api_key:
        raise ProviderError("fatal", f"There is no API key for {endpoint.name}. {_set(endpoint)}")
    if not re.fullmatch(r"[!-~]*", endpoint.api_key):
        problem = "holds a space or a character that no key has"
        raise ProviderError("fatal", f"The API key for {endpoint.name} {problem}. {_set(endpoint)}")


def _set(endpoint: Endpoint) -> str:
    if endpoint.name == endpoint.kind and (variable := KINDS[endpoint.kind].key_variable):
        return f"Enter the key in Settings, or set {variable}."
    return "Enter the key in Settings."


def _address(endpoint: Endpoint) -> str:
    address = urlsplit(endpoint.url)
    return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"


def unreachable(endpoint: Endpoint) -> ProviderError:
    if endpoint.kind == "local":  # Its address is a secret, and the next call starts it again.
        return ProviderError("unreachable", "The built-in model has stopped. Try again.")
    return ProviderError(
        "unreachable",
        f"Could not reach {endpoint.name} at {_address(endpoint)}. Check that the server is "
        "running and that the address is right.",
    )


def not_a_model_server(endpoint: Endpoint) -> ProviderError:
    return ProviderError(
        "fatal",
        f"{_address(endpoint)} does not answer as {KINDS[endpoint.kind].label} would. Check the "
        "address and the kind of provider in Settings.",
    )


def cut_short(endpoint: Endpoint) -> ProviderError:
    return ProviderError("transient", f"The reply from {endpoint.name} broke off. Try again.")


def no_stream(endpoint: Endpoint) -> ProviderError:
    message = f"{endpoint.name} sent no reply. Try again; if it repeats, check its address."
    return ProviderError("transient", message)


def declined(endpoint: Endpoint, reason: object) -> ProviderError:
    message = f"{endpoint.name} declined to answer. Reword your message, or choose another model."
    return ProviderError("fatal", message + _quote(endpoint, reason))


def stalled(endpoint: Endpoint) -> ProviderError:
    return ProviderError("transient", f"{endpoint.name} stopped answering. Try again.")


def _innermost_message(body: object) -> str:
    match body:
        case (
            {"metadata": {"raw": inner}}  # OpenRouter wraps its upstream's error.
            | {"error": inner}
            | {"message": inner}
            | {"detail": inner}
            | [inner, *_]
        ):
            return _innermost_message(inner)
        case str() if body.lstrip().startswith(("{", "[")):
            try:
                return _innermost_message(msgspec.json.decode(body))
            except ValueError:
                return body
    return str(body or "")


def _redacted(endpoint: Endpoint, text: str) -> str:
    """Some errors repeat the key. A dummy such as "x" is matched only as a whole word."""
    key = endpoint.api_key
    return re.sub(rf"(?<![^\W_]){re.escape(key)}(?![^\W_])", "[key]", text) if key else text


def _words(endpoint: Endpoint, body: object) -> str:
    return " ".join(_redacted(endpoint, _innermost_message(body))[:MAX_READ_CHARS].split())


def _quote(endpoint: Endpoint, body: object) -> str:
    text = _words(endpoint, body)
    if not text or text.startswith("<"):  # a proxy's error page
        return ""
    return f" It said: “{scrub(text[:MAX_QUOTE_CHARS])}”"


def _named_window(text: str) -> int | None:
    sizes = (int(match[match.lastindex or 0].replace(",", "")) for match in _WINDOW.finditer(text))
    return next((size for size in sizes if size in WINDOW_SIZES), None)


def _rate_limited(name: str, text: str, quote: str, retry_after: float | None) -> ProviderError:
    if (sizes := _RATE_SIZES.search(text)) and int(sizes[2]) > int(sizes[1]):
        return ProviderError(
            "fatal",
            f"This request has {int(sizes[2]):,} tokens, and your rate limit at {name} is "
            f"{int(sizes[1]):,}, so waiting cannot help. Give the session a smaller window, or "
            "raise the limit.",
        )
    if retry_after is None and (delay := _RETRY_DELAY.search(text)):
        retry_after = float(delay[1]) / (1000 if delay[2] == "ms" else 1)
    message = f"{name} is limiting your requests. Wait, then try again.{quote}"
    return ProviderError("transient", message, retry_after=retry_after)


def classify(
    endpoint: Endpoint, status: int | None, body: object, retry_after: float | None = None
) -> ProviderError:
    """Read a provider's error. One inside a stream may have no status."""
    text = _redacted(endpoint, str(body))[:MAX_READ_CHARS]
    error = _classify(endpoint, status, text, _quote(endpoint, body), retry_after)
    error.refusal = _words(endpoint, body)
    return error


def _classify(
    endpoint: Endpoint, status: int | None, text: str, quote: str, retry_after: float | None
) -> ProviderError:
    name = endpoint.name

    def fatal(message: str) -> ProviderError:
        return ProviderError("fatal", message)

    # The order matters: rate limits speak of tokens too, and llama.cpp overflows with a 500.
    if status == 402 or _NO_CREDIT.search(text):
        return fatal(f"Your account at {name} is out of credit. Top it up, then try again.{quote}")
    if status == 429 or _RATE.search(text):
        return _rate_limited(name, text, quote, retry_after)
    if _OVERFLOW.search(text):
        message = f"The request is too large for {endpoint}. Give the session a smaller window."
        return ProviderError("overflow", message + quote, window=_named_window(text))
    if status == 401 or _BAD_KEY.search(text):
        problem = "refused the API key" if endpoint.api_key else "wants an API key"
        return fatal(f"{name} {problem}. {_set(endpoint)}")
    if _NO_TOOLS.search(text):
        return ProviderError("no_tools", f"{endpoint} takes no tools. Choose another model.")
    if _NO_IMAGES.search(text):
        return fatal(f"{endpoint} takes no images. Choose a model that does, or remove the image.")
    if _NO_MODEL.search(text) or (status == 404 and endpoint.model and endpoint.model in text):
        return fatal(f"{name} has no model {endpoint.model!r}. Check the name, or choose another.")
    if status in (404, 405) or (status and status in range(300, 400)):
        return fatal(f"{not_a_model_server(endpoint)}{quote}")
    if status == 403:
        return fatal(f"{name} denied the request. Check what your API key may use.{quote}")
    if status == 413:
        return fatal(
            f"The request has too many bytes for {name}. Use fewer or smaller images, or open a "
            "new window with /compact."
        )
    if status in (408, 409) or (status or 0) >= 500 or (not status and _BUSY.search(text)):
        message = f"{name} failed{f' with error {status}' if status else ''}. Try again.{quote}"
        return ProviderError("transient", message, retry_after=retry_after)
    return fatal(f"{name} refused the request. Check the session's model and settings.{quote}")
