"""The routes of branch protection, rulesets and the merge queue."""

from support.github.api import route
from support.github.model import Refusal
from support.github.rules import obstacle

UPGRADE = "Upgrade to GitHub Pro or make this repository public to enable this feature."


def _rules(repo):
    """As a ruleset has them."""
    reviews = {
        "required_approving_review_count": repo.required_reviews,
        "require_code_owner_review": bool(repo.code_owner),
        "required_review_thread_resolution": repo.require_resolution,
        "dismiss_stale_reviews_on_push": False,
        "require_last_push_approval": False,
    }
    checks = {
        "required_status_checks": [{"context": name} for name in repo.required_checks],
        "strict_required_status_checks_policy": repo.require_up_to_date,
    }
    with_parameters = {"pull_request": reviews, "required_status_checks": checks}
    plain = {
        "merge_queue": repo.merge_queue,
        "update": repo.restricts_updates,
        "required_signatures": repo.require_signatures,
        "required_linear_history": repo.linear_history,
        "required_deployments": repo.broken_rule or repo.awaits_deployment,
    }
    return [
        *({"type": kind, "parameters": given} for kind, given in with_parameters.items() if any(given.values())),
        *({"type": kind} for kind, is_on in plain.items() if is_on),
    ]


def _has(repo, branch, kind):
    return branch == repo.default_branch and repo.rules_in == kind and bool(_rules(repo))


def _checks(repo, branch):
    names = repo.required_checks if _has(repo, branch, "protection") else []
    return {"contexts": names, "checks": [{"context": name, "app_id": None} for name in names]}


@route("GET", "/rules/branches/{branch}", "metadata:read")
def get_rules(repo, call, branch):
    if repo.lacks:
        raise Refusal(403, UPGRADE) if repo.lacks == "plan" else Refusal(404, "Not Found")
    if branch.startswith("army/"):
        return 200, [{"type": kind} for kind in repo.army_branch_rules]
    return 200, _rules(repo) if _has(repo, branch, "ruleset") else []


@route("GET", "/branches/{branch}/protection", "administration:read")
def get_protection(repo, call, branch):
    if not (repo.is_admins_token or repo.hub.app):
        raise Refusal(404, "Not Found")
    if not _has(repo, branch, "protection"):
        raise Refusal(404, "Branch not protected")
    reviews = {
        "required_approving_review_count": repo.required_reviews,
        "require_code_owner_reviews": bool(repo.code_owner),
    }
    return 200, {
        "required_status_checks": _checks(repo, branch) | {"strict": repo.require_up_to_date},
        "required_pull_request_reviews": reviews,
        "enforce_admins": {"enabled": not repo.admins_pass},
        "required_conversation_resolution": {"enabled": repo.require_resolution},
        "required_signatures": {"enabled": repo.require_signatures},
        "required_linear_history": {"enabled": repo.linear_history},
        "lock_branch": {"enabled": bool(repo.broken_rule)},
    }


@route("GET", "/branches/{branch}", "contents:read")
def get_branch(repo, call, branch):
    if not (sha := repo.head(branch)):
        raise Refusal(404, "Branch not found")
    summary = {"enabled": _has(repo, branch, "protection"), "required_status_checks": _checks(repo, branch)}
    return 200, {
        "name": branch,
        "commit": {"sha": sha},
        "protected": _has(repo, branch, repo.rules_in),
        "protection": summary,
    }


def _enqueue(repo, pull, sha):
    """Why not, if it does not go in."""
    if sha != repo.head(pull.branch):
        return "Head branch was modified."
    state, refusal = obstacle(repo, pull)
    if not pull.queued and state in ("clean", "behind"):
        repo.enqueue(pull, repo.hub.account)
    return None if pull.queued else refusal


@route("PUT", "/pulls/{pull_number}/merge-async", "contents:write")
def merge_later(repo, call, number):
    if repo.lacks == "server":
        raise Refusal(404, "Not Found")
    if repo.issues[int(number)].queued:
        return 200, {"status": "enqueued", "details": {"message": "Already in the queue."}}
    details = {"message": "Accepted.", "uuid": call.body["sha"], "expected_head_sha": call.body["sha"]}
    return 202, {"status": "pending", "details": details | {"merge_method": "default", "merge_action": "merge_queue"}}


@route("GET", "/pulls/{pull_number}/merge-async/{uuid}", "contents:write")
def merge_result(repo, call, number, sha):
    refusal = _enqueue(repo, repo.issues[int(number)], sha)
    return 200, {"status": "failed" if refusal else "enqueued", "details": {"message": refusal or "Added."}}


def graphql(hub, query, variables):
    if "refUpdateRule" in query:
        repo = hub.repos[f"{variables['owner']}/{variables['name']}".lower()]
        rule = {
            "requiredApprovingReviewCount": repo.required_reviews,
            "requiresCodeOwnerReviews": bool(repo.code_owner),
        }
        bound = None if repo.is_admins_token and repo.admins_pass else rule  # It shows what holds for the viewer.
        ref = {"refUpdateRule": bound}
        if variables.get("isAdmin"):
            assert "administration:read" not in hub.denied, "GitHub would answer FORBIDDEN"
            ref["branchProtectionRule"] = {"requiresDeployments": repo.awaits_deployment}
        return {"data": {"repository": {"mergeQueue": {"id": "Q"} if repo.merge_queue else None, "ref": ref}}}
    _, repo_id, number = variables["id"].split("_")
    repo = next(each for each in hub.repos.values() if each.id == int(repo_id))
    pull = repo.issues[int(number)]
    if "enqueuePullRequest" in query:
        refusal = _enqueue(repo, pull, variables["sha"])
    else:
        refusal = repo.leave_queue(pull.number, merged=False, by=hub.account) if pull.queued else "Not in the queue."
    return {"data": {}, "errors": [{"type": "UNPROCESSABLE", "message": refusal}]} if refusal else {"data": {}}
