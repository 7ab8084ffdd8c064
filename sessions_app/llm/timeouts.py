"""How long a provider is waited for."""

from .endpoint import Endpoint

CONNECT_SECONDS = 5.0
FIRST_TOKEN_SECONDS = 600.0
STALL_SECONDS = 300.0
OWN_SERVER_PATIENCE = 6  # A model on a CPU takes far longer to read a prompt.


def first_token_seconds(endpoint: Endpoint) -> float:
    is_hosted = endpoint.is_official and not endpoint.is_loopback
    return FIRST_TOKEN_SECONDS * (1 if is_hosted else OWN_SERVER_PATIENCE)
