"""Pull requests and their reviews."""

from collections.abc import Sequence
from dataclasses import replace

from army.catalogue import Phrase
from army.core.errors import Refused
from army.core.forge_types import ChangeRequest, Comment, Issue, Pull
from army.forge.github.comments import LONGEST_BODY, comments_in, read_timeline
from army.forge.github.issues import LONGEST_TITLE
from army.forge.github.labels import read_labels
from army.forge.github.landing import is_in_queue
from army.forge.github.repo import Repo, labels_of, login_of, settled_version
from army.forge.github.wire import Json, epoch, lagging
from army.text.escape import clip


class Pulls:
    _repo: Repo

    def pull(self, branch: str) -> Pull | None:
        raw = self._newest_pull(branch)
        return self._with_discussion(raw) if raw else None

    def pull_as_issue(self, number: int) -> Issue | None:
        listed = self._repo.get(f"issues/{number}")  # As a poll will see it.
        if listed.status != 200 or not listed.data.get("pull_request"):
            return None
        version = settled_version(listed.data, read_at := self._repo.client.now)
        return replace(_pull(self._repo.pull(number)).as_issue(), version=version, read_at=read_at)

    def pull_branch(self, number: int) -> str | None:
        reply = self._repo.get(f"pulls/{number}")
        if reply.status == 404:
            self._repo.details(fresh=True)
            return None
        raw = reply.expect(Phrase("github.to.show_pull", number=number))
        return str(raw["head"]["ref"]) if _is_own_branch(raw) else None

    def open_pull(self, branch: str, target: str, title: str, body: str) -> Pull:
        # GitHub refuses a second one only for the same target, and a person may have changed that.
        is_new = self._repo.is_first_try(f"pull request of {branch}")
        if not is_new and (raw := self._newest_pull(branch)) and raw["state"] == "open":
            return self._with_discussion(raw)
        reply = self._repo.send("POST", "pulls", {"head": branch, "base": target} | _text(title, body))
        if reply.status == 422 and "already exists" in reply.message:
            if (found := self.pull(branch)) and found.state == "open":
                return found
            raise lagging("github.forge_lagging.pull", branch=branch)
        if reply.status == 422 and "No commits between" in reply.message:
            raise Refused("github.pull_empty", target=target, branch=branch)
        return _pull(reply.expect(Phrase("github.to.open_pull", branch=branch, target=target), 201))

    def edit_pull(self, number: int, title: str, body: str) -> None:
        self._repo.send("PATCH", f"pulls/{number}", _text(title, body)).expect(Phrase("github.to.edit", number=number))

    def close_pull(self, number: int) -> None:
        reply = self._repo.send("PATCH", f"pulls/{number}", {"state": "closed"})
        doing = Phrase("github.to.close", number=number)
        if reply.status != 422 or self._repo.get(f"pulls/{number}").expect(doing)["state"] == "open":
            reply.expect(doing)

    def request_reviewers(self, number: int, logins: Sequence[str]) -> None:
        # One at a time, since GitHub drops the whole list for one bad name. The author cannot be asked.
        unknown = []
        for login in (login.removeprefix("@") for login in logins):
            if login.lower() != self._repo.account()["login"].lower():
                reply = self._repo.send("POST", f"pulls/{number}/requested_reviewers", {"reviewers": [login]})
                reply.expect(Phrase("github.to.ask_review", login=login, number=number), 201, 422)
                if reply.status == 422 and "author" not in reply.message:
                    unknown.append(login)
        if unknown:
            raise Refused("github.reviewer_unknown", people=", ".join(unknown), number=number, repo=self._repo.name)

    def _newest_pull(self, branch: str) -> Json | None:
        owner = self._repo.details()["full_name"].partition("/")[0]
        # Without the owner, GitHub ignores `head`. A fork of the same owner can still have a branch of this name.
        found = self._repo.every("pulls", Phrase("github.to.list_pulls"), head=f"{owner}:{branch}", state="all")
        own = [raw for raw in found if raw["head"]["ref"] == branch and _is_own_branch(raw)]
        return max(own, key=lambda raw: (raw["state"] == "open", raw["number"]), default=None)

    def _with_discussion(self, raw: Json) -> Pull:
        version = settled_version(raw, read_at := self._repo.client.now, is_pull=True)
        labels = read_labels(self._repo, raw, timeline := read_timeline(self._repo, raw["number"]))
        events = [item.get("event") for item in timeline]
        pull = replace(
            _pull(raw),
            labels=labels.names,
            comments=comments_in(self._repo, timeline),
            is_reviewed="reviewed" in events,
            in_queue=is_in_queue(timeline),
            queue_exits=events.count("removed_from_merge_queue"),
            version=version if labels.is_settled else None,
            read_at=read_at,
        )
        return self._with_reviews(pull) if pull.state == "open" and pull.is_reviewed else pull

    def _with_reviews(self, pull: Pull) -> Pull:
        doing = Phrase("github.to.show_reviews", number=pull.number)
        standing: list[Json] = []
        remarks: list[Json] = []
        for review in self._repo.every(f"pulls/{pull.number}/reviews", doing):
            if review["state"] == "CHANGES_REQUESTED":
                standing.append(review)
            elif review["state"] == "COMMENTED":  # The only kind that GitHub allows the account that army runs on.
                remarks.append(review)
            elif review["state"] in ("APPROVED", "DISMISSED"):
                standing = [each for each in standing if login_of(each["user"]) != login_of(review["user"])]
        standing, remarks = ([each for each in some if self._repo.trusts(each["user"])] for some in (standing, remarks))
        inline = self._repo.every(f"pulls/{pull.number}/comments", doing) if standing or remarks else []
        return replace(
            pull,
            comments=(*pull.comments, *(_remark(each, inline) for each in remarks)),
            change_requests=tuple(
                ChangeRequest(id=str(each["id"]), author=login_of(each["user"]), text=_words(each, inline))
                for each in standing
            ),
        )


def _remark(review: Json, inline: list[Json]) -> Comment:
    return Comment(
        id=f"review-{review['id']}",
        author=login_of(review["user"]),
        body=_words(review, inline),
        at=epoch(review.get("submitted_at")),
        trusted=True,
        edited=True,  # GitHub does not say, so a review is never a command.
    )


def _words(review: Json, inline: list[Json]) -> str:
    parts = [review["body"] or ""]
    for comment in inline:
        if comment["pull_request_review_id"] == review["id"]:
            line = comment.get("line") or comment.get("original_line")  # `line` is null once the code has changed.
            parts.append(f"{comment['path']}{f':{line}' if line else ''}: {comment['body']}")
    return "\n\n".join(filter(None, parts))


def _is_own_branch(raw: Json) -> bool:
    return bool(raw["head"]["repo"]) and raw["head"]["repo"]["id"] == raw["base"]["repo"]["id"]


def _text(title: str, body: str) -> Json:
    return {"title": clip(title, LONGEST_TITLE), "body": clip(body, LONGEST_BODY)}


def _pull(raw: Json) -> Pull:
    return Pull(
        number=raw["number"],
        base=raw["base"]["ref"],
        state="merged" if raw["merged_at"] else raw["state"],
        url=raw["html_url"],
        title=raw["title"],
        body=raw["body"] or "",
        labels=labels_of(raw),
        sha=raw["head"]["sha"] if raw["merged_at"] else None,
        merge_sha=raw["merge_commit_sha"] if raw["merged_at"] else None,  # Until then it is a trial commit.
    )
