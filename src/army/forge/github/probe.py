"""Trying each permission without changing anything."""

from collections.abc import Iterator
from urllib.parse import quote

from army.config.schema import Project
from army.core.errors import Refused
from army.core.findings import Finding, fail, ok, warn
from army.forge.github.probe_rules import probe_rules
from army.forge.github.projects import Board
from army.forge.github.repo import Repo

# GitHub checks the permission before the request. These name nothing, so a token that may write is told 422 or 404.
_WRITES = (
    ("Contents: write", "git/refs", (409, 422), "push or merge"),
    ("Issues: write", "labels", (422,), "label, comment on or close issues"),
    ("Pull requests: write", "pulls", (422,), "open pull requests"),
    ("Commit statuses: write", f"statuses/{'0' * 40}", (409, 422), "show its verdict on a commit"),
    ("Actions: write", "actions/runs/0/rerun-failed-jobs", (404,), "run a failed CI job again"),
)
_ALLOWS = {"squash": "allow_squash_merge", "merge": "allow_merge_commit", "rebase": "allow_rebase_merge"}


def probe(repo: Repo, project: Project) -> Iterator[Finding]:
    details, name = repo.details(fresh=True), project.name
    repo.remember("checks refused", {})  # The permission may have been given since.
    yield from _settings(repo, project)
    granted = []
    for permission, path, allowed, ability in _WRITES:
        if (reply := repo.send("POST", path, {})).status in allowed:
            granted.append(permission)
        else:  # Without Actions, a red CI job is only not run a second time.
            problem = f"{permission}: army cannot {ability} (GitHub says: {reply.message})."
            yield (warn if permission == "Actions: write" else fail)(name, problem, "Give the token this permission.")
    # Either will do. A fine-grained token can never read check runs; 409 and 422 come from an empty repository.
    paths = (f"commits/{quote(details['default_branch'])}/check-runs?per_page=1", "actions/runs?per_page=1")
    if any(repo.get(path).status in (200, 409, 422) for path in paths):
        granted.append("Checks or Actions: read")
    else:
        yield fail(name, "army cannot read CI, so its result is always unknown.", "Give the token Actions: read.")
    if granted:
        yield ok(name, f"GitHub allows, on {repo.name}: {'; '.join(granted)}.")
    yield from probe_rules(repo, project)
    if project.github_project:
        yield _project_board(repo, project.name, project.github_project)


def _project_board(repo: Repo, name: str, url: str) -> Finding:
    try:
        Board(repo, url).status_field()
    except Refused as refusal:
        return warn(name, refusal.message, refusal.next)
    return ok(name, f"{url} can be read, and has a Status field. Moving a card was not tried.")


def _settings(repo: Repo, project: Project) -> Iterator[Finding]:
    details, name = repo.details(), project.name
    if details["archived"]:
        yield fail(name, f"{repo.name} is archived.", "Unarchive it in its settings.")
    if not details["has_issues"]:
        yield fail(name, f"{repo.name} has Issues turned off.", "Turn them on in its settings.")
    if details.get(_ALLOWS[project.merge_method]) is False:  # Absent for a token that may not merge at all.
        allowed = " or ".join(method for method, setting in _ALLOWS.items() if details.get(setting))
        problem = f"{repo.name} does not allow the merge method `{project.merge_method}`."
        yield fail(name, problem, f"Set `merge_method` to {allowed}.")
