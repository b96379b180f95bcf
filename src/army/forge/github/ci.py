"""CI, which GitHub keeps in two systems: commit statuses, and check runs (among them the jobs of Actions)."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from army.catalogue import Phrase
from army.core.errors import Refused
from army.core.forge_types import Ci, CiJob
from army.forge.github.downloads import log_tail
from army.forge.github.repo import REMEMBER_SECONDS, Repo
from army.forge.github.wire import Json, epoch
from army.text.escape import one_line

T = TypeVar("T")

CONTEXT = "army"
LONGEST_DESCRIPTION = 140
_FAILED = ("failure", "error", "timed_out", "cancelled", "startup_failure")
_NO_RESULT = ("skipped", "neutral")
_DEPLOYMENT = re.compile(r"deploy|preview|vercel|netlify|\bpages\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Result:
    job: CiJob
    """Its id starts with its kind: `status`, `check`, `job` (of Actions) or `run` (a whole workflow)."""
    state: str
    """`pending`, or GitHub's conclusion."""
    started_at: float
    link: str | None = None


class Checks:
    _repo: Repo

    def set_status(self, sha: str, state: Literal["pending", "success", "failure"], description: str) -> None:
        # GitHub refuses four-byte characters here, and more than 1,000 statuses on a commit.
        description = one_line(re.sub("[\U00010000-\U0010ffff]", "", description), LONGEST_DESCRIPTION)
        fields = {"state": state, "description": description, "context": CONTEXT}
        if self._repo.recall(f"status of {sha}") != fields:
            self._repo.remember(f"status of {sha}", {})  # Unknown, should the reply be lost.
            self._repo.send("POST", f"statuses/{sha}", fields).expect(Phrase("github.to.set_status", sha=sha[:7]), 201)
            self._repo.remember(f"status of {sha}", fields)

    def ci(self, sha: str) -> Ci:
        statuses, checks = _if_allowed(self._statuses, sha), self._check_runs(sha)
        if checks is None:
            checks = _if_allowed(self._workflow_jobs, sha)
        elif any(each.job.id.startswith("job:") for each in checks) and all(each.state != "pending" for each in checks):
            # A job that needs another has no check run until that one has ended.
            checks += [run for run in map(_from_run, _if_allowed(self._runs, sha) or ()) if run.state == "pending"]
        sources = {"commit statuses": statuses, "check runs or Actions runs": checks}
        unread = [f"the token may not read {name}" for name, found in sources.items() if found is None]
        return _sum_up([*(statuses or ()), *(checks or ())], unread)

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
            failed = _from_run(run).state in _FAILED
            if failed and wanted & {each.job.id for each in (_from_run(run), *self._failed_jobs(run))}:
                reply = self._repo.send("POST", f"actions/runs/{run['id']}/rerun-failed-jobs", {})
                started |= reply.status == 201
            else:
                started |= run.get("run_attempt", 1) > 1  # This call has been made before.
        return started

    def _statuses(self, sha: str) -> list[_Result]:
        # The combined `state` is of no use: it counts army's status, and is `pending` when there is none at all.
        return [
            _Result(
                CiJob(id=f"status:{raw['id']}", name=raw["context"], url=raw["target_url"]),
                raw["state"],
                epoch(raw["created_at"]),
                raw["target_url"],
            )
            for raw in self._repo.every(f"commits/{sha}/status", Phrase("github.to.show_statuses"), under="statuses")
            if raw["context"].lower().partition("/")[0] != CONTEXT
        ]

    def _check_runs(self, sha: str) -> list[_Result] | None:
        """None for a token that may not read them, as no fine-grained one may."""
        if 0 <= time.time() - self._repo.recall("checks refused").get("at", 0) < REMEMBER_SECONDS:
            return None
        try:
            found = self._repo.every(f"commits/{sha}/check-runs", Phrase("github.to.show_checks"), under="check_runs")
        except Refused as refusal:
            if refusal.code == "forge_forbidden":
                self._repo.remember("checks refused", {"at": time.time()})
            return None
        is_job = [(raw["app"] or {}).get("slug") == "github-actions" for raw in found]
        return [_from_job(raw, "job" if job else "check") for raw, job in zip(found, is_job, strict=True)]

    def _runs(self, sha: str) -> list[Json]:
        return self._repo.every("actions/runs", Phrase("github.to.show_runs"), under="workflow_runs", head_sha=sha)

    def _failed_jobs(self, run: Json) -> list[_Result]:
        jobs = self._repo.every(f"actions/runs/{run['id']}/jobs", Phrase("github.to.show_jobs"), under="jobs")
        return [_from_job(raw, "job") for raw in jobs if raw["conclusion"] in _FAILED]

    def _workflow_jobs(self, sha: str) -> list[_Result]:
        """Each workflow run as one result, and a failed one as its failed jobs."""
        runs = {_from_run(run): run for run in self._runs(sha)}
        return [
            result
            for whole in _not_superseded(list(runs))
            for result in (whole.state in _FAILED and self._failed_jobs(runs[whole])) or [whole]
        ]

    def _check_report(self, number: str) -> str:
        reply = self._repo.get(f"check-runs/{number}")
        if reply.status != 200:
            return ""
        output = reply.data["output"]
        path = f"check-runs/{number}/annotations"
        notes = self._repo.every(path, Phrase("github.to.show_annotations")) if output["annotations_count"] else []
        lines = [f"{note['path']}:{note['start_line']}: {note['message']}" for note in notes]
        return "\n".join(filter(None, (output["title"], output["summary"], output["text"], *lines)))


