"""Acting as a GitHub App: its private key buys a token, which lasts an hour."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path

from army.config.variables import AppSettings
from army.core.errors import LoggedOut
from army.forge.github.login import Login
from army.forge.github.wire import Json, Reply, epoch, request
from army.home import Home, replace_file
from army.process.locks import Lock

USED_SHARE = 2 / 3
"""Of a token's life. The twenty minutes that are left outlast any git or LFS process that has just been given it."""


class App:
    """The token is kept in a file that only its owner can read: each tick is a new process, and ETags are per token."""

    def __init__(self, api: str, repo: str, settings: AppSettings, home: Home) -> None:
        self._api, self._repo, self._settings = api, repo, settings
        name = hashlib.sha256(f"{api} {settings.id} {repo.partition('/')[0].lower()}".encode()).hexdigest()[:16]
        self._file = home.data / "github" / f"app-{name}.json"

    def login(self) -> Login:
        if not (kept := self._kept()):
            with Lock(self._file.with_suffix(".lock")):
                kept = self._kept() or self._renew()
        return Login(self._api, f"the App {self._settings.id}", kept["token"], kept["bot"], kept["installation"])

    def forget_token(self) -> None:
        self._file.unlink(missing_ok=True)

    def _kept(self) -> Json | None:
        with suppress(FileNotFoundError, ValueError):
            kept: Json = json.loads(self._file.read_bytes())
            if kept["at"] <= time.time() < kept["renew_at"]:
                return kept
        return None

    def _renew(self) -> Json:
        now, proof = time.time(), f"Bearer {self._signed_proof()}"
        found = request(self._api, proof, "GET", f"/repos/{self._repo}/installation")
        if found.status == 404:
            raise LoggedOut("github.github_token_missing.not_installed", app=self._settings.id, repo=self._repo)
        installation = self._accepted(found, 200)
        reply = request(self._api, proof, "POST", f"/app/installations/{installation['id']}/access_tokens", {})
        given = self._accepted(reply, 201)
        kept = {
            "token": given["token"],
            "bot": f"{installation['app_slug']}[bot]",
            "installation": installation["id"],
            "at": now,
            "renew_at": now + (epoch(given["expires_at"]) - reply.sent_at) * USED_SHARE,
        }
        replace_file(self._file, json.dumps(kept))
        return kept

    def _accepted(self, reply: Reply, status: int) -> Json:
        if reply.status != status:
            raise LoggedOut("github.github_token_refused.app", app=self._settings.id, said=reply.message)
        return dict(reply.data)

    def _signed_proof(self) -> str:
        from github import Auth
        from jwt import PyJWTError

        if not (self._settings.id and self._settings.key):
            raise LoggedOut("github.github_token_missing.half_an_app")
        if "PRIVATE KEY" in self._settings.key:  # Its value must not be quoted.
            raise LoggedOut("github.github_token_missing.key_inline")
        try:
            return Auth.AppAuth(self._settings.id, Path(self._settings.key).read_text(encoding="utf-8-sig")).token
        except OSError as error:
            raise LoggedOut("github.github_token_missing.key", path=self._settings.key, why=error.strerror) from None
        except (AssertionError, AttributeError, TypeError, ValueError, PyJWTError):
            raise LoggedOut("github.github_token_missing.not_a_key", path=self._settings.key) from None
