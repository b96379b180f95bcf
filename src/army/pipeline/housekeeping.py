"""Clearing away what ended or killed runs left behind. The ledger is never cut."""

import time
from contextlib import suppress

from army.core.forge_types import Ref
from army.pipeline import run_ends
from army.pipeline.army import Army

KEEP_LOGS_DAYS = 30
_DAY = 24 * 3600


def record_lost_runs(army: Army) -> None:
    """End every run whose process has died, with or without a task or a project: each still reserves its budget."""
    for run in army.ledger.unfinished_runs():
        if not run.handle and not army.job_lock(run.ref or run.run).is_held():
            run_ends.record_lost(army, run)


def remove_checkouts(army: Army, project: str) -> None:
    """Remove those that nobody uses. A name starts with its issue, and a user holds that task's job lock or claim."""
    workspace = army.project(project).workspace
    for name in workspace.names():
        issue, _, run = name.partition("-")
        claimed = any(each.run == run and each.handle for each in army.ledger.unfinished_runs())
        if issue.isdigit() and not claimed and not army.job_lock(Ref(project, int(issue))).is_held():
            workspace.remove(name)


def age_out_logs(army: Army) -> None:
    """Once a day, remove old logs and prepared environments.

    Only army's own files, since ARMY_LOG_DIR may hold others', and none of an open task.
    """
    stamp, now = army.home.run / "logs-aged", time.time()
    if stamp.exists() and now - stamp.stat().st_mtime < _DAY:
        return
    stamp.touch()
    from army.workspace import prepared  # A quiet tick does without the workspace's imports.

    prepared.expire(army.home)
    in_use = {army.home.task_log(*ref) for ref in army.ledger.open_tasks()}
    for pattern in ("*/[0-9]*/", "_*/"):
        for path in army.home.log.glob(f"{pattern}{'[0-9]' * 8}-{'[0-9]' * 6}-*"):
            if path.parent not in in_use and now - path.stat().st_mtime > KEEP_LOGS_DAYS * _DAY:
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()
