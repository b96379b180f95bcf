"""GitHub's API under one login: every read is conditional, and limits are kept."""

import json
import re
import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from army.config.variables import app_settings
from army.core.errors import LoggedOut
from army.forge.github.app import App
from army.forge.github.cache import Cache
from army.forge.github.hosts import default_api
from army.forge.github.login import Login, check_address, forget_token, token_login
from army.forge.github.pacing import Pacer
from army.forge.github.wire import Json, Reply, request, unavailable
from army.home import Home

PAGE_SIZE = 100
_NEXT_PAGE = re.compile(r'<([^>]+)>;\s*rel="next"')


class Client:
    def __init__(self, api: str, repo: str, home: Home) -> None:
        self._api, self._repo, self._home = api, repo, home
        self._has_limits = False  # Enterprise Server has none by default, and then sends no headers about them.
        self.sent = 0
        """How many requests it has made."""
        self.now = 0.0
        """GitHub's time at the last reply."""

    @cached_property
    def _app(self) -> App | None:
        """An App is registered on one host: the default one."""
        settings = app_settings(self._home) if self._api == default_api() else None
        return App(self._api, self._repo, settings, self._home) if settings else None

    @property
    def login(self) -> Login:
        """Found anew each time, since a token is renewed or replaced while army runs."""
        check_address(self._api)
        return self._app.login() if self._app else token_login(self._api)

    @property
    def cache(self) -> Cache:
        return Cache(self._home.cache / "github", self.login.fingerprint)

    @property
    def _pacer(self) -> Pacer:
        return Pacer(self._home.data / "github" / f"limits-{self.login.fingerprint}.json")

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
        if reply.status == 404 and kept:
            self.cache.drop(url)
        return reply

    def rendered(self, url: str) -> Reply:
        """With each text as HTML too. Its links to uploads are signed for a few minutes, so it is not kept."""
        return self._request("GET", url, headers={"Accept": "application/vnd.github.full+json"})

    def last_seen(self, url: str) -> Any:
        """What this URL gave before, however long ago."""
        return (self.cache.get(url) or {}).get("data")

    def last_seen_pages(self, path: str) -> list[Json]:
        items: list[Json] = []
        url: str | None = f"{path}?per_page={PAGE_SIZE}"
        while url and (kept := self.cache.get(url)):
            items += kept["data"]
            url = following[1] if (following := _NEXT_PAGE.search(kept["headers"].get("link", ""))) else None
        return items

    def pages(self, path: str, doing: str, *, under: str | None = None, **query: str) -> Iterator[list[Json]]:
        """`under` names the list, where GitHub wraps it in an object."""
        url: str | None = f"{path}?{urlencode(query | {'per_page': PAGE_SIZE})}"
        while url:
            reply = self.get(url)
            data = reply.expect(doing)
            items = data[under] if under else data
            following = _NEXT_PAGE.search(reply.headers.get("link", ""))
            # A 304 for a full last page would hide a new page after it, unless what is new comes first.
            if len(items) >= PAGE_SIZE and not following and query.get("direction") != "desc":
                self.cache.drop(url)
            yield items
            url = following[1] if following else None

    def send(self, verb: str, path: str, body: Json | None = None) -> Reply:
        if verb == "POST" and self._has_limits:
            self._pacer.check()
            self._pacer.take_turn()
        # An argument that was not UTF-8 arrives with lone surrogates, and JSON would carry them there and back.
        return self._request(verb, path, body=json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace")))

    def graphql(self, query: str, doing: str, **variables: object) -> Json:
        url = self._api.removesuffix("/v3") + "/graphql"
        reply = self._request("POST", url, body={"query": query, "variables": variables})
        answer = reply.expect(doing)
        if errors := answer.get("errors"):
            kinds = {error.get("type") for error in errors}
            if kinds & {"RATE_LIMITED", "RATE_LIMIT"}:
                raise self._pacer.back_off(reply.headers)
            if kinds & {"FORBIDDEN", "INSUFFICIENT_SCOPES"}:
                Reply(403, answer).expect(doing)
            if "UNPROCESSABLE" in kinds:
                Reply(422, answer).expect(doing)
            raise unavailable("github.forge_unavailable.query", doing=doing, said=reply.message)
        return dict(answer["data"])

    def _request(self, verb: str, url: str, *, body: Json | None = None, headers: Json | None = None) -> Reply:
        self._pacer.check()
        for _ in range(2):
            login = self.login
            self.sent += 1
            reply = request(self._api, f"token {login.token}", verb, url, body, **(headers or {}))
            if reply.status != 401:
                break
            # A 401 has changed nothing, so the request can go again with a new token.
            (self._app.forget_token if self._app else forget_token)()
            if self.login == login:
                break
        self.now = reply.sent_at
        self._has_limits |= "x-ratelimit-limit" in reply.headers
        if reply.status == 429 or (reply.status == 403 and _is_rate_limit(reply)):
            raise self._pacer.back_off(reply.headers)
        if reply.status == 401:
            raise LoggedOut("github.github_token_refused.api", source=login.source, said=reply.message)
        return reply


def _is_rate_limit(reply: Reply) -> bool:
    """A 403 can also mean missing rights."""
    spent = reply.headers.get("x-ratelimit-remaining") == "0"
    return spent or "retry-after" in reply.headers or bool(re.search("rate limit|abuse", reply.message, re.IGNORECASE))
