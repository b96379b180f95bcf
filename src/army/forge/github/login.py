"""Whose token goes to which GitHub."""

import base64
import hashlib
import os
import subprocess
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import urlsplit

from army.core.errors import ConfigError, LoggedOut
from army.forge.github.hosts import PUBLIC_API, default_api, host_of
from army.text import secrets

_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


@dataclass(frozen=True)
class Login:
    api: str
    source: str
    token: str = field(repr=False)
    bot: str | None = None
    """An App's account, such as `army[bot]`."""
    installation: int | None = None

    def __post_init__(self) -> None:
        secrets.remember(self.token, self.basic)

    @property
    def basic(self) -> str:
        """The token as git sends it."""
        return base64.b64encode(f"x-access-token:{self.token}".encode()).decode()

    @property
    def fingerprint(self) -> str:
        """Names the files of this login. An App's stay the same from one hour's token to the next."""
        return hashlib.sha256(f"{self.api} {self.installation or self.token}".encode()).hexdigest()[:16]


def check_address(api: str) -> None:
    address = urlsplit(api)
    if address.scheme not in ("http", "https") or not address.hostname:
        raise ConfigError("github.bad_github_url.not_url", url=repr(api))


def token_login(api: str) -> Login:
    """A variable's token goes only to a host that the environment names, since `repo` may come from any clone.

    `GH_TOKEN` is for the default host. `GH_ENTERPRISE_TOKEN` is for `GH_HOST`, or else for the default host too.
    """
    host, is_default = host_of(api), api == default_api()
    named = os.environ.get("GH_HOST", "").strip().lower()
    is_named = named in (host, urlsplit(api).netloc) if named else is_default
    names = (*(_ENTERPRISE_TOKENS if is_named and api != PUBLIC_API else ()), *(_TOKENS if is_default else ()))
    source = next((name for name in names if os.environ.get(name, "").strip()), None)
    token = os.environ[source].strip() if source else _ask_gh(host, os.getenv("PATH"))
    if not token:
        forget_token()
        key = "github.github_token_missing" if is_default else "github.github_token_missing.other_host"
        raise LoggedOut(key, host=host, default=host_of(default_api()))
    login = Login(api, source or "`gh auth token`", token)
    if not all("!" <= character <= "~" for character in token):
        raise LoggedOut("github.github_token_refused.garbled", source=login.source)
    return login


def forget_token() -> None:
    """So that a resident dispatcher picks up a new `gh auth login`."""
    _ask_gh.cache_clear()


@lru_cache  # Otherwise every request would start gh.
def _ask_gh(host: str, path: str | None) -> str:
    # With these, gh would answer for one host with another's token.
    env = {name: value for name, value in os.environ.items() if name not in (*_TOKENS, *_ENTERPRISE_TOKENS)}
    command = ["gh", "auth", "token", "--hostname", host]
    try:
        done = subprocess.run(command, input="", capture_output=True, text=True, timeout=20, env=env)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.strip()
