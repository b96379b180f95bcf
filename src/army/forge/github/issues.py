"""Issues and labels."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from urllib.parse import quote

from army.catalogue import Phrase
from army.core.errors import ArmyError, Refused
from army.core.forge_types import ELIGIBLE, HOLD, RED_LINE, Issue, Progress
from army.forge.github.comments import comments_in, marked, read_timeline, unmarked
from army.forge.github.labels import changes_of, note_write, own_writes, read_labels
from army.forge.github.repo import Repo, labels_of, login_of, settled_version
from army.forge.github.trust import vet
from army.forge.github.wire import Json, epoch
from army.text.escape import clip

LONGEST_TITLE = 256
GONE = 410
PEOPLES_LABELS = {
    ELIGIBLE: ("0e8a16", "army may work on this issue"),
    HOLD: ("fbca04", "army leaves this alone until the label is removed"),
    RED_LINE: ("b60205", "army asks a person before any work starts"),
    "P0": ("d93f0b", "army takes this first"),
    "P1": ("e99695", "High priority"),
    "P2": ("f9d0c4", "Normal priority"),
    "P3": ("ededed", "Low priority"),
}


class Issues:
    _repo: Repo
    _labels_in_use: Collection[str] = ()

    def _list_eligible(self) -> list[Json]:
        """Newest first."""
        doing = Phrase("github.to.list_issues", repo=self._repo.name)
        try:
            found = self._repo.every("issues", doing, labels=ELIGIBLE, state="open", sort="updated", direction="desc")
        except Refused:
            self._repo.details(fresh=True)  # Has the better words if the whole repository is out of sight.
            raise
        self._labels_in_use = {name for raw in found for name in labels_of(raw)}
        return sorted((raw for raw in found if not raw.get("pull_request")), key=lambda raw: -raw["number"])

    def issue(self, number: int, known: Issue | None = None) -> Issue | None:
        raw = self._raw_issue(number)
        return self.complete_issue(raw, self._repo.client.now, known) if raw else None

    def complete_issue(self, raw: Json, read_at: float, known: Issue | None) -> Issue:
        """Add what only its history tells: the comments, and whose acts count."""
        number, version = raw["number"], settled_version(raw, read_at)
        issue = Issue(
            number=number,
            title=raw["title"],
            body=unmarked(raw.get("body"))[1],
            url=raw["html_url"],
            author=login_of(raw["user"]),
            created_at=epoch(raw["created_at"]),
            progress=self._progress(raw),
            labels=labels_of(raw),
            version=version,
            read_at=read_at,
        )
        if known and known.outline == issue.outline and len(known.comments) in (0, raw["comments"]):
            return replace(known, version=version, read_at=read_at)
        has_history = raw["comments"] or ELIGIBLE in issue.labels or own_writes(self._repo, number)
        labels = read_labels(self._repo, raw, read_timeline(self._repo, number) if has_history else [])
        comments = comments_in(self._repo, labels.timeline)
        is_vetted = ELIGIBLE in labels.names
        body, distrust = vet(self._repo, raw, labels.timeline) if is_vetted else (raw.get("body"), None)
        return replace(
            issue,
            body=unmarked(body)[1],
            labels=labels.names,
            taken_off=labels.taken_off,
            distrust=distrust,
            comments=comments,
            version=version if labels.is_settled and len(comments) >= raw["comments"] else None,
        )

    def create_issue(self, key: str, title: str, body: str, labels: Sequence[str] = ()) -> int:
        with self._repo.creating():
            is_new = self._repo.is_first_try(f"issue {key}")
            index = (is_new and self._repo.recall("own issues")) or self._index_own_issues()
            if key not in index["keys"]:
                fields = {"title": clip(title, LONGEST_TITLE), "body": marked(key, body), "labels": list(labels)}
                raw = self._repo.send("POST", "issues", fields).expect(Phrase("github.to.open_issue"), 201)
                self._repo.remember(f"opened {raw['number']}", {"id": raw["id"], "body": raw["body"]})
                index["keys"][key] = raw["number"]
            self._repo.remember("own issues", index)
        return int(index["keys"][key])

    def edit_issue(self, number: int, title: str, body: str) -> None:
        if (raw := self._raw_issue(number)) is None:
            raise ArmyError("github.unknown_issue", repo=self._repo.name, number=number)
        key, _ = unmarked(raw.get("body"))
        fields = {"title": clip(title, LONGEST_TITLE), "body": marked(key, body) if key else body}
        self._repo.send("PATCH", f"issues/{number}", fields).expect(Phrase("github.to.edit", number=number))

    def close_issue(self, number: int, *, completed: bool) -> None:
        fields = {"state": "closed", "state_reason": "completed" if completed else "not_planned"}
        self._repo.send("PATCH", f"issues/{number}", fields).expect(Phrase("github.to.close", number=number), 200, GONE)

    def link_subtask(self, parent: int, child: int) -> None:
        if raw := self._repo.recall(f"opened {child}") or self._raw_issue(child):
            reply = self._repo.send("POST", f"issues/{parent}/sub_issues", {"sub_issue_id": raw["id"]})
            # 404: a server without sub-issues. 422: linked already, or the parent is full.
            reply.expect(Phrase("github.to.link", child=child, parent=parent), 201, 404, GONE, 422)

    def create_labels(self, *, priorities: bool = True) -> None:
        made = self._repo.recall("labels").get("made", [])
        wanted = [name for name in PEOPLES_LABELS if name not in made and (priorities or not name.startswith("P"))]
        for name in (name for name in wanted if name.lower() not in self._labels_in_use):
            color, description = PEOPLES_LABELS[name]
            reply = self._repo.send("POST", "labels", {"name": name, "color": color, "description": description})
            if "already_exists" not in reply.message:
                reply.expect(Phrase("github.to.create_label", label=name), 201)
        if wanted:
            self._repo.remember("labels", {"made": [*made, *wanted]})

    def relabel(self, number: int, *, add: Collection[str] = (), remove: Collection[str] = ()) -> None:
        # Never the whole set at once: that would undo what a person changed meanwhile.
        if add:
            reply = self._repo.send("POST", f"issues/{number}/labels", {"labels": sorted(add)})
            reply.expect(Phrase("github.to.label", number=number), 200, GONE)
            for label in add:
                note_write(self._repo, number, label, "labeled")
        for label in remove:
            reply = self._repo.send("DELETE", f"issues/{number}/labels/{quote(label, safe='')}")
            reply.expect(Phrase("github.to.unlabel", label=label, number=number), 200, 404, GONE)
            if reply.status == 200:
                note_write(self._repo, number, label, "unlabeled")

    def removed_by_trusted(self, number: int, label: str) -> str | None:
        change = (changes_of(label, read_timeline(self._repo, number)) or [{}])[-1]
        removed = change.get("event") == "unlabeled" and self._repo.trusts(change["actor"])
        return login_of(change["actor"]) if removed else None

    def _progress(self, raw: Json) -> Progress:
        """An author may close their own issue as completed, which must not free the tasks that wait for it."""
        if raw["state"] == "open":
            return "open"
        is_completed, by = raw.get("state_reason") in ("completed", None), raw.get("closed_by")
        return "done" if is_completed and (by is None or self._repo.trusts(by)) else "cancelled"

    def _raw_issue(self, number: int) -> Json | None:
        reply = self._repo.get(f"issues/{number}")
        if reply.status in (404, GONE):
            self._repo.details(fresh=True)  # A token that lost its access gets 404 too, and that must cancel nothing.
            return None
        raw: Json = reply.expect(Phrase("github.to.show_issue", number=number))
        # A redirect was followed if the name differs: to this repository's new name, or to where the issue went.
        where = "/".join(raw["repository_url"].split("/")[-2:]).lower()
        here = where == self._repo.name.lower() or where == self._repo.details(fresh=True)["full_name"].lower()
        return raw if here and raw["number"] == number and not raw.get("pull_request") else None

    def _index_own_issues(self) -> Json:
        """The numbers of the issues that army opened, by key. Search would be shorter, but it lags."""
        index = self._repo.recall("own issues") or {"keys": {}, "read_to": 0}
        read_to, creator = index["read_to"], self._repo.account()["login"]
        path = f"/repos/{self._repo.name}/issues"
        for page in self._repo.client.pages(
            path, Phrase("github.to.list_issues", repo=self._repo.name), creator=creator, state="all"
        ):
            for raw in page:
                index["read_to"] = max(index["read_to"], raw["number"])
                if (key := unmarked(raw.get("body"))[0]) and not raw.get("pull_request"):
                    index["keys"][key] = raw["number"]
            if page and page[-1]["number"] <= read_to:  # Newest first.
                break
        return index
