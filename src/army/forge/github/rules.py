"""A branch's rules, which GitHub keeps in two systems: branch protection, and rulesets. Both apply."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote

from army.catalogue import Phrase
from army.core.errors import Refused, Unavailable
from army.core.forge_types import Rules
from army.forge.github.repo import Repo
from army.forge.github.wire import Json

OWN_CHECK = "army"
"""The context of army's commit status."""
CLOSED_BRANCH = {"update": "restricted updates", "lock_branch": "a lock"}
"""The rules that no pull request can meet, and what army calls them."""
_NOT_IN_THE_PLAN = "Upgrade to GitHub"
_HARMLESS = ("creation", "deletion", "non_fast_forward", "copilot_code_review")
# What REST keeps from all but admins; and a merge queue and deployments, which REST shows only in a ruleset.
_VISIBLE = """query($owner:String!,$name:String!,$branch:String!,$isAdmin:Boolean!){repository(owner:$owner,name:$name){
mergeQueue(branch:$branch){id} ref(qualifiedName:$branch){branchProtectionRule@include(if:$isAdmin){requiresDeployments}
refUpdateRule{requiredApprovingReviewCount requiresCodeOwnerReviews requiresConversationResolution
requiresLinearHistory requiresSignatures}}}}"""


def read_rules(repo: Repo, branch: str, *, for_free: bool = False) -> Rules:
    """`for_free` asks nothing that costs quota when it is unchanged: what was refused, and GraphQL."""
    rules = Rules()
    try:
        for rule in rulesets_for(repo, branch, for_free=for_free):
            rules = _with_rule(rules, rule["type"], rule.get("parameters") or {})
    except Refused as refusal:
        rules = replace(rules, unread=str(refusal.message).rstrip("."))
    summary = repo.get(f"branches/{quote(branch)}")
    if summary.status == 404:
        return rules
    found = summary.expect(Phrase("github.to.show_branch", branch=branch))
    # `protected` counts rulesets too.
    if found["protected"] and found.get("protection", {}).get("enabled", True):
        rules = _with_protection(rules, repo, branch, found.get("protection", {}), for_free)
    if OWN_CHECK in rules.checks:
        rules = replace(rules, others=(*rules.others, f"the check `{OWN_CHECK}`"))
    return replace(rules, checks=tuple(name for name in dict.fromkeys(rules.checks) if name != OWN_CHECK))


def rulesets_for(repo: Repo, branch: str, *, for_free: bool = False) -> list[Json]:
    """The rules of all rulesets that cover the branch, whether or not it exists."""
    path, doing = f"rules/branches/{quote(branch)}", Phrase("github.to.show_rules", branch=branch)
    reply = repo.get_unless_refused(f"{path}?per_page=100", ask_again=not for_free)
    if reply.status == 404 or _NOT_IN_THE_PLAN in reply.message:  # An older server, or a plan without them.
        return []
    first: list[Json] = reply.expect(doing)
    return repo.every(path, doing) if "link" in reply.headers else first


def _with_protection(rules: Rules, repo: Repo, branch: str, summary: Json, for_free: bool) -> Rules:
    reply = repo.get_unless_refused(f"branches/{quote(branch)}/protection", ask_again=not for_free)
    if "not protected" in reply.message or _NOT_IN_THE_PLAN in reply.message:
        return rules
    if reply.status != 200:  # Only admins may read it. The summary still names the checks.
        rules = replace(rules, unread=f"GitHub answers: {reply.message}")
    protection = reply.data if reply.status == 200 else summary
    checks = protection.get("required_status_checks") or {}
    names = [*checks.get("contexts", ()), *(each["context"] for each in checks.get("checks", ()))]
    reviews = protection.get("required_pull_request_reviews") or {}
    visible = _visible(repo, branch, for_free=for_free, is_admin=reply.status == 200)
    ref = visible.get("ref") or {}
    seen = (ref.get("refUpdateRule") or {}) | (ref.get("branchProtectionRule") or {})

    def is_on(name: str, in_graphql: str = "") -> bool:
        return bool((protection.get(name) or {}).get("enabled") or seen.get(in_graphql))

    count = reviews.get("required_approving_review_count") or seen.get("requiredApprovingReviewCount")
    owners = reviews.get("require_code_owner_reviews") or seen.get("requiresCodeOwnerReviews")
    resolved = is_on("required_conversation_resolution", "requiresConversationResolution")
    as_in_a_ruleset = {
        "required_approving_review_count": count,
        "require_code_owner_review": owners,
        "require_last_push_approval": reviews.get("require_last_push_approval"),
        "required_review_thread_resolution": resolved,
    }
    rules = _with_rule(rules, "pull_request", as_in_a_ruleset)
    switches = {
        "required_signatures": is_on("required_signatures", "requiresSignatures"),
        "required_linear_history": is_on("required_linear_history", "requiresLinearHistory"),
        "merge_queue": visible.get("mergeQueue"),
        "required_deployments": seen.get("requiresDeployments"),
        "lock_branch": is_on("lock_branch"),
        "push_restrictions": protection.get("restrictions"),
    }
    for kind in filter(switches.get, switches):
        rules = _with_rule(rules, kind, {})
    up_to_date = rules.up_to_date or bool(checks.get("strict"))
    return replace(rules, is_protected=True, checks=(*rules.checks, *names), up_to_date=up_to_date)


def _visible(repo: Repo, branch: str, *, for_free: bool, is_admin: bool) -> Json:
    """The last answer, if GraphQL gives none now: an older server lacks these fields."""
    if not for_free:
        owner, name = repo.name.split("/")
        with suppress(Refused, Unavailable):
            doing = Phrase("github.to.show_rules", branch=branch)
            answer = repo.client.graphql(_VISIBLE, doing, owner=owner, name=name, branch=branch, isAdmin=is_admin)
            repo.remember(f"rules of {branch}", answer.get("repository") or {})
    return repo.recall(f"rules of {branch}")


def _with_rule(rules: Rules, kind: str, given: Json) -> Rules:
    """`kind` and `given` are as in a ruleset. Of two rules for one thing, the stricter holds."""
    match kind:
        case "pull_request":
            allowed = given.get("allowed_merge_methods") or rules.methods
            return replace(
                rules,
                reviews=max(rules.reviews, given.get("required_approving_review_count") or 0),
                code_owners=rules.code_owners or bool(given.get("require_code_owner_review")),
                last_push_approval=rules.last_push_approval or bool(given.get("require_last_push_approval")),
                resolved_conversations=rules.resolved_conversations
                or bool(given.get("required_review_thread_resolution")),
                methods=tuple(method for method in rules.methods if method in allowed),
                others=(*rules.others, *["required reviewers"] * bool(given.get("required_reviewers"))),
            )
        case "required_status_checks":
            names = (each["context"] for each in given.get("required_status_checks", ()))
            is_strict = bool(given.get("strict_required_status_checks_policy"))
            return replace(rules, checks=(*rules.checks, *names), up_to_date=rules.up_to_date or is_strict)
        case "required_linear_history":
            return replace(rules, linear_history=True, methods=tuple(each for each in rules.methods if each != "merge"))
        case "required_signatures":
            return replace(rules, signatures=True)
        case "merge_queue":
            return replace(rules, merge_queue=True)
    name = CLOSED_BRANCH.get(kind) or kind.replace("_", " ")
    return rules if kind in _HARMLESS else replace(rules, others=(*rules.others, name))
