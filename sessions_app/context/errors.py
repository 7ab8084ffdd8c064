"""Refusals. Their text is shown as it is, so it names the cause and the next step."""


class Refused(Exception):
    """The input cannot be accepted."""


class Conflict(Refused):
    """The input is fine, but the session is not in a state to take it."""
