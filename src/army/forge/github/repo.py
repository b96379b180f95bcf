"""One repository as one token sees it: its current name, army's account, and who has write access."""

import time
from typing import Any
from urllib.parse import quote

from army.catalogue import Phrase
from army.core.errors import ConfigError, Refused
from army.core.record import digest
from army.forge.github.cache import DAY
from army.forge.github.client import Client
from army.forge.github.wire import Json, Reply, epoch
from army.home import Home
from army.process.locks import Lock

REMEMBER_SECONDS = 300


class Repo:
    def __init__(self, api: str, configured: str, home: Home) -> None:
        self.client = Client(api, configured, home)
        self._configured = configured
        self._home = home

    @property
    def name(self) -> str:
        """The last name that GitHub gave, which spares a renamed repository a redirect on every request."""
        seen = self.client.last_seen(f"/repos/{self._configured}")
        return str(seen["full_name"]) if seen else self._configured

    def details(self, *, fresh: bool = False, max_age: float = REMEMBER_SECONDS) -> Json:
        reply = self.client.get(f"/repos/{self._configured}", max_age=0 if fresh else max_age)
        if reply.status == 404:
            raise ConfigError("github.repo_not_found", repo=self._configured, source=self.client.login.source)
        return dict(reply.expect(Phrase("github.to.show_repository", repo=self._configured)))

    def get(self, path: str, *, max_age: float = 0) -> Reply:
        return self.client.get(f"/repos/{self.name}/{path}", max_age=max_age)

    def get_unless_refused(self, path: str, *, ask_again: bool) -> Reply:
        """A refusal costs quota each time, so the last one stands for a day unless `ask_again`."""
        refusal = self.recall(f"refusal of {path}")
        if not ask_again and 0 <= time.time() - refusal.get("at", 0) < DAY:
            return Reply(refusal["status"], refusal["data"])
        reply = self.get(path)
        if reply.status != 200:
            self.remember(f"refusal of {path}", {"at": time.time(), "status": reply.status, "data": reply.data})
        elif refusal:
            self.remember(f"refusal of {path}", {})
        return reply

    def last_seen(self, path: str) -> Any:
        return self.client.last_seen(f"/repos/{self.name}/{path}")

    def last_seen_timeline(self, number: int) -> list[Json]:
        return self.client.last_seen_pages(f"/repos/{self.name}/issues/{number}/timeline")

    def pull(self, number: int) -> Json:
        return dict(self.get(f"pulls/{number}").expect(Phrase("github.to.show_pull", number=number)))

    def every(self, path: str, doing: str, *, under: str | None = None, **query: str) -> list[Json]:
        pages = self.client.pages(f"/repos/{self.name}/{path}", doing, under=under, **query)
        return [item for page in pages for item in page]

    def send(self, verb: str, path: str, body: Json | None = None) -> Reply:
        name = self.name
        reply = self.client.send(verb, f"/repos/{name}/{path}", body)
        # A 307 wrote nothing. Its Location is not followed, since a transferred issue's leads into another repository.
        if reply.status == 307 and (renamed := self.details(fresh=True)["full_name"]) != name:
            reply = self.client.send(verb, f"/repos/{renamed}/{path}", body)
        return Reply(410, {"message": "It was moved to another repository"}) if reply.status == 307 else reply

    def recall(self, what: str) -> Json:
        return dict(self.client.cache.get(f"{self._configured} {what}") or {})

    def remember(self, what: str, value: Json) -> None:
        self.client.cache.put(f"{self._configured} {what}", value)

    def is_first_try(self, what: str) -> bool:
        """False if army has set out to create this before, and so must look whether it did."""
        tried = self.recall(f"tried {what}")
        self.remember(f"tried {what}", {"at": time.time()})
        return not tried

    def creating(self) -> Lock:
        """Held from looking a key up to creating its issue or comment."""
        return Lock(self._home.run / "github" / f"{self._configured.lower().replace('/', '+')}.lock")

    def account(self) -> Json:
        """The `id` and `login` that army acts as."""
        if bot := self.client.login.bot:
            return {"id": None, "login": bot}
        if app := self.client.cache.get("app account"):
            return dict(app)
        reply = self.client.get("/user", max_age=DAY)
        if reply.status != 403:
            return dict(reply.expect(Phrase("github.to.name_account")))
        viewer = self.client.graphql("query{viewer{login databaseId}}", Phrase("github.to.name_account"))["viewer"]
        app = {"id": viewer["databaseId"], "login": viewer["login"]}  # An App's token may not call /user.
        self.client.cache.put("app account", app)
        return app

    def is_army(self, user: Json | None) -> bool:
        if user is None:
            return False
        if bot := self.client.login.bot:  # GraphQL leaves the suffix out.
            return user.get("type") == "Bot" and user["login"].removesuffix("[bot]") == bot.removesuffix("[bot]")
        return bool(user["id"] == self.account()["id"])

    def trusts(self, user: Json | None) -> bool:
        """Army's own account, or a person with write access. `author_association` does not tell."""
        if user is None:
            return False
        if self.is_army(user):
            return True
        return user.get("type") == "User" and self.permission(user["login"]) in ("admin", "write")

    def is_admin(self) -> bool:
        """Whether the token is an admin's, whom branch protection lets pass by default."""
        return not self.client.login.bot and bool(self.details().get("permissions", {}).get("admin"))

    def permission(self, login: str) -> str:
        reply = self.get(f"collaborators/{quote(login, safe='')}/permission", max_age=REMEMBER_SECONDS)
        if reply.status == 403:
            about = {"login": login, "repo": self.name, "account": self.account()["login"]}
            raise Refused("github.forge_forbidden.access", said=reply.message, **about)
        return "none" if reply.status == 404 else str(reply.expect(Phrase("github.to.show_access"))["permission"])


def login_of(user: Json | None) -> str:
    return str(user["login"]) if user else "ghost"


def version_of(item: Json, *, is_pull: bool) -> str:
    """The same in every list that has the item. Not all of them count a pull request's comments."""
    fields = ("updated_at", "state", "title", "body", *(() if is_pull else ("comments",)))
    return digest([item.get(name) or None for name in fields], sorted(labels_of(item)))


def settled_version(item: Json, read_at: float, *, is_pull: bool = False) -> str | None:
    """None if it was read within the second of its last change, when another could leave no trace."""
    return None if 0 <= epoch(item["updated_at"]) - read_at < 2 else version_of(item, is_pull=is_pull)


def labels_of(item: Json) -> tuple[str, ...]:
    return tuple(label["name"].lower() for label in item["labels"])
