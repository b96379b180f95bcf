"""CI, which GitHub keeps in two systems: commit statuses, and check runs (among them the jobs of Actions)."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, TypeVar

from army.catalogue import Phrase
from army.config.schema import Project
from army.core.ci import JobState, Result, sum_up
from army.core.errors import Refused
from army.core.forge_types import Ci, CiJob
from army.forge.github.cache import DAY
from army.forge.github.client import PAGE_SIZE
from army.forge.github.downloads import log_tail
from army.forge.github.repo import Repo
from army.forge.github.rules import OWN_CHECK, read_rules
from army.forge.github.wire import Json, epoch
from army.text.escape import one_line

T = TypeVar("T")

LONGEST_DESCRIPTION = 140
_STATES: dict[str, JobState] = {
    "success": "passed",
    **dict.fromkeys(("skipped", "neutral"), "skipped"),
    **dict.fromkeys(("failure", "error", "timed_out", "startup_failure"), "failed"),
    "cancelled": "cancelled",
    **dict.fromkeys(("pending", "queued", "in_progress", "requested"), "running"),
    **dict.fromkeys(("action_required", "waiting"), "needs_approval"),
}
_RED = ("failed", "cancelled")


class Checks:
    """A job's id starts with its kind: `status`, `check`, `job` (of Actions) or `run` (a whole workflow)."""

    _repo: Repo
    _project: Project

    def set_status(self, sha: str, state: Literal["pending", "success", "failure"], description: str) -> None:
        # GitHub refuses four-byte characters here, and more than 1,000 statuses on a commit.
        description = one_line(re.sub("[\U00010000-\U0010ffff]", "", description), LONGEST_DESCRIPTION)
        fields = {"state": state, "description": description, "context": OWN_CHECK}
        if self._repo.recall(f"status of {sha}") != fields:
            self._repo.remember(f"status of {sha}", {})  # Unknown, should the reply be lost.
            reply = self._repo.send("POST", f"statuses/{sha}", fields)
            reply.expect(Phrase("github.to.set_status", sha=sha[:7]), 201)
            self._repo.remember(f"status of {sha}", fields)

    def ci(self, sha: str, *, expected: bool = False) -> Ci:
        statuses, checks = _if_allowed(self._statuses, sha), self._check_runs(sha)
        uses_actions = expected or checks is None or any(map(_is_actions, checks))
        return self._summed_up(statuses, checks, _if_allowed(self._runs, sha) if uses_actions else None)

    def ci_is_unchanged(self, sha: str, known: Ci) -> bool:
        """In two requests, for a poll. Its own list shows the workflow runs' changes, and it reads the rules too."""
        statuses, checks = _if_allowed(self._statuses, sha), self._check_runs(sha)
        if known.runs is None:
            runs = None
        elif checks is not None and (last := self._repo.last_seen(f"actions/runs?head_sha={sha}&per_page={PAGE_SIZE}")):
            runs = last["workflow_runs"]
        else:
            runs = _if_allowed(self._runs, sha)
        return self._summed_up(statuses, checks, runs, known.required) == known

    def _summed_up(
        self,
        statuses: list[Result] | None,
        checks: list[Json] | None,
        runs: list[Json] | None,
        required: Sequence[str] | None = None,
    ) -> Ci:
        """None is what could not be read. Unless `required` is given, the rules are read once something is red."""
        if checks is not None:
            jobs = _from_check_runs(checks, runs or [])
        else:
            jobs = [job for run in _newest_runs(runs or []) for job in self._jobs_of(run)]
        sources = {"commit statuses": statuses, "check runs or Actions runs": runs if checks is None else checks}
        unread = [f"the token may not read {name}" for name, found in sources.items() if found is None]
        results = [*(statuses or ()), *jobs]
        if required is None and any(each.state in _RED for each in results):
            base = self._project.base or self._repo.details()["default_branch"]
            required = read_rules(self._repo, base, for_free=True).checks
        ci = sum_up(results, unread=unread, ignore=self._project.ci_ignore, required=required or ())
        running = (each.job.id for each in results if each.state == "running" and ci.outcome == "pending")
        return replace(
            ci,
            runs_elsewhere=any(job.startswith(("status:", "check:")) for job in running),
            is_partial=checks is None,
            runs=None if runs is None else tuple(map(run_version, runs)),
        )

    def ci_log(self, job: CiJob) -> str:
        kind, number, *_ = job.id.split(":")
        if kind == "job":
            location = self._repo.get(f"actions/jobs/{number}/logs").headers.get("location")
            if location and (tail := log_tail(location)):
                return tail
        report = self._check_report(number) if kind in ("job", "check") else ""
        where = f" It is at {job.url}" if job.url else ""
        return report or f"{job.name} failed, and army cannot read its log.{where}"

    def rerun_ci(self, sha: str, jobs: Sequence[CiJob]) -> bool:
        # Only Actions can be run again: a status has no such call, and a check run has it only for its own App.
        wanted = {job.id for job in jobs if job.id.startswith(("job:", "run:"))}
        started = False
        for run in (_if_allowed(self._runs, sha) if wanted else None) or ():
            if _state(run) in _RED and wanted & {each.job.id for each in (_from_run(run), *self._jobs_of(run))}:
                reply = self._repo.send("POST", f"actions/runs/{run['id']}/rerun-failed-jobs", {})
                started |= reply.status == 201
            else:
                started |= run.get("run_attempt", 1) > 1  # This call has been made before.
        return started

    def _statuses(self, sha: str) -> list[Result]:
        # The combined `state` is of no use: it counts army's status, and is `pending` when there is none at all.
        return [
            Result(
                job=CiJob(id=f"status:{raw['id']}", name=raw["context"], url=raw["target_url"]),
                state=_STATES[raw["state"]],
                started_at=epoch(raw["created_at"]),
                link=raw["target_url"],
            )
            for raw in self._repo.every(f"commits/{sha}/status", Phrase("github.to.show_statuses"), under="statuses")
            if raw["context"].lower().partition("/")[0] != OWN_CHECK
        ]

    def _check_runs(self, sha: str) -> list[Json] | None:
        """None for a token that may not read them, as no fine-grained one may. Each refusal costs quota."""
        if 0 <= time.time() - self._repo.recall("checks refused").get("at", 0) < DAY:
            return None
        try:
            return self._repo.every(f"commits/{sha}/check-runs", Phrase("github.to.show_checks"), under="check_runs")
        except Refused as refusal:
            if refusal.code == "forge_forbidden":
                self._repo.remember("checks refused", {"at": time.time()})
            return None

    def _runs(self, sha: str) -> list[Json]:
        return self._repo.every("actions/runs", Phrase("github.to.show_runs"), under="workflow_runs", head_sha=sha)

    def _jobs_of(self, run: Json) -> list[Result]:
        """The run as one result, and a red one as its jobs."""
        if _state(run) not in _RED:
            return [_from_run(run)]
        jobs = self._repo.every(f"actions/runs/{run['id']}/jobs", Phrase("github.to.show_jobs"), under="jobs")
        return [_from_job(raw, "job", run) for raw in jobs] or [_from_run(run)]

    def _check_report(self, number: str) -> str:
        reply = self._repo.get(f"check-runs/{number}")
        if reply.status != 200:
            return ""
        output = reply.data["output"]
        path = f"check-runs/{number}/annotations"
        notes = self._repo.every(path, Phrase("github.to.show_annotations")) if output["annotations_count"] else []
        lines = [f"{note['path']}:{note['start_line']}: {note['message']}" for note in notes]
        return "\n".join(filter(None, (output["title"], output["summary"], output["text"], *lines)))


