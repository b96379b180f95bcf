"""Trying a project's `setup` and `test` on its base, exactly as a task's checks would run them."""

from army.core.errors import ArmyError, Interrupted
from army.core.jobs import CheckResult
from army.pipeline import people, runs
from army.pipeline.army import Army


def try_base(army: Army, project: str) -> CheckResult:
    """A pass lifts the project's `setup` hold. Raises if the forge, the sandbox or a pause is in the way."""
    opened = army.project(project)
    if not (head := opened.forge.branch_head(base := opened.base())):
        message = f"{project} has no branch {base!r}, or no commit on it."
        raise ArmyError("no_base", message, "Make a first commit there, or correct `base` in projects.yaml.")
    try:
        result = runs.try_commit(army, opened.config.name, head)
    except Interrupted as reason:
        raise ArmyError("paused", f"{reason}.", "Run `army resume`.") from None
    if result.outcome in ("pass", "none"):
        people.lift_expired(army, opened.config.name, "setup")
    return result
