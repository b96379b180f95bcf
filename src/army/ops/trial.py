"""Trying a project's `setup` and `test` on its base, exactly as a task's checks would run them."""

from army.core.errors import ArmyError, Interrupted
from army.core.jobs import CheckResult
from army.pipeline import people, runs
from army.pipeline.army import Army


def try_base(army: Army, project: str) -> CheckResult:
    """A pass lifts the project's `setup` hold. Raises if the forge, the sandbox or a pause is in the way."""
    opened = army.project(project)
    if not (head := opened.forge.branch_head(base := opened.base())):
        raise ArmyError("ops.no_base", project=project, base=base)
    try:
        result = runs.try_commit(army, opened.config.name, head)
    except Interrupted as reason:
        raise ArmyError("ops.paused", why=reason.args[0]) from None
    if result.outcome in ("pass", "none"):
        people.lift_expired(army, opened.config.name, "setup")
    return result
