"""army's own agent runs: from a recorded start to exactly one recorded end."""

import errno
import logging
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from army.agents import prompts, schemas
from army.agents.claude import run as claude
from army.core.errors import ArmyError, Interrupted, Moved, Unavailable
from army.core.events import Started, StopOutcome
from army.core.jobs import Activity, AgentJob, AgentResult, HoldCause, Role, ShouldStop
from army.core.record import digest
from army.core.task import Task, label_value
from army.pipeline import budget, holds, runs
from army.pipeline.army import Army
from army.pipeline.brief import check_out, make_brief
from army.pipeline.runs import Bill
from army.switch import pause_reason
from army.text.escape import one_line
from army.workspace.checkout import Checkout

log = logging.getLogger(__name__)

OnActivity = Callable[[Activity], None]
_CHEAPEST_FIRST = ("haiku", "sonnet", "opus")


def choose_model(army: Army, task: Task, role: Role, asked: str | None = None) -> str:
    """For the worker: what a person asked for, else the PM's choice if that is cheaper."""
    configured: str = getattr(army.settings.models, role)
    if role != "worker":
        return configured
    if (asked := asked or label_value(task.issue.labels, "model:")) and re.fullmatch(r"\w[\w.:@/\[\]-]*", asked):
        return asked
    hint = task.record.triage.output.model if task.record.triage else None
    rank = next((rank for rank, family in enumerate(_CHEAPEST_FIRST) if family in configured), 0)
    # Once the work has been sent back, it was not trivial after all.
    return hint if hint and hint in _CHEAPEST_FIRST[:rank] and not task.record.rounds else configured


class TaskRun:
    """One run of the PM, the worker or the auditor. `task` is as it was when the run was claimed."""

    def __init__(self, army: Army, task: Task, run: Started, should_stop: ShouldStop, on_activity: OnActivity) -> None:
        self.army, self.task, self.run = army, task, run
        self.should_stop, self.on_activity = should_stop, on_activity
        self.project = army.project(task.ref.project)
        self.bill = Bill()
        self.checkout: Checkout | None = None

    def __call__(self) -> None:
        with ExitStack() as cleanup:
            try:
                self.checkout = cleanup.enter_context(check_out(self.army, self.task, self.run))
                self._run(self.checkout)
            except Interrupted as reason:
                self._stop("stopped", str(reason))
            except ArmyError as error:
                cause: HoldCause = "forge" if isinstance(error, Unavailable | Moved) else "machine"
                self._hold(cause, f"{error.message} {error.next}")
            except Exception as error:
                if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                    self._hold("machine", "the disk is full; make room")
                else:
                    log.exception("Run %s crashed", self.run.run)
                    self._stop("failed", f"army crashed: {error!r}")

    def _run(self, checkout: Checkout) -> None:
        brief = make_brief(self.army, self.task, self.run, checkout)
        if self.run.role == "worker":
            setup = checkout.setup(self.army.transcript(self.run).with_suffix(".setup.log"), self.should_stop)
            if setup.outcome in ("pass", "none"):
                holds.lift_expired(self.army, self.task.ref.project, "setup")
            elif self.run.sha or checkout.resumed:  # Earlier work may have broken it, so the worker can mend it.
                brief = replace(brief, setup_failure=setup.tail)
            else:
                what = f"`{setup.command}`" if setup.command else "set-up"
                reason = f"{what} fails on {self.task.snapshot.target}: {one_line(setup.tail[-300:], 300)}"
                self._hold("setup", reason, subject=digest(self.run.base_sha, self.project.recipe))
                return
        for name, image in self.project.forge.attachments([brief.body, *(c.body for c in brief.comments)]).items():
            (checkout.scratch / name).write_bytes(image)
        job = self._job(checkout, prompts.task_prompt(self.run.role, brief, self.project.config, checkout.scratch))
        result = claude.run_agent(job, self.army.settings, self.should_stop, self.on_activity)
        self.bill = _bill(self.run, result)
        if result.cause == "machine" and job.model != getattr(self.army.settings.models, job.role):
            result = replace(result, ending="failed")  # One mistyped `model:` label must not hold every task.
        budget.update_holds(self.army, result, self.task.ref.project)
        if result.ending == "done":
            self._hand_on(result, checkout)
        elif result.ending == "failed" and self.run.budget_usd <= min(
            result.usage.cost_usd or 0, self.army.limits.run_usd - 0.01
        ):
            self._stop("stopped", "it used up what was left of the task's or the day's budget")
        else:
            self._stop(result.ending, result.reason)

    def _job(self, checkout: Checkout, prompt: str) -> AgentJob:
        project, seen, role = self.project.config, self.task.snapshot, self.run.role
        # Not the checkout's copy: a change must not be able to rewrite its own reviewer's instructions.
        base_head = seen.target_head if seen.target == seen.base else self.project.forge.branch_head(seen.base)
        self.project.mirror.fetch(base_head or "")
        paths = dict.fromkeys(("CLAUDE.md", f"{project.workdir}/CLAUDE.md".removeprefix("./")))
        guide = "\n\n".join(filter(None, (self.project.mirror.read(base_head or "", path) for path in paths)))
        language = self.army.settings.language
        return AgentJob(
            role=role,
            model=self.run.model or "",
            system=prompts.system_prompt(
                self.army.home, role, language=language, project=project, project_guide=guide or None
            ),
            prompt=prompt,
            cwd=checkout.path,
            transcript=self.army.transcript(self.run),
            budget_usd=self.run.budget_usd,
            schema=schemas.schema(role),
            confinement=checkout.confinement(),
            read_dirs=(checkout.scratch,),
            web=role == "worker" and project.worker_type == "research",
            protected_branches=(seen.base, seen.target),
            run=self.run.run,
            project=self.run.project,
            issue=self.run.issue,
        )

    def _hand_on(self, result: AgentResult, checkout: Checkout) -> None:
        army, run, output = self.army, self.run, result.output or {}
        try:
            if run.role == "pm":
                runs.triage(army, run, self.task, schemas.parse_triage(output), self.bill)
            elif run.role == "auditor":
                runs.review(army, run, schemas.parse_verdict(output), self.bill)
            elif (delivery := schemas.parse_delivery(output)).status == "blocked":
                self._stop("asked", delivery.summary)
            else:
                runs.submit(army, run, checkout, delivery, self.bill)
        except ArmyError as error:
            if error.code in ("gate_refused", "tree_unusable"):
                self._stop("refused", error.message)
            elif error.code in ("bad_output", "no_criteria", "bad_split", "no_change", "criteria_missing"):
                self._stop("failed", error.message)
            else:
                raise

    def _hold(self, cause: HoldCause, reason: str, subject: str | None = None) -> None:
        holds.place(self.army, cause, reason, project=self.task.ref.project, subject=subject)
        self._stop("held", reason)

    def _stop(self, outcome: StopOutcome, reason: str) -> None:
        worked = self.bill.usage.tokens or outcome in ("asked", "refused")
        runs.stop(self.army, self.run, outcome, reason, self.bill, self.checkout if worked else None)


