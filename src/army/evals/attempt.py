"""One task of an eval: the ordinary dispatcher takes it as far as a person, and then the real tests judge it."""

from collections.abc import Callable
from dataclasses import replace

from army.catalogue import Phrase
from army.core.errors import Interrupted
from army.core.events import Started
from army.core.view import View
from army.evals import hidden_tests, store
from army.evals.executor import EvalExecutor
from army.evals.installation import fetch_extras, open_installation
from army.evals.store import Eval
from army.evals.values import Ending, PastTask, Result
from army.home import replace_file
from army.jobs.stop import Stop
from army.pipeline import people, status
from army.pipeline.army import Army
from army.pipeline.dispatch import Dispatcher, Listener
from army.text.escape import for_terminal
from army.workspace.disk import remove_tree

MOST_FAILING = 20
OnStage = Callable[[PastTask, str], None]
"""Hears `pm`, `worker`, `checks`, `auditor` or `scoring` as each begins, and when one has to wait."""
_PM_ENDINGS: dict[str, Ending] = {"ask": "pm_asked", "decline": "pm_declined", "split": "pm_split"}


class Attempt(Listener):
    def __init__(self, real: Army, evaluation: Eval, task: PastTask, stop: Stop, on_stage: OnStage) -> None:
        self._real, self._task, self._stop, self._on_stage = real, task, stop, on_stage
        self._project, self._files = real.project(evaluation.project), evaluation.files(task)
        self._army, self._ref = open_installation(real, evaluation, task)
        self._executor = EvalExecutor(
            real,
            self._project.config,
            self._army.home,
            self._army.config,
            stop,
            lambda: on_stage(task, "waits for its turn"),
        )
        self._army.executor = self._executor
        self._stage = ""

    def run(self) -> Result:
        """Raises if it cannot go on for now. Whatever was done until then is kept for the next try."""
        if not (result := store.read(Result, self._files.unscored)):
            store.write(result := _result_of(self._drive()), self._files.unscored)
        task, own = self._task, self._army.project(self._ref.project).mirror
        self._project.mirror.fetch(task.commit)
        replace_file(self._files.real_diff, for_terminal(self._project.mirror.diff(task.parent, task.commit)))
        if result.sha:
            replace_file(self._files.own_diff, for_terminal(own.diff(task.parent, result.sha)))
            failing = self._score(result.sha)
            result = replace(result, solved=not failing, failing=tuple(failing[:MOST_FAILING]))
        store.write(result, self._files.result)
        remove_tree(self._files.installation)
        return result

    def passed(self, view: View) -> None:
        run = view.task.record.run
        stage = run.role if run else "checks" if view.step.action == "check" else None
        if view.task.busy and stage and stage != self._stage:
            self._stage = stage
            self._on_stage(self._task, stage)

    def _drive(self) -> View:
        army, ref = self._army, self._ref
        for hold in army.ledger.holds():  # From an earlier try. The real installation's gate knows if it still stands.
            people.lift(army, hold)
        while True:
            dispatcher = Dispatcher(army, self, only=ref, allow=lambda _: not self._why_stop())
            dispatcher.run()
            for error in dispatcher.agenda.failures.values():
                raise error
            if reason := self._why_stop():
                raise Interrupted(reason)
            view = status.look_at(army, ref)
            if view.step.obstacle in ("hold", "pause") or view.step.who != "person":
                raise Interrupted(view.step.why)
            if view.step.approval != "push":
                return view
            # A change to the workflows needs leave to be pushed. Here that starts no CI.
            people.approve(army, ref, "eval", view.step.subject or "")

    def _why_stop(self) -> str | None:
        return self._stop() or self._executor.refusal

    def _score(self, sha: str) -> list[str]:
        """What had to pass and did not. A red run is repeated, as a check's is, so that a flake fails nothing."""
        self._on_stage(self._task, "scoring")
        task, own = self._task, self._army.project(self._ref.project)
        tested = hidden_tests.laid_over(task, sha, own.config, own.mirror, self._project.mirror)
        fetch_extras(self._real, self._project.config, self._army, self._ref.project, tested)

        def failures() -> list[str]:
            found = self._executor.test(own.config, self._ref.issue, tested, approved=task.parent)
            return hidden_tests.failures(task, found)

        return failures() and failures()


def _result_of(view: View) -> Result:
    record = view.task.record
    ending: Ending = "worker_asked" if view.step.action == "answer" else "blocked"
    if view.step.approval == "merge":
        ending = "offered"
    elif record.triage:
        ending = _PM_ENDINGS.get(record.triage.output.decision, ending)
    why = "" if ending == "offered" else view.step.why
    workers = (run.model for run in record.events if isinstance(run, Started) and run.role == "worker" and run.model)
    return Result(
        ending=ending,
        why=why,
        why_phrase=why.as_json() if isinstance(why, Phrase) else {},
        sha=record.delivery.sha if record.delivery else None,
        cost_usd=record.cost_usd,
        rounds=record.deliveries,
        worker_models=tuple(dict.fromkeys(workers)),
    )
