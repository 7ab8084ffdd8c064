"""The `mcpServers` JSON."""

import json

import pytest

from sessions_app.agent.tools.mcp import parse_servers
from sessions_app.agent.tools.mcp.config import checked
from sessions_app.context.errors import Refused

SERVERS = {
    "time": {"command": "uvx", "args": ["mcp-server-time"], "autoApprove": []},
    "文档": {"type": "http", "url": "https://example.com/mcp", "headers": {"X-Key": "k"}},
}


@pytest.mark.parametrize("document", [{"mcpServers": SERVERS}, {"servers": SERVERS}, SERVERS])
def test_the_usual_forms_are_read(document):
    text = "\ufeff" + json.dumps(document, indent=2).replace("\n", "\r\n")
    assert parse_servers(text) == SERVERS


def test_blank_text_has_no_servers():
    assert parse_servers(" \n") == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": {"command": "PRIVATE",}}', "not valid JSON, at line 2"),
        ("[" * 100_000, "nested too deeply"),
        ('{"a": {"command": "\\ud800"}}', "broken value"),
        ('{"a": {"command": "\\u0000"}}', "broken value"),
        ('{"a": {"command": "b", "other": NaN}}', "broken value"),
        ('{"command": "PRIVATE"}', "Give the servers as"),
        ('{"a": {"command": "b"}, "a": {"command": "c"}}', "'a' is there twice"),
        ('{"": {"command": "b"}}', "1 to 64 characters"),
        ('{"a": {}}', 'a: Give either "command" or "url"'),
        ('{"a": {"command": "b", "args": "PRIVATE"}}', r"a: Expected `array`.*\$\.args"),
        ('{"a": {"url": "ftp://PRIVATE"}}', "starts with http"),
        ('{"a": {"url": "http://a:PRIVATE"}}', "starts with http"),
        ('{"a": {"url": "http://a", "type": "sse"}}', "SSE transport is not supported"),
        ('{"a": {"url": "http://a", "headers": {"K": "PRIVATE\\n"}}}', r"\$\.headers"),
        ('{"a": {"command": "b", "env": {"K": "${PRIVATE}"}}}', "not filled in"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_gives_the_cause_and_no_value(text, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        parse_servers(text)
    assert "PRIVATE" not in str(refusal.value)


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "a", "env": {"GITHUB_PAT": "PRIVATE"}},
        {"command": "a", "env": {"DATABASE": "postgres://me:PRIVATE@host/db"}},
        {"command": "a", "args": ["--api-key", "PRIVATE", "/srv/notes"]},
        {"command": "a", "args": ["--token=PRIVATE", "/srv/notes"]},
        {"command": "a", "args": ["--header", "Authorization: Bearer PRIVATE"]},
        {"url": "https://a/mcp?profile=1&api_key=PRIVATE"},
        {"url": "https://a/mcp", "headers": {"Authorization": "Bearer PRIVATE"}},
    ],
)
def test_a_secret_is_hidden_wherever_it_is_configured(entry):
    hidden = checked("a", entry).without_secrets("PRIVATE in /srv/notes")
    assert hidden == "[hidden] in /srv/notes"
