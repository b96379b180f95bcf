"""A task's card in a GitHub project."""

import re
from typing import Any

from army.catalogue import Phrase
from army.config.schema import PROJECT_URL, Project
from army.core.errors import Refused
from army.core.steps import State
from army.forge.github.repo import Repo
from army.forge.github.wire import Json, Reply

_COLUMNS: dict[State, tuple[str, ...]] = {
    "draft": ("backlog", "todo"),
    "triage": ("todo", "backlog"),
    "ready": ("todo", "backlog"),
    "in-progress": ("doing",),
    "review": ("in review", "in progress"),
    "awaiting-approval": ("in review", "review", "in progress"),
    "held": ("on hold", "blocked"),
    "blocked": ("on hold",),
    "done": (),
    "cancelled": ("canceled", "not planned"),
}
"""Where a card goes if no column has its state's own name. With none of these either, it stays."""


class Projects:
    _repo: Repo
    _project: Project

    def move_card(self, number: int, state: State) -> None:
        board = Board(self._repo, self._project.github_project or "")
        field = board.status_field()
        columns = {_plain(_name(option)): option["id"] for option in field["options"]}
        if column := next(filter(None, (columns.get(_plain(name)) for name in (state, *_COLUMNS[state]))), None):
            board.set_field(number, field["id"], column)


class Board:
    def __init__(self, repo: Repo, url: str) -> None:
        found = PROJECT_URL.fullmatch(url)
        assert found, "the configuration has checked it"
        self._repo, self._url, self._path = repo, url, f"/{found[1]}/projectsV2/{found[2]}"

    def status_field(self) -> Json:
        fields = self._accepted(self._repo.client.get(f"{self._path}/fields?per_page=100"), 200)
        if not (
            field := next((each for each in fields if each["name"].lower() == "status" and "options" in each), None)
        ):
            raise Refused("github.project_refused.no_status", url=self._url)
        return dict(field)

    def set_field(self, number: int, field: int, value: str) -> None:
        key, change = f"card of {number} in {self._path}", {"fields": [{"id": field, "value": value}]}
        if known := self._repo.recall(key):
            reply = self._repo.client.send("PATCH", f"{self._path}/items/{known['id']}", change)
            if reply.status != 404:  # Otherwise someone has taken the card off the board.
                self._accepted(reply, 200)
                return
        self._repo.remember(key, {"id": (card := self._add(number))})
        self._accepted(self._repo.client.send("PATCH", f"{self._path}/items/{card}", change), 200)

    def _add(self, number: int) -> int:
        issue = self._repo.get(f"issues/{number}").expect(Phrase("github.to.show_issue", number=number))
        reply = self._repo.client.send("POST", f"{self._path}/items", {"type": "Issue", "id": issue["id"]})
        if reply.status == 422:  # A person, or the project's own workflow, may have added it.
            for page in self._repo.client.pages(
                f"{self._path}/items", Phrase("github.to.list_cards"), q=f"repo:{self._repo.name}"
            ):
                for card in page:
                    if card["content_type"] == "Issue" and (card.get("content") or {}).get("id") == issue["id"]:
                        return int(card["id"])
        return int(self._accepted(reply, 201)["id"])

    def _accepted(self, reply: Reply, status: int) -> Any:
        if reply.status != status:
            raise Refused("github.project_refused.call", url=self._url, said=reply.message)
        return reply.data


def _name(option: Json) -> str:
    return str(option["name"]["raw"] if isinstance(option["name"], dict) else option["name"])


def _plain(name: str) -> str:
    """`👀 In review` is `in review`, and `To do` is `todo`."""
    return re.sub(r"[^a-z]", "", name.lower())