def _if_allowed(read: Callable[[str], list[T]], sha: str) -> list[T] | None:
    try:
        return read(sha)
    except Refused:
        return None


def _state(raw: Json) -> str:
    return str(raw["conclusion"]) if raw["status"] == "completed" else "pending"


def _from_job(raw: Json, kind: str) -> _Result:
    job = CiJob(id=f"{kind}:{raw['id']}", name=raw["name"], url=raw["html_url"])
    return _Result(job, _state(raw), epoch(raw["started_at"]), raw["details_url"] if kind == "check" else None)


def _from_run(raw: Json) -> _Result:
    job = CiJob(id=f"run:{raw['id']}:{raw.get('run_attempt', 1)}", name=raw.get("name") or "CI", url=raw["html_url"])
    return _Result(job, _state(raw), epoch(raw.get("run_started_at") or raw["created_at"]))


def _not_superseded(results: list[_Result]) -> list[_Result]:
    """With `cancel-in-progress`, the run for a pull request cancels the one for the push of the same commit."""
    ran = {each.job.name for each in results if each.state not in ("cancelled", "skipped")}
    return [each for each in results if each.state != "cancelled" or each.job.name not in ran]


def _sum_up(results: list[_Result], unread: list[str]) -> Ci:
    results = _not_superseded(results)
    failed = tuple(each.job for each in results if each.state in _FAILED)
    passed = [each for each in results if each.state == "success"]
    links = (each.link for each in passed if _DEPLOYMENT.search(each.job.name))
    preview = next((link for link in links if link and link.startswith(("https://", "http://"))), None)
    if running := [each.started_at for each in results if each.state == "pending"]:
        return Ci(outcome="pending", failed=failed, started_at=max(running), preview_url=preview)
    if failed:
        return Ci(outcome="fail", failed=failed, preview_url=preview)
    undecided = (each for each in results if each.state not in ("success", *_NO_RESULT))
    if doubts := unread + [f"{each.job.name} ended as `{each.state}`" for each in undecided]:
        return Ci(outcome="unknown", detail="; ".join(doubts), preview_url=preview)
    return Ci(outcome="pass" if passed else "none", preview_url=preview)
