"""One of army's own agent runs, from its recorded start to exactly one recorded end."""

import errno
import time
from dataclasses import replace

from army.agents import schemas
from army.catalogue import Phrase
from army.core.cluster import STOP_SECONDS
from army.core.errors import Interrupted
from army.core.events import Finished, Started, StopOutcome
from army.core.faults import Where, is_disk_full
from army.core.record import digest
from army.core.view import View
from army.jobs.base import JobLost, MachineLost, OnActivity, RunResult
from army.jobs.stop import Stop
from army.pipeline import brief, budget, failures, holds, run_ends
from army.pipeline.army import Army
from army.pipeline.placement import Place
from army.pipeline.run_ends import Bill
from army.workspace.fetching import fetch_files


class Launch:
    """Call it to do the run. `view` is as it was when the run was claimed."""

    def __init__(self, army: Army, view: View, run: Started, place: Place, stop: Stop, on_activity: OnActivity) -> None:
        self.army, self.view, self.run, self.place = army, view, run, place
        self.stop, self.on_activity = stop, on_activity
        self.project = army.project(view.ref.project)
        self.where: Where = "run"
        self.node: str | None = None
        """The joined machine, while an error would come from there."""
        self.result: RunResult | None = None

    def __call__(self) -> None:
        try:
            self._hand_on(self._do_job())
        except Interrupted as stopped:
            self._end("stopped", stopped.args[0])
        except MachineLost as error:
            self._fail(error)
        except JobLost:
            run_ends.record_lost(self.army, self.run)
        except Exception as error:
            self._fail(error)

    def _do_job(self) -> RunResult:
        spec = brief.agent_run(self.army, self.view.task, self.run)
        self.project.mirror.fetch(spec.target_head)
        for sha in filter(None, (spec.source.merge, spec.source.tip)):
            # What fails on the target's own commit would fail for every other task too.
            self.where = "base" if sha == spec.target_head else "run"
            fetch_files(self.project.mirror, self.project.config, sha)
        self._outwait_lost_run()
        self.node = self.run.node
        with failures.blaming_the_job(self.army, self.place):
            result = self.result = self.place.executor.run(spec, self.stop, self.on_activity)
            self.where = "run"
            # git does not always say why it could not write.
            no_room = result.unsaved and (is_disk_full(result.unsaved) or budget.low_disk(self.army))
            if no_room or result.agent.cause == "disk":
                raise OSError(errno.ENOSPC, result.agent.reason)
        self.node = None
        return result

    def _outwait_lost_run(self) -> None:
        """A killed dispatcher's job lives on its machine until its lease ends, and this one must not run beside it."""
        for end in self.view.task.record.failures[-1:]:
            if end.outcome == "lost" and end.node:
                time.sleep(min(max(end.at + STOP_SECONDS - time.time(), 0), STOP_SECONDS))

    def _hand_on(self, result: RunResult) -> None:
        army, run, agent, ref = self.army, self.run, result.agent, self.view.ref
        lacks_agent = run.node and not agent.usage.duration_s  # It did not even start there, and may elsewhere.
        if agent.cause == "machine" and run.model not in army.settings.models_for(run.role) and not lacks_agent:
            agent = replace(agent, ending="failed")  # One mistyped `model:` label must not hold every task.
        budget.update_holds(army, run, agent)
        holds.lift_expired(army, ref.project, "project", "forge_login")
        if result.is_set_up:
            holds.lift_expired(army, ref.project, "setup", node=run.node)
        output = agent.output or {}
        if budget.was_cut_short(run, agent, army.limits.run_usd):
            self._end("stopped", Phrase("jobs.budget_used_up"))
        elif agent.ending != "done":
            self._end(agent.ending, agent.reason)
        elif run.role == "pm":
            run_ends.triage(army, run, self.view.task, schemas.parse_triage(output), Bill.of(agent))
        elif run.role == "auditor":
            run_ends.review(army, run, schemas.parse_verdict(output), Bill.of(agent))
        elif (delivery := schemas.parse_delivery(output)).status == "blocked":
            self._end("asked", delivery.summary)
        elif result.work:
            work = result.work
            finished = Finished(
                run=run.run,
                node=run.node,
                saved=work.saved,
                merged=work.merged,
                left_out=work.left_out,
                output=delivery,
            )
            army.ledger.append(finished, ref)
            self.where = "commit"
            run_ends.commit(army, run, finished, Bill.of(agent))
        else:
            assert result.unsaved
            raise result.unsaved

    def _fail(self, error: Exception) -> None:
        subject = digest(self.run.base_sha, self.project.recipe) if self.where == "base" else None
        view = None if self.where == "commit" else self.view  # The step `commit` tries again, and stalls itself.
        project, node = self.view.ref.project, self.node
        fault = failures.record(self.army, error, self.where, project, subject=subject, view=view, node=node)
        self._end(fault.outcome, run_ends.reason_for(error, fault))

    def _end(self, outcome: StopOutcome, reason: str) -> None:
        result = self.result
        bill = Bill.of(result.agent) if result else run_ends.recorded_bill(self.army, self.run)
        saved = result.work.saved if result and result.work else None
        run_ends.stop(self.army, self.run, outcome, reason, bill, saved=saved)
