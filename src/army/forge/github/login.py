"""Which GitHub, and with whose token."""

import base64
import hashlib
import os
import subprocess
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import urlsplit

from army.core.errors import ConfigError, LoggedOut
from army.text import secrets


@dataclass(frozen=True)
class Login:
    api: str
    source: str
    token: str = field(repr=False)

    @property
    def basic(self) -> str:
        """The token as git sends it."""
        return base64.b64encode(f"x-access-token:{self.token}".encode()).decode()

    @property
    def fingerprint(self) -> str:
        """Names the files of this token, since ETags and limits hold for one token only."""
        return hashlib.sha256(f"{self.api} {self.token}".encode()).hexdigest()[:16]


def api_url() -> str:
    return os.environ.get("GITHUB_API_URL", "").strip().rstrip("/") or "https://api.github.com"


def find_login() -> Login:
    api = api_url()
    address = urlsplit(api)
    if address.scheme not in ("http", "https") or not address.hostname:
        raise ConfigError("github.bad_github_url.not_url", url=repr(api))
    source = next((name for name in ("GH_TOKEN", "GITHUB_TOKEN") if os.environ.get(name, "").strip()), None)
    token = os.environ[source].strip() if source else _ask_gh(address.hostname.removeprefix("api."), os.getenv("PATH"))
    login = Login(api, source or "`gh auth token`", token)
    secrets.remember(token, login.basic)
    if not all("!" <= character <= "~" for character in token):
        raise LoggedOut("github.github_token_refused.garbled", source=login.source)
    return login


def forget_login() -> None:
    """So that a resident dispatcher picks up a new `gh auth login`."""
    _ask_gh.cache_clear()


@lru_cache(maxsize=1)  # Otherwise every project of a tick would start gh.
def _ask_gh(host: str, path: str | None) -> str:
    try:
        done = subprocess.run(
            ["gh", "auth", "token", "--hostname", host], input="", capture_output=True, text=True, timeout=20
        )
        if done.returncode == 0 and done.stdout.strip():
            return done.stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        pass
    raise LoggedOut("github.github_token_missing", host=host)
