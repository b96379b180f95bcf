"""One request to GitHub, sent once, and its reply."""

import json
import os
import threading
import time
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from army.catalogue import Phrase
from army.core.errors import ConfigError, Refused, Unavailable
from army.forge.github.hosts import certificates
from army.text.escape import for_terminal, one_line

if TYPE_CHECKING:
    from github.Requester import Requester

Json = dict[str, Any]

API_VERSION = "2022-11-28"  # The next one drops `merge_commit_sha`.


@dataclass(frozen=True)
class Reply:
    status: int
    data: Any = None
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def message(self) -> str:
        """GitHub's own words for a refusal."""
        data = self.data if isinstance(self.data, dict) else {}
        details = (
            each.get("message") or f"{each.get('field')} {each.get('code')}" if isinstance(each, dict) else str(each)
            for each in data.get("errors") or ()
        )
        words = ": ".join(filter(None, (data.get("message"), *details)))
        return one_line(for_terminal(words), 400).rstrip(".") or f"HTTP {self.status}"

    @property
    def sent_at(self) -> float:
        """On GitHub's clock, in whole seconds."""
        from email.utils import parsedate_to_datetime

        return parsedate_to_datetime(self.headers["date"]).timestamp() if "date" in self.headers else time.time()

    def expect(self, doing: str, *statuses: int) -> Any:
        """The data of a reply with one of these statuses (200 if none is given)."""
        if self.status in (statuses or (200,)):
            return self.data
        key = "github.forge_forbidden.call" if self.status in (403, 404) else "github.forge_refused"
        raise Refused(key, doing=doing, said=self.message)


def request(api: str, authorization: str, verb: str, url: str, body: Json | None = None, **headers: str) -> Reply:
    """Raises `Unavailable` if what comes back is not GitHub's answer."""
    from requests.exceptions import SSLError

    requester = _requester(api, certificates(), os.getpid(), threading.get_ident())
    try:
        status, received, text = requester.requestJson(
            verb, url, headers={"Authorization": authorization, **headers}, input=body
        )
    except OSError as error:  # Every exception of `requests` is one.
        if isinstance(error, SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise Unavailable("github.forge_unavailable.certificate", api=api) from None
        raise unavailable("github.forge_unavailable.silent", api=api, error=type(error).__name__) from None
    except RuntimeError as error:  # A redirect that PyGithub will not follow.
        raise ConfigError("github.bad_github_url.redirect", api=api, said=str(error).partition(", please")[0]) from None
    if status >= 500 or status == 408:
        raise unavailable("github.forge_unavailable.status", status=status)
    try:
        return Reply(status, json.loads(text) if text else None, received)
    except ValueError:
        if status < 300:
            raise unavailable("github.forge_unavailable.not_json", api=api) from None
        return Reply(status, None, received)


def lagging(key: str, **values: Any) -> Unavailable:
    """GitHub does not show yet what has happened, and will in a moment."""
    return Unavailable(key, next=Phrase("github.tries_again"), not_before=time.time() + 2, **values)


def unavailable(key: str, **values: Any) -> Unavailable:
    return Unavailable(key, next=Phrase("github.try_later"), **values)


def epoch(timestamp: str | None) -> float:
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0


@lru_cache(maxsize=16)
def _requester(api: str, verify: str | bool, process: int, thread: int) -> "Requester":
    """One for each thread, because it is not thread-safe; all projects share its connection."""
    from github import Github

    return Github(
        base_url=api,
        api_version=API_VERSION,
        user_agent="army",
        timeout=30,
        verify=verify,
        retry=None,  # The default resends writes, and sleeps until a limit ends.
        seconds_between_requests=None,
        seconds_between_writes=None,
    ).requester
