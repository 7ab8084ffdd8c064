"""Tools from the owner's MCP servers. docs/files-and-tools.md describes them."""

from django.utils.translation import gettext as _

from sessions_app.context.errors import Refused
from sessions_app.store.threads import spawn

from . import servers
from .config import parse_servers

__all__ = ["check_server", "follow_changes", "parse_servers"]


def check_server(name: str) -> list[str]:
    """Start a stored server if need be, and name its tools as models and approvals do.

    Refuses with the cause if it does not answer. That can take half a minute, so hold no lock.
    """
    names = spawn(_tool_names(name)).result()
    if names is None:
        raise Refused(_("There is no MCP server %(name)s, or it is disabled.") % {"name": name})
    return names


async def _tool_names(name: str) -> list[str] | None:
    if not (server := (await servers.current()).get(name)):
        return None
    await server.ready()
    if server.fault:
        raise Refused(f"{server.fault}\n{server.last_words()}".strip())
    return None if server.config.disabled else [tool.spec.name for tool in server.tools]


def follow_changes() -> None:
    """End the servers that were changed or removed now, and not at the next turn."""
    spawn(servers.current())
