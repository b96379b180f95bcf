"""How the operator has set Claude up to reach a model: in the environment, in `im.env`, or in Claude's settings.

army starts claude without the user's settings, so it takes from them the part that is about the account.
"""

import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from army import env
from army.config.variables import stored_variables
from army.core.errors import ConfigError

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
KEY_HELPER = "apiKeyHelper"
CLOUDS = tuple(f"CLAUDE_CODE_USE_{name}" for name in ("BEDROCK", "VERTEX", "FOUNDRY", "ANTHROPIC_AWS"))
BEDROCK, VERTEX = CLOUDS[:2]
ADDRESS, HEADERS = "ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS"
FILES = (
    *("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CA_BUNDLE"),
    *("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG"),
    *("CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"),
)
"""The variables that are paths. claude starts in the checkout, so it must be given them in full."""
_HELPERS = (KEY_HELPER, "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_PREFIXES = (
    "(?:ANTHROPIC|CLAUDE_CODE|AWS|GOOGLE|GCLOUD|GCE|CLOUDSDK|CLOUD_ML|VERTEX|METADATA_SERVER"
    "|(?:DIS|EN)ABLE_PROMPT|MAX_THINKING|API_TIMEOUT)_"
)
_NOT_FROM_SETTINGS = ("CLAUDE_CODE_GOOGLE_CREDENTIAL_HOSTS", "CLAUDE_CODE_SKIP_GOOGLE_CREDENTIAL_CHECK")
"""claude takes these only from whoever starts it."""


@dataclass(frozen=True)
class Setup:
    variables: dict[str, str] = field(default_factory=dict, repr=False)
    helpers: dict[str, str] = field(default_factory=dict, repr=False)
    """The commands that give or renew a credential, by their setting's name."""
    overrides: dict[str, str] = field(default_factory=dict)
    """The setting `modelOverrides`: the account's own name for each model."""
    places: dict[str, str] = field(default_factory=dict)
    """Where each variable and helper is set: a file, or nothing for the environment."""
    left_out: "Setup | None" = None
    """Claude's settings, if they are about another account than army's own variables."""

    def is_on(self, switch: str) -> bool:
        return self.variables.get(switch, "").lower() in ("1", "true", "yes", "on")

    @property
    def payers(self) -> dict[str, str]:
        """What in it chooses an account: a cloud's switch, a key or a key's helper."""
        keys = {name: value for name, value in (self.variables | self.helpers).items() if name in (*KEYS, KEY_HELPER)}
        return {name: "" for name in CLOUDS if self.is_on(name)} | {name: key for name, key in keys.items() if key}


def load() -> Setup:
    """The environment comes before `im.env`. Claude's settings come before both, as in Claude Code.

    But once army's own variables choose an account, settings that choose another are left out whole. Mixing the two
    could send one account's key to the other's address.
    """
    im_env = env.im_env_file()
    stored = stored_variables(Path(im_env), _PREFIXES)
    given = {name: value.strip() for name, value in os.environ.items() if value.strip()}
    own = Setup(stored | given, places=dict.fromkeys(stored.keys() - given.keys(), im_env))
    try:
        theirs = _in_settings()
    except ConfigError:
        if not own.payers:
            raise
        theirs = Setup()
    addresses = {each.variables.get(ADDRESS, "").rstrip("/") for each in (own, theirs)} - {""}
    if own.payers and (len(addresses) > 1 or not theirs.payers.items() <= own.payers.items()):
        return _tidied(replace(own, left_out=_tidied(theirs)))
    return _tidied(replace(theirs, variables=own.variables | theirs.variables, places=own.places | theirs.places))


def _tidied(setup: Setup) -> Setup:
    variables = {name: value for name, value in setup.variables.items() if value}  # An empty value unsets.
    paths = {name: os.path.abspath(os.path.expanduser(variables[name])) for name in FILES if name in variables}
    return replace(setup, variables=variables | paths)


def settings_file() -> Path:
    return Path(env.location("CLAUDE_CONFIG_DIR", "~/.claude")) / "settings.json"


def _in_settings() -> Setup:
    path = settings_file()
    try:
        found = json.loads(path.read_bytes().strip() or "{}")
        variables = {name: _text(value) for name, value in found.get("env", {}).items()}
        helpers = {name: found[name].strip() for name in _HELPERS if found.get(name)}
        overrides = {model: name.strip() for model, name in found.get("modelOverrides", {}).items()}
    except FileNotFoundError:
        return Setup()
    except (OSError, ValueError) as error:
        raise ConfigError("account.bad_settings", file=path, why=getattr(error, "strerror", error)) from None
    except AttributeError:
        raise ConfigError("account.bad_settings.shape", file=path) from None
    variables = {name: value for name, value in variables.items() if name not in _NOT_FROM_SETTINGS}
    return Setup(variables, helpers, overrides, places=dict.fromkeys(variables | helpers, str(path)))


def _text(value: Any) -> str:
    """People also write `1` and `true` without quotes."""
    return value.strip() if isinstance(value, str) else "" if value is None else json.dumps(value)
