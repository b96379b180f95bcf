"""HTTP to GitHub: one send per request, every read conditional, and no status taken for granted."""

import json
import os
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from army.catalogue import Phrase
from army.core.errors import ConfigError, LoggedOut, Refused, Unavailable
from army.forge.github.cache import Cache
from army.forge.github.login import Login, forget_login
from army.forge.github.pacing import Pacer
from army.home import Home
from army.text.escape import for_terminal, one_line

if TYPE_CHECKING:
    from github.Requester import Requester

Json = dict[str, Any]

API_VERSION = "2022-11-28"  # The next one drops `merge_commit_sha`.
PAGE_SIZE = 100
_NEXT_PAGE = re.compile(r'<([^>]+)>;\s*rel="next"')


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

    def expect(self, doing: str, *statuses: int) -> Any:
        """The data of a reply with one of these statuses (200 if none is given)."""
        if self.status in (statuses or (200,)):
            return self.data
        key = "github.forge_forbidden.call" if self.status in (403, 404) else "github.forge_refused"
        raise Refused(key, doing=doing, said=self.message)


class Client:
    def __init__(self, login: Login, home: Home) -> None:
        self.login = login
        self.cache = Cache(home.cache / "github", login.fingerprint)
        self._pacer = Pacer(home.data / "github" / f"limits-{login.fingerprint}.json")
        self._has_limits = False  # Enterprise Server has none by default, and then sends no headers about them.

    def get(self, url: str, *, max_age: float = 0) -> Reply:
        """A reply younger than `max_age` seconds is used without asking."""
        kept = self.cache.get(url)
        if kept and 0 <= time.time() - kept["at"] < max_age:
            return Reply(200, kept["data"], kept["headers"])
        reply = self._request("GET", url, headers={"If-None-Match": kept["headers"]["etag"]} if kept else {})
        if reply.status == 304 and kept:
            reply = Reply(200, kept["data"], kept["headers"])
            if not max_age:
                return reply
        if reply.status == 200 and "etag" in reply.headers:
            headers = {name: reply.headers[name] for name in ("etag", "link") if name in reply.headers}
            self.cache.put(url, {"at": time.time(), "data": reply.data, "headers": headers})
        return reply

    def last_seen(self, url: str) -> Any:
        """What this URL gave before, however long ago."""
        return (self.cache.get(url) or {}).get("data")

    def pages(self, path: str, doing: str, *, under: str | None = None, **query: str) -> Iterator[list[Json]]:
        """`under` names the list, where GitHub wraps it in an object."""
        url: str | None = f"{path}?{urlencode(query | {'per_page': PAGE_SIZE})}"
        while url:
            reply = self.get(url)
            data = reply.expect(doing)
            items = data[under] if under else data
            following = _NEXT_PAGE.search(reply.headers.get("link", ""))
            if len(items) >= PAGE_SIZE and not following:
                self.cache.drop(url)  # A 304 for a full last page would hide a new page after it.
            yield items
            url = following[1] if following else None

    def send(self, verb: str, path: str, body: Json | None = None) -> Reply:
        if verb == "POST" and self._has_limits:
            self._pacer.check()
            self._pacer.take_turn()
        # An argument that was not UTF-8 arrives with lone surrogates, and JSON would carry them there and back.
        return self._request(verb, path, body=json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace")))

    def graphql(self, query: str, doing: str, **variables: object) -> Json:
        url = self.login.api.removesuffix("/v3") + "/graphql"
        reply = self._request("POST", url, body={"query": query, "variables": variables})
        answer = reply.expect(doing)
        if errors := answer.get("errors"):
            kinds = {error.get("type") for error in errors}
            if kinds & {"RATE_LIMITED", "RATE_LIMIT"}:
                raise self._pacer.back_off(reply.headers)
            if kinds & {"FORBIDDEN", "INSUFFICIENT_SCOPES"}:
                Reply(403, answer).expect(doing)
            raise _unavailable("github.forge_unavailable.query", doing=doing, said=reply.message)
        return dict(answer["data"])

    def _request(self, verb: str, url: str, *, body: Json | None = None, headers: Json | None = None) -> Reply:
        self._pacer.check()
        requester = _requester(self.login, os.getpid(), threading.get_ident())
        try:
            status, received, text = requester.requestJson(verb, url, headers=headers, input=body)
        except OSError as error:  # Every exception of `requests` is one.
            raise _unavailable(
                "github.forge_unavailable.silent", api=self.login.api, error=type(error).__name__
            ) from None
        except RuntimeError as error:  # A redirect that PyGithub will not follow.
            said = str(error).partition(", please")[0]
            raise ConfigError("github.bad_github_url.redirect", api=self.login.api, said=said) from None
        try:
            reply = Reply(status, json.loads(text) if text else None, received)
        except ValueError:
            if status < 300:
                raise _unavailable("github.forge_unavailable.not_json", api=self.login.api) from None
            reply = Reply(status, None, received)
        self._has_limits |= "x-ratelimit-limit" in received
        self._raise_if_not_an_answer(reply)
        return reply

    def _raise_if_not_an_answer(self, reply: Reply) -> None:
        if reply.status == 429 or (reply.status == 403 and _is_rate_limit(reply)):
            raise self._pacer.back_off(reply.headers)
        if reply.status >= 500 or reply.status == 408:
            raise _unavailable("github.forge_unavailable.status", status=reply.status)
        if reply.status == 401:
            forget_login()
            raise LoggedOut("github.github_token_refused.api", source=self.login.source, said=reply.message)


def lagging(key: str, **values: Any) -> Unavailable:
    """GitHub does not show yet what has happened, and will in a moment."""
    return Unavailable(key, next=Phrase("github.tries_again"), not_before=time.time() + 2, **values)


def _unavailable(key: str, **values: Any) -> Unavailable:
    return Unavailable(key, next=Phrase("github.try_later"), **values)


def _is_rate_limit(reply: Reply) -> bool:
    """A 403 can also mean missing rights."""
    spent = reply.headers.get("x-ratelimit-remaining") == "0"
    return spent or "retry-after" in reply.headers or bool(re.search("rate limit|abuse", reply.message, re.IGNORECASE))


@lru_cache(maxsize=16)
def _requester(login: Login, process: int, thread: int) -> "Requester":
    """One for each thread, because it is not thread-safe; all projects share its connection."""
    from github import Auth, Github

    return Github(
        auth=Auth.Token(login.token),
        base_url=login.api,
        api_version=API_VERSION,
        user_agent="army",
        timeout=30,
        retry=None,  # The default resends writes, and sleeps until a limit ends.
        seconds_between_requests=None,
        seconds_between_writes=None,
    ).requester
