"""What a repository's rules mean for army, in plain words, for `doctor`."""

from collections.abc import Iterator

from army.config.schema import Project
from army.core.findings import Finding, fail, ok, warn
from army.core.forge_types import Rules
from army.forge.github.repo import Repo
from army.forge.github.rules import CLOSED_BRANCH, read_rules, rulesets_for

_SIGN = "Set `commit.gpgsign true` in your git configuration, with a key that GitHub knows and that needs no prompt."
_ON_ARMYS_BRANCHES = {
    "creation": "forbids creating them, so army can push nothing",
    "update": "forbids updating them, so army can push no second commit",
    "pull_request": "takes changes to them only by pull request, so army can push no second commit",
    "required_status_checks": "requires checks before a push, which a new commit cannot have passed",
    "merge_queue": "puts a merge queue on them, so army can push no second commit",
    "required_signatures": "requires signed commits there, and army signs only if your git does",
    "required_linear_history": "forbids merge commits there, so army cannot merge the base into a branch",
    "deletion": "forbids deleting them, so they stay after the merge",
}


def probe_rules(repo: Repo, project: Project) -> Iterator[Finding]:
    base, name = project.base or repo.details()["default_branch"], project.name
    rules = read_rules(repo, base)
    if rules == Rules(is_protected=rules.is_protected):
        yield ok(name, f"No rule on {base} stands between an approval and the merge.")
    else:
        yield from _reviews(rules, name, base, repo.account()["login"], is_app=bool(repo.client.login.bot))
        yield from _commits(rules, project, base)
        yield ok(name, _who_may_bypass(project.bypass_rules))
    if rules.unread:
        effect = (
            "So army merges only on an approval that may bypass them"
            if repo.is_admin()
            else "So a task may not say which one it waits for"
        )
        message = f"Not all the rules of {base} can be read ({rules.unread}). {effect}."
        yield warn(name, message, "Give the token Administration: read; only an admin's token or an App can have that.")
    for kind in dict.fromkeys(rule["type"] for rule in rulesets_for(repo, "army/issue-1")):
        if effect := _ON_ARMYS_BRANCHES.get(
            kind, f"has the rule `{kind}`, which a push must meet" * kind.endswith("_pattern")
        ):
            yield warn(
                name,
                f"A ruleset covers army's branches, `army/*`. It {effect}.",
                "Exclude `army/*` from that ruleset, or let army's account bypass it.",
            )


def _reviews(rules: Rules, name: str, base: str, account: str, *, is_app: bool) -> Iterator[Finding]:
    if rules.reviews:
        count = f"{rules.reviews} approving review{'s' * (rules.reviews > 1)}"
        message = f"{base} requires {count} on GitHub, and an approval in army is not one."
        if is_app:
            yield ok(name, f"{message} The pull requests are {account}'s, so you can review them.")
        else:
            message += f" {account}, whose token this is, cannot approve their own pull request."
            yield warn(name, message, "Name others in `reviewers`, or give army a GitHub App (docs/github.md).")
    if rules.code_owners:
        yield ok(name, f"{base} requires a code owner's review of the files that have one. A task waits for it.")
    if rules.last_push_approval:
        yield ok(name, f"{base} requires a review of the last push, so each new commit of army's needs another.")
    if rules.resolved_conversations:
        yield ok(name, f"{base} requires resolved conversations. army resolves none, so a task waits for a person to.")


def _commits(rules: Rules, project: Project, base: str) -> Iterator[Finding]:
    name, method = project.name, project.merge_method
    if rules.checks:
        yield ok(name, f"{base} requires these checks: {', '.join(rules.checks)}. Any other red check is only shown.")
    if rules.up_to_date:
        yield ok(name, f"{base} requires branches to be up to date. army merges it in, and the approval stands.")
    if rules.merge_queue:
        yield ok(name, f"{base} has a merge queue. army adds the approved commit to it, and follows it to its end.")
    if rules.signatures:
        yield warn(name, f"{base} requires signed commits, and army signs only if your git does.", _SIGN)
    why = "requires a linear history" if rules.linear_history else "limits the merge methods"
    if method not in rules.methods and not rules.merge_queue:
        yield fail(
            name, f"{base} {why}, which rules out `{method}`.", f"Set `merge_method` to {' or '.join(rules.methods)}."
        )
    elif rules.linear_history:
        yield ok(name, f"{base} {why}, which `merge_method: {method}` keeps.")
    if closed := [each for each in rules.others if each in CLOSED_BRANCH.values()]:
        message = f"{base} has {closed[0]}, so army can merge only by bypassing its rules."
        yield warn(name, message, "Lift the rule, or let army's account bypass it and see `bypass_rules`.")
    if others := [each for each in rules.others if each not in closed]:
        yield ok(name, f"{base} also has these rules, on which army takes GitHub's word: {', '.join(others)}.")


def _who_may_bypass(setting: bool | None) -> str:
    if setting is None:
        return "Only an admin's own approval merges past these rules. `bypass_rules: false` stops that too."
    if setting:
        return "With `bypass_rules: true`, any approval merges past these rules if GitHub lets the token."
    return "With `bypass_rules: false`, army never merges past these rules."
