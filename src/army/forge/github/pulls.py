"""Pull requests and their reviews."""

from collections.abc import Sequence
from dataclasses import replace

from army.core.errors import Refused, Unavailable
from army.core.forge_types import ChangeRequest, Comment, Pull
from army.forge.github.client import TRY_LATER, Json
from army.forge.github.comments import LONGEST_BODY, comments_in, read_timeline
from army.forge.github.issues import LONGEST_TITLE
from army.forge.github.repo import Repo, epoch, labels_of, login_of
from army.text.escape import clip


class Pulls:
    _repo: Repo

    def pull(self, branch: str) -> Pull | None:
        raw = self._newest_pull(branch)
        return self._with_discussion(_pull(raw)) if raw else None

    def pull_branch(self, number: int) -> str | None:
        reply = self._repo.get(f"pulls/{number}")
        if reply.status == 404:
            self._repo.details(fresh=True)
            return None
        raw = reply.expect(f"show pull request #{number}")
        return str(raw["head"]["ref"]) if _is_own_branch(raw) else None

    def open_pull(self, branch: str, target: str, title: str, body: str) -> Pull:
        # GitHub refuses a second one only for the same target, and a person may have changed that.
        if (raw := self._newest_pull(branch)) and raw["state"] == "open":
            return self._with_discussion(_pull(raw))
        reply = self._repo.send("POST", "pulls", {"head": branch, "base": target} | _text(title, body))
        if reply.status == 422 and "already exists" in reply.message:
            if (found := self.pull(branch)) and found.state == "open":
                return found
            raise Unavailable("forge_lagging", f"GitHub does not list the pull request of {branch} yet.", TRY_LATER)
        if reply.status == 422 and "No commits between" in reply.message:
            raise Refused(
                "pull_empty",
                f"GitHub opened no pull request, because {target} already has every commit of {branch}.",
                "Close the issue if the change has landed; otherwise retry the task.",
            )
        return _pull(reply.expect(f"open a pull request from {branch} into {target}", 201))

    def edit_pull(self, number: int, title: str, body: str) -> None:
        self._repo.send("PATCH", f"pulls/{number}", _text(title, body)).expect(f"edit pull request #{number}")

    def close_pull(self, number: int) -> None:
        reply = self._repo.send("PATCH", f"pulls/{number}", {"state": "closed"})
        doing = f"close pull request #{number}"
        if reply.status != 422 or self._repo.get(f"pulls/{number}").expect(doing)["state"] == "open":
            reply.expect(doing)

    def request_reviewers(self, number: int, logins: Sequence[str]) -> None:
        # One at a time, since GitHub drops the whole list for one bad name. The author cannot be asked.
        unknown = []
        for login in (login.removeprefix("@") for login in logins):
            if login.lower() != self._repo.account()["login"].lower():
                reply = self._repo.send("POST", f"pulls/{number}/requested_reviewers", {"reviewers": [login]})
                reply.expect(f"ask {login} to review #{number}", 201, 422)
                if reply.status == 422 and "author" not in reply.message:
                    unknown.append(login)
        if unknown:
            raise Refused(
                "reviewer_unknown",
                f"GitHub cannot ask {', '.join(unknown)} to review #{number}: only collaborators can be asked.",
                f"Correct `reviewers` in projects.yaml, or give them access to {self._repo.name}.",
            )

    def _newest_pull(self, branch: str) -> Json | None:
        owner = self._repo.details()["full_name"].partition("/")[0]
        # Without the owner, GitHub ignores `head`. A fork of the same owner can still have a branch of this name.
        found = self._repo.every("pulls", "list pull requests", head=f"{owner}:{branch}", state="all")
        own = [raw for raw in found if raw["head"]["ref"] == branch and _is_own_branch(raw)]
        return max(own, key=lambda raw: (raw["state"] == "open", raw["number"]), default=None)

    def _with_discussion(self, pull: Pull) -> Pull:
        timeline = read_timeline(self._repo, pull.number)
        pull = replace(pull, comments=comments_in(self._repo, timeline))
        reviewed = pull.state == "open" and any(item.get("event") == "reviewed" for item in timeline)
        return self._with_reviews(pull) if reviewed else pull

    def _with_reviews(self, pull: Pull) -> Pull:
        doing = f"show the reviews of #{pull.number}"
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
