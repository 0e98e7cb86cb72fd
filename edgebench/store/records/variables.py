"""This module names a case's flags, environment variables and settings, so that none hides another.

A name stays as it is unless it is taken. Then it gets its kind in front, as in `env.GPU`.
"""

from collections.abc import Collection

# These are the settings, and the other properties that select a case.
_RESERVED = frozenset(
    {
        "cudnn",
        "cuda",
        "power_mode",
        "cpus",
        "algorithms",
        "source",
        "patch",
        "model",
        "size",
        "name",
        "setup",
        "status",
        "engine",
    }
)


def flag_key(name: str) -> str:
    return f"flag.{name}" if name in _RESERVED else name


def env_key(name: str, flag_names: Collection[str]) -> str:
    return f"env.{name}" if name in _RESERVED or name in flag_names else name


def short_key(typed: str, flag_names: Collection[str]) -> str:
    """Return the key for a name that a user typed. The user may always give its kind."""
    kind, _, name = typed.partition(".")
    if name and kind == "flag":
        return flag_key(name)
    return env_key(name, flag_names) if name and kind == "env" else typed
