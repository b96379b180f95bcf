"""The stand-in's state as GitHub's JSON. Required fields that mean nothing here are filled in from the schema."""

import zlib

from support.github.model import Pull


def user(login):
    if login is None:
        return None
    return {"login": login, "id": zlib.crc32(login.encode()), "type": "Bot" if login.endswith("[bot]") else "User"}


def repository(repo):
    owner, name = repo.name.split("/")
    return {
        "id": repo.id,
        "name": name,
        "full_name": repo.name,
        "owner": user(owner),
        "html_url": repo.url,
        "clone_url": f"{repo.url}.git",
        "default_branch": repo.default_branch,
        "archived": False,
        "permissions": {"admin": repo.is_admins_token, "push": True, "pull": True},
        "has_issues": True,
        "allow_squash_merge": "squash" in repo.merge_methods,
        "allow_merge_commit": "merge" in repo.merge_methods,
        "allow_rebase_merge": "rebase" in repo.merge_methods,
    }


def labels(names):
    return [{"name": name, "color": "ededed"} for name in names]


def _thread(repo, item):
    return {
        "id": item.id,
        "number": item.number,
        "title": item.title,
        "body": item.body or None,
        "user": user(item.by),
        "state": item.state,
        "labels": labels(item.labels if item.listed_labels is None else item.listed_labels),
        "html_url": f"{repo.url}/{'pull' if isinstance(item, Pull) else 'issues'}/{item.number}",
        "created_at": item.at,
        "updated_at": item.updated_at,
    }


def issue(repo, item):
    return _thread(repo, item) | {
        "state_reason": item.reason,
        "closed_by": user(item.closed_by),
        "comments": len(item.comments),
        "repository_url": f"{repo.hub.api}/repos/{repo.name}",
        **({"pull_request": {"html_url": f"{repo.url}/pull/{item.number}"}} if isinstance(item, Pull) else {}),
    }


def pull(repo, item):
    """As in a list."""
    source = repository(repo) | ({"id": repo.id + 10**6} if item.fork else {})
    return _thread(repo, item) | {
        "head": {"ref": item.branch, "sha": repo.pull_head(item), "repo": source},
        "base": {"ref": item.base, "sha": repo.head(item.base) or "0" * 40, "repo": repository(repo)},
        "node_id": f"PR_{repo.id}_{item.number}",
        "requested_reviewers": [user(login) for login in item.requested_reviewers],
        "draft": item.draft,
        "merged_at": item.updated_at if item.merge_sha else None,
        "merge_commit_sha": item.merge_sha or "7" * 40,  # A trial commit until the merge.
    }


def comment(item):
    return {"id": item.id, "user": user(item.by), "body": item.body, "created_at": item.at} | {
        "updated_at": item.updated_at
    }


def review(item):
    return {"id": item.id, "user": user(item.by), "state": item.state, "body": item.body} | {
        "submitted_at": item.at,
        "commit_id": item.sha,
    }


def timeline(item):
    events = item.events[: item.listed_events]
    entries = [{"id": e.id, "event": e.kind, "actor": user(e.by), "created_at": e.at} | e.detail for e in events]
    entries += [comment(each) | {"event": "commented", "actor": user(each.by)} for each in item.comments]
    for each in getattr(item, "reviews", ()):
        entries.append(review(each) | {"event": "reviewed", "state": each.state.lower()})
    commits = [{"event": "committed", "verification": {"verified": False}}] * isinstance(item, Pull)
    return commits + sorted(entries, key=lambda entry: entry["id"])


def job_id(repo, run, job):
    key = (run.attempt if job.via == "actions" else 1, job.workflow, job.run, job.name, job.state == "cancelled")
    return _id(repo, run, key)


def _id(repo, run, key):
    return run.ids.get(key) or run.ids.setdefault(key, repo.hub.next_id())


def run_id(repo, run, job):
    """Of the workflow run that the job belongs to, and of its check suite."""
    return _id(repo, run, (job.workflow, job.run))


def _progress(state):
    done = state not in ("pending", "waiting")
    return {"status": "completed" if done else "in_progress", "conclusion": state if done else None}


def job(repo, run, item):
    """A check run, which is also a job of Actions."""
    id = job_id(repo, run, item)
    is_actions = item.via == "actions"
    return _progress(item.state) | {
        "id": id,
        "name": item.name,
        "head_sha": run.sha,
        "started_at": run.at,
        "html_url": f"{repo.url}/runs/{id}",
        "details_url": item.url,
        "check_suite": {"id": run_id(repo, run, item) if is_actions else 1},
        "app": {"slug": "github-actions" if is_actions else "other-ci"},
        "output": {"title": None, "summary": None if is_actions else item.log, "text": None}
        | {"annotations_count": int(item.state == "failure")},
    }


def workflow_runs(repo, run):
    jobs = {}
    for each in run.jobs:
        if each.via == "actions":
            jobs.setdefault(run_id(repo, run, each), []).append(each)
    return [_workflow_run(repo, run, id, its_jobs) for id, its_jobs in sorted(jobs.items(), reverse=True)]


def _workflow_run(repo, run, id, jobs):
    states = ["success" if each.continue_on_error and each.state == "failure" else each.state for each in jobs]
    worst = ("pending", "waiting", "startup_failure", "failure", "timed_out", "action_required", "success", "cancelled")
    return _progress(next((state for state in worst if state in states), "skipped")) | {
        "id": id,
        "check_suite_id": id,
        "workflow_id": zlib.crc32(jobs[0].workflow.encode()),
        "name": jobs[0].workflow,
        "head_sha": run.sha,
        "run_attempt": run.attempt,
        "created_at": run.at,
        "html_url": f"{repo.url}/actions/runs/{id}",
    }
