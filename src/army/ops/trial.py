"""Trying a project's `setup` and `test` on its base, exactly as a task's checks would run them."""

from army.core.checks import CheckResult
from army.core.errors import ArmyError, Interrupted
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
    if is_usable(result):
        people.lift_expired(army, opened.config.name, "setup")
    return result


def is_usable(result: CheckResult) -> bool:
    """Whether tasks can start from this base. Tests that its report names as red block none."""
    explained = result.tests and result.tests.already_failing and not result.report_problem
    checks_pass = all(each.outcome == "pass" for each in result.checks)
    return result.outcome in ("pass", "none") or bool(explained and checks_pass)
