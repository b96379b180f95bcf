"""Which model takes a run, and so which runtime's holds it waits for."""

import re
from collections.abc import Sequence
from typing import get_args

from army.agents.connect import cheaper_models, runtime_name
from army.core.jobs import Role
from army.core.task import Task, label_value
from army.pipeline import holds
from army.pipeline.army import Army


def choose(army: Army, role: Role, task: Task | None = None, nodes: Sequence[str | None] = (None,)) -> str:
    """The role's first model that is not held on all of `nodes`. Else the first, which the gate turns away."""
    options, project = _options(army, role, task), task.ref.project if task else None
    ways = ((model, node) for model in options for node in nodes)
    return next(
        (model for model, node in ways if not holds.on_run(army, project, runtime_name(model), node)), options[0]
    )


def runtimes_for(army: Army, task: Task) -> dict[Role, tuple[str, ...]]:
    """For `Task.runtimes`."""
    return {role: tuple(map(runtime_name, _options(army, role, task))) for role in get_args(Role)}


def _options(army: Army, role: Role, task: Task | None) -> Sequence[str]:
    """The models that may take the run, the first choice first. One that a person asked for has no second."""
    first, *second = army.settings.models_for(role)
    if not task or role != "worker":
        return first, *second
    asked = army.worker_model or label_value(task.issue.labels, "model:")
    if asked and re.fullmatch(r"\w[\w.:@/\[\]-]*", asked):
        return (asked,)
    return _cheaper(task, first) or first, *second


def _cheaper(task: Task, configured: str) -> str | None:
    """The PM's choice for the worker, if that is cheaper."""
    hint = task.record.triage.output.model if task.record.triage else None
    # Once the work has been sent back or has failed, it was not trivial after all, or the account lacks that model.
    is_first_try = not (task.record.rounds or task.record.failures)
    return hint if hint and is_first_try and hint in cheaper_models(configured) else None
