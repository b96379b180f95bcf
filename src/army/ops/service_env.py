"""The services' environment. systemd reads no shell profile, so it is taken from the shell that installs them."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from army import env
from army.agents.connect import all_runtimes, runtimes_allowed
from army.config.credentials import ACCOUNT_FILES, ACCOUNT_KEYS, ACCOUNT_SECRETS
from army.config.network import CERTIFICATES
from army.config.schema import Project
from army.core.errors import ConfigError
from army.home import replace_file
from army.pipeline.army import Army
from army.text.secrets import OWN_VARIABLES, mask
from army.workspace.sandbox_policy import surroundings

SECRETS_FILE = ".army/service.env"
"""In the home directory, which every sandbox hides. Units can be read by anyone who can ask systemd."""

_ARMYS_OWN = re.compile(
    r"ARMY_(TZ|SITE_PAGE|SITE_REMOTE|REDLINE_ENFORCE)|(FEISHU|SLACK)_\w+|GH_(HOST|CONFIG_DIR)"
    r"|(GH|GITHUB)_(ENTERPRISE_)?TOKEN|GITHUB_(API_URL|APP_ID)"
    r"|GIT_(SSH\w*|SSL_\w+|CONFIG_GLOBAL|(AUTHOR|COMMITTER)_(NAME|EMAIL))"
    r"|XDG_CONFIG_HOME|GNUPGHOME|CARGO_HOME|PIP_CONFIG_FILE"
)
_PATHS = ("ARMY_OUT", "ARMY_SITE_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GITHUB_APP_KEY", *CERTIFICATES)
"""Written out in full, since a service starts in another directory."""
_OF_FORGE_AND_CHATS = ("GH_", "GITHUB_", "FEISHU_", "SLACK_")
_FROM_SYSTEMD = ("HOME", "USER", "LOGNAME", "SHELL", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")
_ASSIGNMENT = re.compile(r"\s*(\w+)\s*=(.*)", re.DOTALL)
_ENTRY = re.compile(r"""(?m)^[ \t]*\w+[ \t]*=(?:'[^']*'|"(?:\\.|[^"\\])*")+$|^.*$""")
"""A line, or several if a value in quotes spans them."""


def capture(army: Army, *, joined: bool = False) -> dict[str, str]:
    """This shell's variables that army reads, or that it hands to a runtime or to a project's commands.

    A `joined` machine speaks to no forge and no chat.
    """
    runtimes = all_runtimes(army.settings) if joined else runtimes_allowed(army.settings)
    any_project = Project(path=army.home.root)
    for_agents = (name for runtime in runtimes for name in runtime.environment())
    passed = {*for_agents, *surroundings(army.home, army.config, any_project).env}
    wanted = {name.upper() for name in passed} - {*_FROM_SYSTEMD, "TMPDIR"}
    found = {name: value for name, value in os.environ.items() if name.upper() in wanted or _ARMYS_OWN.fullmatch(name)}
    path = dict.fromkeys(filter(os.path.isabs, os.get_exec_path()))
    found |= env.locations(*_PATHS, *found.keys() & ACCOUNT_FILES) | {"PATH": os.pathsep.join(path)}
    found = {name: value.strip() for name, value in sorted(found.items()) if value.strip()}
    found = {name: value for name, value in found.items() if not (joined and name.startswith(_OF_FORGE_AND_CHATS))}
    for name, value in found.items():
        # Each of a gateway's headers has a line of its own, which only the secrets' file can hold.
        single_line(name, value.replace("\n", " ") if name in ACCOUNT_SECRETS else value)
    return found


def single_line(what: str, value: str) -> str:
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", value):
        raise ConfigError("systemd.bad_environment.value", what=what)
    return value


def secrets_among(variables: Mapping[str, str]) -> dict[str, str]:
    """Tokens, and addresses with a password in them."""
    names = (*OWN_VARIABLES, *ACCOUNT_SECRETS)
    return {name: value for name, value in variables.items() if name in names or mask(value) != value}


def as_directives(variables: Mapping[str, str]) -> str:
    secret = secrets_among(variables)
    plain = (f"{name}={value}" for name, value in variables.items() if name not in secret)
    escaped = (re.sub(r'["\\]', r"\\\g<0>", each).replace("%", "%%") for each in plain)
    return "\n".join([*(f'Environment="{each}"' for each in escaped), f"EnvironmentFile=-%h/{SECRETS_FILE}"])


def store_secrets(variables: Mapping[str, str]) -> None:
    """A token that this shell lacks stays, as does whatever a person added. Only its owner can read the file.

    But a new key for the model's account takes the place of all the old ones, which would be mixed with it.
    """
    replaced = {*variables, *(ACCOUNT_KEYS if variables.keys() & ACCOUNT_KEYS else ())}
    path, secrets = Path.home() / SECRETS_FILE, secrets_among(variables)
    kept = [line for line in _lines(path) if not ((found := _ASSIGNMENT.match(line)) and found[1] in replaced)]
    if secrets or path.exists():
        added = [f"{name}={shlex.quote(value)}" for name, value in secrets.items()]
        replace_file(path, "".join(f"{line}\n" for line in kept + added))


def read(unit: Path) -> dict[str, str]:
    """What systemd would add to that service's environment: from the unit, its drop-ins, and the secrets' file."""
    found: dict[str, str] = {}
    for file in (unit, *sorted(unit.with_name(f"{unit.name}.d").glob("*.conf"))):
        for name, words in _assignments(file):
            for word in words if name == "Environment" else ():
                variable, _, value = word.partition("=")
                found[variable] = re.sub("%[%h]", lambda each: "%" if each[0] == "%%" else str(Path.home()), value)
    return found | {name: " ".join(words) for name, words in _assignments(Path.home() / SECRETS_FILE)}


@contextmanager
def entered(variables: Mapping[str, str]) -> Iterator[None]:
    """This process has only these variables meanwhile, and those that systemd gives every service."""
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update({name: before[name] for name in _FROM_SYSTEMD if name in before} | dict(variables))
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _assignments(file: Path) -> Iterator[tuple[str, list[str]]]:
    """Like systemd, this skips a line that it cannot read, such as one that starts with `export`."""
    for found in filter(None, map(_ASSIGNMENT.match, _lines(file))):
        with suppress(ValueError):
            yield found[1], shlex.split(found[2])


def _lines(file: Path) -> list[str]:
    text = file.read_text(encoding="utf-8-sig", errors="replace").removesuffix("\n") if file.exists() else ""
    return _ENTRY.findall(text) if text else []
