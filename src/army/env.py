"""Where the environment says army's files are.

The hook and `army-guard` start on every tool call, so this imports `os` alone and speaks in strings.
Everything else uses `army.home.Home`.
"""

import os


def location(variable: str, default: str) -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))


def home_dir() -> str:
    return location("ARMY_HOME", "~/army")


def ledger_file() -> str:
    return location("ARMY_LEDGER", os.path.join(home_dir(), "runs.jsonl"))


def state_file() -> str:
    return location("ARMY_STATE", "~/.army-state")


def im_env_file() -> str:
    return location("ARMY_IM_ENV", "~/.army/im.env")


def locations(*more: str) -> dict[str, str]:
    """The variables by which a process in another directory finds this installation, and any `more` that are set."""
    names = ("ARMY_LEDGER", "ARMY_LOG_DIR", "ARMY_DOCS_DIR", "ARMY_STATE", "ARMY_IM_ENV", *more)
    return {"ARMY_HOME": home_dir()} | {name: location(name, "") for name in names if os.environ.get(name)}
