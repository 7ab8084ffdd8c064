"""Keeping the secrets of MCP servers off the page, while their JSON stays editable."""

from typing import Any

from django.utils.translation import gettext as _

from sessions_app.context.errors import Refused

Config = dict[str, Any]

MASK = "(saved)"
SECRET_GROUPS = ("env", "headers")


def masked(config: Config) -> Config:
    return {
        key: dict.fromkeys(value, MASK) if key in SECRET_GROUPS and value else value
        for key, value in config.items()
    }


def unmasked(name: str, typed: Config, saved: Config) -> Config:
    """Put the saved secrets back, as long as they go where they went before."""
    config = dict(typed)
    moved = any(typed.get(key) != saved.get(key) for key in ("url", "command", "args", "cwd"))
    for group in SECRET_GROUPS:
        for key, value in (typed.get(group) or {}).items():
            if MASK not in str(value):
                continue
            if moved or value != MASK or key not in (saved.get(group) or {}):
                raise Refused(
                    _(
                        "Type the value of %(key)s for “%(name)s” again. A saved value is kept "
                        "only while the server's name, address and command stay the same."
                    )
                    % {"key": key, "name": name}
                )
            config[group] = config[group] | {key: saved[group][key]}
    return config
