"""Branches, and merging into them."""

import re
from contextlib import suppress
from urllib.parse import quote

from army.catalogue import Phrase
from army.config.schema import Project
from army.core.errors import ArmyError, Moved, Refused, Unavailable
from army.core.forge_types import Pull
from army.forge.github.repo import Repo
from army.forge.github.wire import Json, Reply, lagging

EMPTY_REPOSITORY = 409
# GitHub's words, and the error that they amount to. The first match counts: one reply can name several rules.
_REFUSALS = {
    "merge queue": "github.merge_queue",
    "(merges|merge commits) are not allowed|must not contain merge commits|can't be rebased": (
        "github.merge_method_disabled"
    ),
    "approving review|code owner|requested changes|changes requested": "github.review_required",
    "draft": "github.pull_is_draft",
    "^behind|not up to date|out of date": "github.branch_behind",
    "required status check": "github.check_required",
    "^dirty|conflict": "github.merge_conflict",
    "^blocked|rule violation|protected branch|not authorized": "github.branch_protected",
}


class Branches:
    _repo: Repo
    _project: Project

    def branch_head(self, branch: str) -> str | None:
        reply = self._repo.get(f"git/ref/heads/{quote(branch)}")
        if reply.status in (404, EMPTY_REPOSITORY):
            self._repo.details()  # Raises if it is the repository that is missing.
            return None
        return str(reply.expect(Phrase("github.to.show_branch", branch=branch))["object"]["sha"])

    def delete_branch(self, branch: str) -> None:
        reply = self._repo.send("DELETE", f"git/refs/heads/{quote(branch)}")
        if "Reference does not exist" not in reply.message:
            reply.expect(Phrase("github.to.delete_branch", branch=branch), 204, EMPTY_REPOSITORY)

    def merge(self, pull: Pull, *, branch: str, sha: str, target_head: str, title: str, message: str) -> str:
        if landed := _landed(raw := self._repo.pull(pull.number), pull, sha):
            return landed
        if raw["head"]["sha"] != sha:
            raise self._wrong_head(pull, branch, sha)
        # `sha` guards only the head, so the target is read as late as can be.
        if self.branch_head(pull.base) != target_head:
            raise _moved("github.moved.branch", branch=pull.base, sha=target_head[:7])
        fields = {
            "sha": sha,
            "merge_method": self._project.merge_method,
            "commit_title": title,
            "commit_message": message,
        }
        try:
            reply = self._repo.send("PUT", f"pulls/{pull.number}/merge", fields)
        except Unavailable:
            with suppress(Unavailable):  # It may have merged, with only the reply lost.
                if landed := _landed(self._repo.pull(pull.number), pull, sha):
                    return landed
            raise
        if reply.status == 200 and reply.data["merged"]:
            return str(reply.data["sha"])
        if landed := _landed(raw := self._repo.pull(pull.number), pull, sha):
            return landed
        raise self._wrong_head(pull, branch, sha) if reply.status == 409 else self._explain(reply, raw, pull)

    def _wrong_head(self, pull: Pull, branch: str, sha: str) -> ArmyError:
        if self.branch_head(branch) != sha:
            return _moved("github.moved.branch", branch=branch, sha=sha[:7])
        return lagging("github.forge_lagging.push", number=pull.number)

    def _explain(self, reply: Reply, raw: Json, pull: Pull) -> ArmyError:
        said = reply.message
        about: Json = {"number": pull.number, "base": pull.base, "method": self._project.merge_method, "said": said}
        if "Base branch was modified" in said:
            return _moved("github.moved.base", **about)
        if re.search(r"status checks? .*(in progress|pending|queued)", said):
            return lagging("github.forge_lagging.check", **about)
        state = raw["mergeable_state"] if reply.status == 405 else ""
        # Of a branch that is behind, GitHub says only that a required check "is expected".
        for evidence in (state,) if state == "behind" and "status check" in said else (said, state):
            for words, key in _REFUSALS.items():
                if re.search(words, evidence, re.IGNORECASE):
                    return Refused(key, **about)
        if reply.status in (403, 404):
            return Refused("github.forge_forbidden.merge", **about)
        if reply.status == 405 and raw["mergeable"] is None:
            return lagging("github.forge_lagging.mergeable", **about)
        return Refused("github.merge_refused", url=raw["html_url"], **about)


def _landed(raw: Json, pull: Pull, sha: str) -> str | None:
    """The merge commit if `sha` has landed, None if it still can, and otherwise `Moved`."""
    if raw["base"]["ref"] != pull.base:
        raise _moved("github.moved.target", number=pull.number, now=raw["base"]["ref"], base=pull.base)
    if raw["merged"] and raw["head"]["sha"] == sha:
        return str(raw["merge_commit_sha"])
    if raw["state"] != "open":
        raise _moved("github.moved.merged" if raw["merged"] else "github.moved.closed", number=pull.number)
    return None


def _moved(key: str, **values: object) -> Moved:
    return Moved(key, next=Phrase("github.looks_again"), **values)
