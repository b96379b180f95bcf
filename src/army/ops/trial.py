"""Trying a project's `setup` and `test` on its base, exactly as a task's checks would run them."""

import time

from army.core.errors import ArmyError, Interrupted
from army.core.forge_types import Ref
from army.core.jobs import CheckResult
from army.pipeline import people
from army.pipeline.army import Army
from army.switch import pause_reason
from army.workspace.checks import check_base


def try_base(army: Army, project: str) -> CheckResult:
    """A pass lifts the project's `setup` hold. Raises if the forge, the sandbox or a pause is in the way."""
    opened = army.project(project)
    if not (head := opened.forge.branch_head(base := opened.base())):
        message = f"{project} has no branch {base!r}, or no commit on it."
        raise ArmyError("no_base", message, "Make a first commit there, or correct `base` in projects.yaml.")
    # No issue has the number 0. Its lock keeps housekeeping away from the checkout.
    trial, stamp = Ref(opened.config.name, 0), time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    log = army.home.task_log(*trial) / f"{stamp}-base.log"
    try:
        with army.job_lock(trial):
            result = check_base(opened.workspace, "0-base", head, log, pause_reason)
    except Interrupted as reason:
        raise ArmyError("paused", f"army is {reason}.", "Run `army resume`.") from None
    if result.outcome in ("pass", "none"):
        people.lift_expired(army, opened.config.name, "setup")
    return result
