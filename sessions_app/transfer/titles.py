"""A title for a conversation that has none."""

import re

from sessions_app.agent.actions import title_from

# What coding agents put before the user's words, or record in their place.
_PREAMBLE = re.compile(
    r"""(?:\s*+(?:
        <(uploaded_files|system-reminder|(?:ide_|bash-|command-|local-command-)\w+)>.*?</\1>
        | \#\ (?:Context\ from\ my\ IDE|Files\ mentioned).*?\n\#\#\ My\ request(?:\ for\ Codex)?:
        | Caveat:\ The\ messages\ below[^\n]*
        | \[(?:Request\ interrupted[^\]\n]*|[^\]\n]*\ not\ imported)\]
        | /[\w:-]+(?:\ \S+)?\s*\Z  # such as /init or /model opus
    ))*""",
    re.DOTALL | re.VERBOSE,
)


def from_request(text: str) -> str:
    """Empty if the message has no words of the user's own."""
    preamble = _PREAMBLE.match(text[:100_000])
    return title_from(text[preamble.end() if preamble else 0 :])
