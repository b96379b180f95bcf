"""The routes of statuses, check runs and Actions."""

from support.github import shapes
from support.github.api import Redirect, route
from support.github.model import Refusal


def _jobs(repo, commit, *kinds):
    run = repo.ci_run(repo.head(commit) or commit)
    return [(run, job) for job in run.jobs if job.via in kinds and not _is_unseen(job)] if run else []


def _is_unseen(job):
    """A workflow that has not begun, or cannot, has no check runs."""
    return job.via == "actions" and job.state in ("waiting", "action_required", "startup_failure")


def _job(repo, id):
    for run in repo.runs.values():
        for job in run.jobs:
            if shapes.job_id(repo, run, job) == int(id):
                return run, job
    raise Refusal(404, "Not Found")


def _run(repo, id):
    for run in repo.runs.values():
        for shape in shapes.workflow_runs(repo, run):
            if shape["id"] == int(id):
                return run, shape
    raise Refusal(404, "Not Found")


@route("POST", "/statuses/{sha}", "statuses:write")
def create_status(repo, call, sha):
    description = call.body.get("description") or ""
    if len(description) > 140 or any(ord(character) > 0xFFFF for character in description):
        raise Refusal(422, "Validation Failed", {"field": "description", "code": "invalid"})
    status = {"id": repo.hub.next_id(), "target_url": None, "created_at": repo.hub.now()} | call.body
    repo.statuses.setdefault(sha, []).append(status)
    return 201, status


@route("GET", "/commits/{ref}/status", "statuses:read")
def get_combined_status(repo, call, commit):
    found = list({each["context"]: each for each in repo.statuses.get(commit, ())}.values())
    for run, job in _jobs(repo, commit, "status"):
        status = {"context": job.name, "state": job.state, "target_url": job.url, "created_at": run.at}
        found.append(status | {"id": shapes.job_id(repo, run, job)})
    states = {each["state"] for each in found}
    state = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
    return 200, {"state": state, "total_count": len(found), "statuses": found}


@route("GET", "/commits/{ref}/check-runs", "checks:read")
def list_check_runs(repo, call, commit):
    found = [shapes.job(repo, run, job) for run, job in _jobs(repo, commit, "actions", "check")]
    return 200, {"total_count": len(found), "check_runs": found}


@route("GET", "/check-runs/{check_run_id}", "checks:read")
def get_check_run(repo, call, id):
    return 200, shapes.job(repo, *_job(repo, id))


@route("GET", "/check-runs/{check_run_id}/annotations", "checks:read")
def list_annotations(repo, call, id):
    note = {"path": ".github", "start_line": 1, "message": "Process completed with exit code 1."}
    return 200, [note] if _job(repo, id)[1].state == "failure" else []


@route("GET", "/actions/runs", "actions:read")
def list_runs(repo, call):
    runs = [repo.ci_run(call.query["head_sha"])] if "head_sha" in call.query else reversed(repo.runs.values())
    found = [shape for run in runs if run for shape in shapes.workflow_runs(repo, run)]
    return 200, {"total_count": len(found), "workflow_runs": found}


@route("GET", "/actions/runs/{run_id}/jobs", "actions:read")
def list_jobs(repo, call, id):
    jobs = _jobs(repo, _run(repo, id)[0].sha, "actions")
    found = [shapes.job(repo, run, job) for run, job in jobs if shapes.run_id(repo, run, job) == int(id)]
    return 200, {"total_count": len(found), "jobs": found}


@route("GET", "/actions/jobs/{job_id}/logs", "actions:read")
def get_job_log(repo, call, id):
    lines = _job(repo, id)[1].log.splitlines()
    text = "\ufeff" + "".join(f"2026-01-01T00:00:00.0000000Z {line}\n" for line in lines)
    raise Redirect(repo.hub.store(text.encode(), "text/plain"), 302)


@route("POST", "/actions/runs/{run_id}/rerun-failed-jobs", "actions:write")
def rerun_failed_jobs(repo, call, id):
    run, shape = _run(repo, id)
    if shape["status"] != "completed":
        raise Refusal(403, "This workflow is already running")
    repo.rerun(run.sha)
    return 201, {}
