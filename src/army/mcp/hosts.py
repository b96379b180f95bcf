"""What Claude Code and Codex need to reach this installation: the MCP configuration, and the skill."""

import json
import os
import shlex
import sys
import sysconfig
from pathlib import Path

from army import env
from army.config.network import CERTIFICATES, PROXIES
from army.core.errors import ArmyError

HOSTS = ("claude-code", "codex")
SKILL = Path(__file__).with_name("SKILL.md")
_FORWARDED = [
    *("GH_TOKEN", "GITHUB_TOKEN", "GH_HOST", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    *("GITHUB_APP_ID", "GITHUB_APP_KEY"),
    *("GH_CONFIG_DIR", "XDG_CONFIG_HOME", "DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK"),
    *PROXIES,
    *CERTIFICATES,
]
"""Codex starts a server with next to no environment. These are passed by name, so no secret is written down."""


def program() -> str:
    """By its whole path: a host may have another PATH than the person's shell."""
    installed = Path(sysconfig.get_path("scripts")) / "army"
    return str(installed) if installed.exists() else os.path.abspath(sys.argv[0])


def shell_command() -> str:
    """For an agent's shell, which lacks the variables that its MCP server was given."""
    return shlex.join(["env", *(f"{name}={value}" for name, value in env.locations().items()), program()])


def configuration(host: str, profile: str) -> str:
    args = ["mcp", *(["--profile", profile] if profile != "all" else [])]
    variables = env.locations()
    variables |= {name: os.environ[name] for name in ("ARMY_TZ", "GITHUB_API_URL") if os.environ.get(name)}
    if host == "claude-code":
        server = {"type": "stdio", "command": program(), "args": args, "env": variables}
        return json.dumps({"mcpServers": {"army": server}}, indent=2)
    # The first claim in a project clones it, which can outlast Codex's own minute.
    table = {"command": program(), "args": args, "env_vars": _FORWARDED, "tool_timeout_sec": 900}
    return "\n".join(["[mcp_servers.army]", *_toml(table), "", "[mcp_servers.army.env]", *_toml(dict(variables))])


def skills_directory(host: str) -> Path:
    if host == "claude-code":
        return Path(env.location("CLAUDE_CONFIG_DIR", "~/.claude")) / "skills"
    return Path.home() / ".agents" / "skills"


def install_skill(directory: Path) -> tuple[Path, bool]:
    """The file, and whether it was written now."""
    path = directory / "army" / "SKILL.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(SKILL.read_bytes())
    except FileExistsError:
        if not path.is_file() or path.read_bytes() != SKILL.read_bytes():
            raise ArmyError("attached.skill_exists", path=path, skill=SKILL) from None
        return path, False
    return path, True


def _toml(table: dict[str, object]) -> list[str]:
    """TOML spells these values as JSON does, as long as nothing is escaped as a surrogate pair."""
    return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items()]