def run_without_task(
    army: Army,
    purpose: str,
    role: Role,
    prepare: Callable[[AgentJob], AgentJob],
    on_activity: OnActivity = lambda _: None,
    also_stop: ShouldStop = lambda: None,
) -> AgentResult:
    """A read-only run that has no task: a chat reply, the briefing or the report. Raises `GateClosed`.

    `prepare` is given a job with the role's text and model in an empty directory, and adds the prompt.
    """
    run = Started(run=budget.new_run_id(purpose), role=role, model=getattr(army.settings.models, role), purpose=purpose)
    lock = army.job_lock(run.run)
    with ExitStack() as cleanup, lock:
        cleanup.callback(lock.path.unlink, missing_ok=True)
        job = AgentJob(
            role=role,
            model=run.model or "",
            system=prompts.system_prompt(army.home, purpose, language=army.settings.language),
            prompt="",
            cwd=Path(cleanup.enter_context(TemporaryDirectory(prefix="army-"))),
            transcript=army.transcript(run),
            budget_usd=0,
            run=run.run,
        )
        job = prepare(job)
        run = budget.admit(army, run)
        job = replace(job, budget_usd=run.budget_usd)
        result = claude.run_agent(job, army.settings, lambda: pause_reason() or also_stop(), on_activity)
        budget.update_holds(army, result, None)
        runs.stop(army, run, result.ending, result.reason, _bill(run, result))
        return result


def _bill(run: Started, result: AgentResult) -> Bill:
    unreported = result.usage.cost_usd is None and result.usage.tokens > 0
    usage = replace(result.usage, cost_usd=run.budget_usd) if unreported else result.usage
    return Bill(usage, unreported, result.refused_hosts)
