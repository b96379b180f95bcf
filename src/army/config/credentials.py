"""The credentials of the models' accounts: the files to hide from agents, and the values to mask."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from army import env
from army.config import claude_setup
from army.config.claude_setup import Setup
from army.core.errors import ConfigError
from army.text.secrets import also_mask, remember

ACCOUNT_KEYS = (
    *claude_setup.KEYS,
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"),
)
"""The variables that sign in to Claude's account."""
ACCOUNT_SECRETS = (
    *ACCOUNT_KEYS,
    *("AWS_CONTAINER_AUTHORIZATION_TOKEN", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", claude_setup.HEADERS),
)
ACCOUNT_FILES = claude_setup.FILES
AWS_PROCESS = re.compile(r"(?m)^([ \t]*credential_process[ \t]*=)(.*)")
_AWS_FILES = {"AWS_CONFIG_FILE": ".aws/config", "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials"}
_GOOGLE_LOGIN = "application_default_credentials.json"
_SECRET_HEADER = re.compile(r"(?i)auth|key|token|secret|cookie|pass")
_LONGEST_PLAIN_HEADER = 11
"""So that `x-provider: anthropic` masks no honest word."""


def credential_paths() -> list[Path]:
    """Where the chats' secrets and the agents' logins are. No agent may see them, whatever else it is shown."""
    codex, _ = codex_login()
    paths = [Path(env.im_env_file()), claude_setup.settings_file().parent, codex.parent, codex]
    for setup in setups():
        paths += [claude_setup.settings_file(), *_files(setup), *_helper_files(setup)]
    return list(dict.fromkeys(name for path in paths for name in (path, path.resolve())))  # It may be a link.


def mask_accounts() -> None:
    """Have the masker know every account's secrets, whichever one pays for the run at hand."""
    codex_login()
    setups()


def codex_login() -> tuple[Path, dict[str, Any]]:
    """The file that `codex login` writes, and what it holds if codex can use it. Its secrets are masked from now on."""
    file = Path(env.location("CODEX_HOME", "~/.codex")) / "auth.json"
    try:
        stored = dict(json.loads(file.read_bytes()))
        tokens = dict(stored.get("tokens") or {})
    except (OSError, TypeError, ValueError):
        return file, {}
    secrets = (stored.get("OPENAI_API_KEY"), *(value for name, value in tokens.items() if name.endswith("token")))
    remember(*(each for each in secrets if isinstance(each, str)))
    return file, stored


def setups() -> list[Setup]:
    """The set-up of Claude's account, and one that it leaves out. Their secrets are masked from now on."""
    try:
        setup = claude_setup.load()
    except ConfigError:  # Then no run has the account, and its hold says why.
        return []
    found = [setup, *filter(None, [setup.left_out])]
    for each in found:
        mask_secrets(each)
    return found


def mask_secrets(setup: Setup) -> None:
    """Have the masker know the secrets in its variables and files."""
    on_aws = setup.is_on(claude_setup.BEDROCK)
    also_mask(*(setup.variables.get(name, "") for name in ACCOUNT_SECRETS if on_aws or not name.startswith("AWS_")))
    for header in setup.variables.get(claude_setup.HEADERS, "").splitlines():
        name, _, value = (part.strip() for part in header.partition(":"))
        if _SECRET_HEADER.search(name) or len(value) > _LONGEST_PLAIN_HEADER:
            also_mask(value.removeprefix("Bearer "))
    for path in _files(setup):
        with suppress(OSError):
            text = path.read_text(errors="replace")
            also_mask(*words if len(words := text.split()) == 1 else (), *secrets_in(text))


def secrets_in(text: str) -> list[str]:
    """The secret fields of credentials in JSON, or in one of AWS's files."""
    return re.findall(r"""(?i)(?:secret|token|access_?key|key_?id)"?[ \t]*[=:][ \t]*"?([^\s",]+)""", text)


def aws_profiles(setup: Setup) -> dict[str, str]:
    """The text of each file of profiles that claude would read, by the variable that can name it."""
    if not setup.is_on(claude_setup.BEDROCK):
        return {}
    files = {name: Path(setup.variables.get(name) or Path.home() / usual) for name, usual in _AWS_FILES.items()}
    readable = {name: file for name, file in files.items() if os.path.isfile(file) and os.access(file, os.R_OK)}
    return {name: file.read_text(errors="replace") for name, file in readable.items()}


def google_credential(setup: Setup) -> dict[str, Any]:
    """The one that claude would use, if that is in a file."""
    if setup.is_on(claude_setup.VERTEX):
        gcloud = Path(setup.variables.get("CLOUDSDK_CONFIG") or Path.home() / ".config/gcloud")
        file = Path(setup.variables.get("GOOGLE_APPLICATION_CREDENTIALS") or gcloud / _GOOGLE_LOGIN)
        with suppress(OSError, ValueError, TypeError):  # claude says what is wrong with it.
            return dict(json.loads(file.read_bytes()))
    return {}


def google_executable(credential: dict[str, Any]) -> dict[str, Any]:
    """The part of a federated credential that names a command, or nothing."""
    match credential:
        case {"credential_source": {"executable": {"command": str()} as executable}}:
            return cast(dict[str, Any], executable)
    return {}


def _files(setup: Setup) -> Iterator[Path]:
    """Those that a cloud's library reads, and a client certificate's key."""

    def named(*variables: str) -> list[Path]:
        return [Path(path).absolute() for name in variables if (path := setup.variables.get(name))]

    yield from named("CLAUDE_CODE_CLIENT_KEY")
    if setup.is_on(claude_setup.BEDROCK):
        aws = Path.home() / ".aws"
        yield from (aws, aws / "credentials", aws / "config", *named("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"))
        yield from named("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
    if setup.is_on(claude_setup.VERTEX):
        gcloud = [Path.home() / ".config/gcloud", *named("CLOUDSDK_CONFIG")]
        logins = [folder / _GOOGLE_LOGIN for folder in gcloud]
        yield from gcloud
        for file in (*logins, *named("GOOGLE_APPLICATION_CREDENTIALS")):
            yield file
            with suppress(OSError, ValueError, LookupError, TypeError):  # Only a federated one names another file.
                yield Path(json.loads(file.read_bytes())["credential_source"]["file"]).absolute()
        if cache := google_executable(google_credential(setup)).get("output_file"):
            yield Path(cache).absolute()


def _helper_files(setup: Setup) -> Iterator[Path]:
    """The scripts and files that the helpers' commands name. Whoever can run or read them may get the key."""
    of_aws = (line[2].strip() for text in aws_profiles(setup).values() for line in AWS_PROCESS.finditer(text))
    of_google = google_executable(google_credential(setup)).get("command", "")
    for command in (*setup.helpers.values(), *of_aws, of_google):
        words = re.findall(r"""[^\s'"`;|&<>()=]+""", command)
        words += re.findall(r"""(?<=["'])[^"']+(?=["'])""", command)  # A path in quotes may have spaces.
        # A program that is given arguments, such as `aws`, is a tool that the project may need too.
        for word in [shutil.which(command) or command] if words == [command] else words:
            path = os.path.expanduser(os.path.expandvars(word))
            if os.path.isabs(path) and os.path.isfile(path) and not _is_compiled(path):
                yield Path(path)


def _is_compiled(path: str) -> bool:
    """Such as `python` or `cat`, which the project's commands need too."""
    with suppress(OSError), open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"
    return False
