"""Planning an eval, and running its tasks side by side."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager

from army.agents.prompts import role_text
from army.core.errors import ArmyError, ConfigError, Interrupted
from army.evals import store
from army.evals.attempt import Attempt, OnStage
from army.evals.finding import OnTried, find_tasks
from army.evals.store import Eval
from army.evals.values import PastTask, Plan, Result, Team
from army.evals.wording import advice, search_summary
from army.jobs.stop import Stop
from army.pipeline.army import Army

DEFAULT_TASKS = 10
_TEXTS = ("CLAUDE.md", "roles/pm.md", "roles/worker.md", "roles/auditor.md")


@contextmanager
def one_at_a_time(army: Army, project: str) -> Iterator[None]:
    if not (lock := army.lock(f"evals/{project}")).acquire(wait=False):
        raise ArmyError("eval.eval_running", project=project)
    try:
        yield
    finally:
        lock.release()


def team_of(army: Army, project: str, models: Mapping[str, str], effort: Mapping[str, str]) -> Team:
    """The installation's own, with these roles' models and efforts changed."""
    return Team(
        models=army.settings.models.model_copy(update=models),
        effort=army.settings.effort.model_copy(update=effort),
        texts={name: role_text(army.home, name) for name in _TEXTS},
        notes=army.config.project(project).notes,
    )


def to_resume(army: Army, project: str, team: Team, wanted: int | None, like: int | None) -> Eval | None:
    """The newest unfinished eval that the same command began."""
    for each in reversed(store.load_all(army.home, project)):
        plan = each.plan
        is_same = (plan.team, plan.recipe, plan.like) == (team, army.project(project).recipe, like)
        if is_same and wanted in (None, plan.wanted) and each.unfinished:
            return each
    return None


def make_plan(
    army: Army, project: str, team: Team, wanted: int | None, like: int | None, stop: Stop, on_tried: OnTried
) -> Plan:
    """With the tasks of the eval `like`, or else with the newest in the history."""
    opened, wanted = army.project(project), wanted or DEFAULT_TASKS
    if opened.config.is_folder or not opened.config.test:
        raise ConfigError("eval.no_test_command", project=project)
    if like:
        earlier = store.load(army.home, project, like).plan
        if earlier.recipe != opened.recipe:
            raise ConfigError("eval.other_commands", project=project, number=like)
        search, wanted = earlier.search, earlier.wanted
    elif not (search := find_tasks(army, project, wanted, stop, on_tried)).tasks:
        cure = advice(search, army.home.task_log(project, 0))
        raise ArmyError("eval.no_tasks", summary=search_summary(search), next=cure)
    return Plan(began=time.time(), wanted=wanted, search=search, team=team, recipe=opened.recipe, like=like)


def run_tasks(
    army: Army, evaluation: Eval, stop: Stop, on_stage: OnStage, on_result: Callable[[PastTask, Result], None]
) -> Eval:
    """Run those without a result. One that cannot go on stops no other, and its error is raised at the end."""

    def attempt(task: PastTask) -> Result:
        if reason := stop():
            raise Interrupted(reason)
        return Attempt(army, evaluation, task, stop, on_stage).run()

    problems: list[BaseException] = []
    with ThreadPoolExecutor(army.settings.concurrency) as pool:
        started = {pool.submit(attempt, task): task for task in evaluation.unfinished}
        for done in as_completed(started):
            if problem := done.exception():
                problems.append(problem)
            else:
                on_result(started[done], done.result())
    if problems:
        raise problems[0]
    return store.load(army.home, evaluation.project, evaluation.number)
