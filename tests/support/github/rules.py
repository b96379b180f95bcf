"""What the default branch's rules say about a pull request. GitHub tells an admin the same as anyone."""


def obstacle(repo, pull):
    """The `mergeable_state`, and what a merge would be told."""
    base, head = repo.head(pull.base), repo.head(pull.branch)
    if pull.draft:
        return "draft", "Pull Request is still a draft"
    if not (head and repo.merged_tree(base, head)):
        return "dirty", "Pull Request is not mergeable"
    if pull.base != repo.default_branch:
        return "clean", None
    if repo.require_up_to_date and not repo.contains(head, base):
        return "behind", 'Required status check "test" is expected.'
    refusal = next(_broken_rules(repo, pull, head), None)
    return ("blocked", refusal) if refusal else ("clean", None)


def _broken_rules(repo, pull, head):
    latest = {review.by: review.state for review in pull.reviews if review.state != "COMMENTED"}
    approvers = [by for by, state in latest.items() if state == "APPROVED" and repo.roles.get(by) in ("admin", "write")]
    if len(approvers) < repo.required_reviews:
        yield f"At least {repo.required_reviews} approving review is required by reviewers with write access."
    if repo.code_owner and repo.code_owner not in approvers:
        yield f"Waiting on code owner review from {repo.code_owner}."
    states = {each["context"]: each["state"] for each in repo.statuses.get(head, ())}
    states |= {job.name: job.state for job in getattr(repo.ci_run(head), "jobs", ())}
    for name in repo.required_checks:
        if (state := states.get(name)) != "success":
            words = {None: "expected", "pending": "in progress"}.get(state, "failing")
            yield f'Required status check "{name}" is {words}.'
    if repo.require_resolution and not pull.resolved and any(review.inline for review in pull.reviews):
        yield "All comments must be resolved."
    if repo.require_signatures:
        yield "Repository rule violations found\n\nCommits must have verified signatures.\n\n"
    if repo.awaits_deployment:
        yield "Missing successful active staging deployment."
    if repo.restricts_updates:
        yield "Repository rule violations found\n\nCannot update this protected ref.\n\n"
    if repo.broken_rule:
        yield f"Repository rule violations found\n\n{repo.broken_rule}\n\n"
