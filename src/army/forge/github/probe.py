"""Trying each permission without changing anything."""

from urllib.parse import quote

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


def probe(repo: Repo, merge_method: str) -> list[tuple[str, str | None]]:
    details = repo.details(fresh=True)
    found: list[tuple[str, str | None]] = [("Repository", _unusable(repo, merge_method))]
    for permission, path, allowed, ability in _WRITES:
        reply = repo.send("POST", path, {})
        problem = f"army cannot {ability} (GitHub says: {reply.message}). Give the token this permission."
        found.append((permission, None if reply.status in allowed else problem))
    # Either will do. A fine-grained token can never read check runs; 409 and 422 come from an empty repository.
    paths = (f"commits/{quote(details['default_branch'])}/check-runs?per_page=1", "actions/runs?per_page=1")
    sees_ci = any(repo.get(path).status in (200, 409, 422) for path in paths)
    problem = "army cannot read CI, so its result is always unknown. Give the token Actions: read."
    return [*found, ("Checks or Actions: read", None if sees_ci else problem)]


def _unusable(repo: Repo, merge_method: str) -> str | None:
    details = repo.details()
    if details["archived"]:
        return f"{repo.name} is archived. Unarchive it in its settings."
    if not details["has_issues"]:
        return f"{repo.name} has Issues turned off. Turn them on in its settings."
    if details.get(_ALLOWS[merge_method]) is False:  # Absent for a token that may not merge at all.
        allowed = " or ".join(method for method, setting in _ALLOWS.items() if details.get(setting))
        return f"{repo.name} does not allow the merge method `{merge_method}`. Set `merge_method` to {allowed}."
    return None
