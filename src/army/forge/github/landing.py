"""How a pull request stands with its target's rules, and GitHub's merge queue."""

import time

from army.catalogue import Phrase
from army.config.schema import Project
from army.core.errors import Refused
from army.core.forge_types import BRANCH_PREFIX, Pull, Rules, RuleVerdict, Standing
from army.forge.github.comments import read_timeline
from army.forge.github.repo import REMEMBER_SECONDS, Repo, login_of
from army.forge.github.rules import read_rules
from army.forge.github.wire import Json, lagging

_QUEUE_POLLS = (0.2, 0.5, 1, 2, 4)
_VERDICT_POLLS = (0.5, 1.5)
_VERDICTS: dict[str, RuleVerdict] = {
    "blocked": "blocked",
    "behind": "behind",
    "dirty": "conflict",
    "unknown": "unknown",
}
_ENQUEUE = """mutation($id:ID!,$sha:GitObjectID!){
enqueuePullRequest(input:{pullRequestId:$id,expectedHeadOid:$sha}){clientMutationId}}"""
_DEQUEUE = "mutation($id:ID!){dequeuePullRequest(input:{id:$id}){clientMutationId}}"


class Landing:
    _repo: Repo
    _project: Project

    def standing(self, pull: Pull) -> Standing:
        # A plan's own branch seldom has rules, and its subtasks land one after the other.
        unruled = f"no rules on {pull.base}"
        if (
            pull.base.startswith(BRANCH_PREFIX)
            and 0 <= time.time() - self._repo.recall(unruled).get("at", 0) < REMEMBER_SECONDS
        ):
            return Standing()
        if (rules := read_rules(self._repo, pull.base)) == Rules():
            self._repo.remember(unruled, {"at": time.time()})
            return Standing()
        raw = self._repo.pull(pull.number)
        for seconds in _VERDICT_POLLS:  # The first request only sets GitHub to work it out.
            if verdict_of(raw) == "unknown" and raw["state"] == "open" and rules.needs_forges_word:
                time.sleep(seconds)
                raw = self._repo.pull(pull.number)
        verdict = verdict_of(raw)
        doing = Phrase("github.to.show_reviews", number=pull.number)
        reviews = self._repo.every(f"pulls/{pull.number}/reviews", doing) if rules.reviews else []
        is_blocked = verdict == "blocked"
        inline = (
            self._repo.every(f"pulls/{pull.number}/comments", doing)
            if is_blocked and rules.resolved_conversations
            else []
        )
        timeline = read_timeline(self._repo, pull.number) if is_blocked and rules.signatures else []
        return Standing(
            rules=rules,
            verdict=verdict,
            method=self._project.merge_method,
            author=login_of(raw["user"]),
            approved_by=self._approvers(reviews),
            asked=(
                *map(login_of, raw.get("requested_reviewers") or ()),
                *(team["slug"] for team in raw.get("requested_teams") or ()),
            ),
            commenters=tuple(dict.fromkeys(login_of(each["user"]) for each in inline)),
            is_unsigned=any(not each["verification"]["verified"] for each in timeline if "verification" in each),
            token_is_admin=self._repo.is_admin(),
        )

    def is_admin(self, login: str) -> bool:
        return self._repo.permission(login) == "admin"

    def enqueue(self, pull: Pull, sha: str) -> None:
        path = f"pulls/{pull.number}/merge-async"
        doing = Phrase("github.to.enqueue", number=pull.number)
        reply = self._repo.send("PUT", path, {"sha": sha, "merge_action": "merge_queue"})
        if reply.status == 404:  # Enterprise Server has this only in GraphQL.
            if not pull.in_queue:
                self._repo.client.graphql(_ENQUEUE, doing, id=self._repo.pull(pull.number)["node_id"], sha=sha)
            return
        result = reply.expect(doing, 200, 202, 400, 409)  # 409: asked before, and still under way.
        for seconds in _QUEUE_POLLS:
            if result.get("status") == "pending":
                time.sleep(seconds)
                result = self._repo.get(f"{path}/{result['details']['uuid']}").expect(doing)
        if result.get("status") == "pending":
            raise lagging("github.forge_lagging.mergeable", number=pull.number)
        if result.get("status") not in ("enqueued", "merged"):
            said = result.get("details", result).get("message", "").rstrip(".")
            raise Refused("github.merge_refused", number=pull.number, said=said, url=pull.url)

    def dequeue(self, pull: Pull) -> None:
        try:
            doing = Phrase("github.to.dequeue", number=pull.number)
            self._repo.client.graphql(_DEQUEUE, doing, id=self._repo.pull(pull.number)["node_id"])
        except Refused:
            if is_in_queue(read_timeline(self._repo, pull.number)):
                raise

    def _approvers(self, reviews: list[Json]) -> tuple[str, ...]:
        """Whose last word is an approval. GitHub counts an App's too."""
        last = {login_of(each["user"]): each for each in reviews if each["state"] not in ("COMMENTED", "PENDING")}
        users = (each["user"] for each in last.values() if each["state"] == "APPROVED" and each["user"])
        return tuple(user["login"] for user in users if user.get("type") == "Bot" or self._repo.trusts(user))


def verdict_of(pull: Json) -> RuleVerdict:
    return _VERDICTS.get(pull["mergeable_state"], "clear")


def is_in_queue(timeline: list[Json]) -> bool:
    """The queue also announces that it lets go of a pull request when it has merged it."""
    moves = ("added_to_merge_queue", "removed_from_merge_queue")
    events = [item.get("event") for item in timeline]
    return "merged" in events or [each for each in events if each in moves][-1:] == [moves[0]]