def run_version(run: Json) -> str:
    return f"{run['id']} {run.get('run_attempt', 1)} {run['status']} {run['conclusion']}"


def _from_check_runs(checks: list[Json], runs: list[Json]) -> list[Result]:
    by_suite = {run.get("check_suite_id"): run for run in runs}
    jobs = [_from_job(raw, "job" if _is_actions(raw) else "check", by_suite.get(_suite(raw))) for raw in checks]
    # A run has no check runs while it awaits approval or if its file is broken, and none for a job that needs another.
    suites, has_running = set(map(_suite, checks)), any(each.state == "running" for each in jobs)
    unseen = (
        run
        for run in _newest_runs(runs)
        if run.get("check_suite_id") not in suites or (_state(run) == "running" and not has_running)
    )
    return [*jobs, *map(_from_run, unseen)]


def _newest_runs(runs: list[Json]) -> list[Json]:
    """The last of each workflow. With `cancel-in-progress`, a commit's two runs may cancel either one."""
    ranked = sorted(runs, key=lambda run: (_state(run) not in ("cancelled", "skipped"), run["id"]))
    return list({run["workflow_id"]: run for run in ranked}.values())


def _from_job(raw: Json, kind: str, run: Json | None) -> Result:
    # Without the run, only the suite tells two workflows' jobs of one name apart.
    workflow = run["workflow_id"] if run else _suite(raw) if kind == "job" else (raw["app"] or {}).get("slug")
    return Result(
        job=CiJob(id=f"{kind}:{raw['id']}", name=raw["name"], url=raw["html_url"]),
        state=_state(raw),
        workflow=str(workflow),
        order=raw["id"],
        started_at=epoch(raw["started_at"]),
        may_fail=run is not None and _state(run) == "passed",
        link=raw["details_url"] if kind == "check" else None,
    )


def _from_run(raw: Json) -> Result:
    job = CiJob(id=f"run:{raw['id']}:{raw.get('run_attempt', 1)}", name=raw.get("name") or "CI", url=raw["html_url"])
    started_at = epoch(raw.get("run_started_at") or raw["created_at"])
    return Result(job=job, state=_state(raw), workflow=f"run of {raw['workflow_id']}", started_at=started_at)


def _state(raw: Json) -> JobState:
    return _STATES.get(raw["conclusion"] if raw["status"] == "completed" else raw["status"], "stale")


def _is_actions(check_run: Json) -> bool:
    return (check_run["app"] or {}).get("slug") == "github-actions"


def _suite(check_run: Json) -> int | None:
    return (check_run.get("check_suite") or {}).get("id")


def _if_allowed(read: Callable[[str], list[T]], sha: str) -> list[T] | None:
    try:
        return read(sha)
    except Refused:
        return None
