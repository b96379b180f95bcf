"""Branches, and merging into them."""

import re
import time
from contextlib import suppress
from urllib.parse import quote

from army.core.errors import ArmyError, Moved, Refused, Unavailable
from army.core.forge_types import Pull
from army.forge.github.client import Json, Reply
from army.forge.github.repo import Repo

EMPTY_REPOSITORY = 409
# GitHub's words, then the code, the cause and the fix. The first match counts: one reply can name several rules.
_RULES = (
    (
        "merge queue",
        "merge_queue",
        "{base} takes changes only through its merge queue",
        "Add the pull request to the queue on GitHub; army notices when it has merged.",
    ),
    (
        "(merges|merge commits) are not allowed|must not contain merge commits|can't be rebased",
        "merge_method_disabled",
        "the merge method `{method}` cannot be used here",
        "Set `merge_method` in projects.yaml to one that the repository allows, then retry.",
    ),
    (
        "approving review|code owner|requested changes|changes requested",
        "review_required",
        "{base} requires an approving review on GitHub, and an approval in army is not one",
        "Have someone other than the pull request's author approve it on GitHub, then retry.",
    ),
    (
        "draft",
        "pull_is_draft",
        "the pull request is a draft",
        "Mark it ready for review on GitHub, then retry.",
    ),
    (
        "^behind|not up to date|out of date",
        "branch_behind",
        "{base} requires the branch to be up to date",
        "Press 'Update branch' on the pull request; army then checks and reviews the new commit.",
    ),
    (
        "required status check",
        "check_required",
        "{base} requires a status check that has not passed",
        "Make that check run and pass, or take it out of the branch's rules, then retry.",
    ),
    (
        "^dirty|conflict",
        "merge_conflict",
        "the branch conflicts with {base}",
        "Resolve the conflict on the branch, or reject the change so that the worker does.",
    ),
    (
        "^blocked|rule violation|protected branch|not authorized",
        "branch_protected",
        "a rule that protects {base} forbids it",
        "Meet that rule or let army's account bypass it, then retry; or merge by hand on GitHub.",
    ),
)


class Branches:
    _repo: Repo
    _merge_method: str

    def branch_head(self, branch: str) -> str | None:
        reply = self._repo.get(f"git/ref/heads/{quote(branch)}")
        if reply.status in (404, EMPTY_REPOSITORY):
            self._repo.details()  # Raises if it is the repository that is missing.
            return None
        return str(reply.expect(f"show the branch {branch}")["object"]["sha"])

    def delete_branch(self, branch: str) -> None:
        reply = self._repo.send("DELETE", f"git/refs/heads/{quote(branch)}")
        if "Reference does not exist" not in reply.message:
            reply.expect(f"delete the branch {branch}", 204, EMPTY_REPOSITORY)

    def merge(self, pull: Pull, *, branch: str, sha: str, target_head: str, title: str, message: str) -> str:
        if landed := _landed(raw := self._raw_pull(pull), pull, sha):
            return landed
        if raw["head"]["sha"] != sha:
            raise self._wrong_head(pull, branch, sha)
        # `sha` guards only the head, so the target is read as late as can be.
        if self.branch_head(pull.base) != target_head:
            raise _moved(f"{pull.base} is no longer at {target_head[:7]}")
        fields = {"sha": sha, "merge_method": self._merge_method, "commit_title": title, "commit_message": message}
        try:
            reply = self._repo.send("PUT", f"pulls/{pull.number}/merge", fields)
        except Unavailable:
            with suppress(Unavailable):  # It may have merged, with only the reply lost.
                if landed := _landed(self._raw_pull(pull), pull, sha):
                    return landed
            raise
        if reply.status == 200 and reply.data["merged"]:
            return str(reply.data["sha"])
        if landed := _landed(raw := self._raw_pull(pull), pull, sha):
            return landed
        raise self._wrong_head(pull, branch, sha) if reply.status == 409 else self._explain(reply, raw, pull)

    def _raw_pull(self, pull: Pull) -> Json:
        return dict(self._repo.get(f"pulls/{pull.number}").expect(f"show pull request #{pull.number}"))

    def _wrong_head(self, pull: Pull, branch: str, sha: str) -> ArmyError:
        if self.branch_head(branch) != sha:
            return _moved(f"{branch} is no longer at {sha[:7]}")
        return _not_yet(f"Pull request #{pull.number} does not show the latest push yet")

    def _explain(self, reply: Reply, raw: Json, pull: Pull) -> ArmyError:
        said, refusal = reply.message, f"GitHub did not merge #{pull.number}"
        if "Base branch was modified" in said:
            return _moved(f"{pull.base} changed while GitHub was merging")
        if re.search(r"status checks? .*(in progress|pending|queued)", said):
            return _not_yet(f"{refusal} while a required check runs ({said})")
        state = raw["mergeable_state"] if reply.status == 405 else ""
        # Of a branch that is behind, GitHub says only that a required check "is expected".
        for evidence in (state,) if state == "behind" and "status check" in said else (said, state):
            for words, code, cause, fix in _RULES:
                if re.search(words, evidence, re.IGNORECASE):
                    cause = cause.format(base=pull.base, method=self._merge_method)
                    return Refused(code, f"{refusal}: {cause}. GitHub says: {said}.", fix)
        if reply.status in (403, 404):
            fix = "Give the token write access to Contents (and Workflows, if those change), then retry."
            return Refused("forge_forbidden", f"{refusal}: the token may not. GitHub says: {said}.", fix)
        if reply.status == 405 and raw["mergeable"] is None:
            return _not_yet(f"GitHub is still working out whether #{pull.number} can be merged")
        return Refused("merge_refused", f"{refusal}: {said}.", f"Look at {raw['html_url']}, fix that, then retry.")


def _landed(raw: Json, pull: Pull, sha: str) -> str | None:
    """The merge commit if `sha` has landed, None if it still can, and otherwise `Moved`."""
    if raw["base"]["ref"] != pull.base:
        raise _moved(f"Pull request #{pull.number} now targets {raw['base']['ref']}, not {pull.base}")
    if raw["merged"] and raw["head"]["sha"] == sha:
        return str(raw["merge_commit_sha"])
    if raw["state"] != "open":
        raise _moved(f"Pull request #{pull.number} was {'merged at another commit' if raw['merged'] else 'closed'}")
    return None


def _moved(what: str) -> Moved:
    return Moved("moved", f"{what}; army merged nothing.", "army looks at the task again by itself.")


def _not_yet(what: str) -> Unavailable:
    return Unavailable("forge_lagging", f"{what}.", "army tries again by itself.", not_before=time.time() + 2)
