"""The tasks that only waited when the last tick ended, kept for the next one so that they need no pass.

They count only while the ledger, the settings and army's own code are as they were. Each is still compared with the
forge and decided again, so neither a change nor a timer is missed.
"""

import pickle
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from army.core import events
from army.core.forge_types import Ref, Snapshot
from army.core.view import View
from army.pipeline.army import Army


def stamp(army: Army) -> object:
    """It differs once anything but the forge and the clock has changed."""
    files = (army.home.ledger, *sorted(Path(events.__file__).parent.glob("*.py")))
    states = [file.stat() for file in files if file.exists()]
    return [(each.st_ino, each.st_size, each.st_ctime_ns) for each in states], army.config.model_dump_json()


def save(army: Army, views: Iterable[View], as_of: object) -> None:
    """Keep those that are at rest. `as_of` is a stamp from when the views had taken in every ledger line."""
    at_rest = [] if army.ledger.holds() else [view for view in views if _is_at_rest(view)]
    file = _file(army)
    if at_rest:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(as_of) + pickle.dumps(at_rest))
    else:
        file.unlink(missing_ok=True)


def load(army: Army) -> dict[Ref, View]:
    try:
        with _file(army).open("rb") as file:
            return {view.ref: view for view in pickle.load(file)} if pickle.load(file) == stamp(army) else {}
    except Exception:  # Half a file can fail in any way, and without it each task just has its pass.
        return {}


def resumed(army: Army, last: View, seen: Snapshot) -> View | None:
    """The task as it is now, unless a pass may have something to do. `seen` is its current snapshot."""
    same = replace(last.task.snapshot, target_head=seen.target_head, shown_for=seen.shown_for) == seen
    if not (same and seen.shown_for) or army.job_lock(last.ref).is_held():
        return None
    view = army.view(replace(last.task, snapshot=seen))
    return view if view.step == last.step else None


def _is_at_rest(view: View) -> bool:
    """It waits by itself: on no other task, no agent's lease, no commit in the mirror and no write that was refused."""
    task, record = view.task, view.task.record
    is_tied = task.parent or task.children or task.dependencies or record.queued or record.approvals
    has_loose_end = record.run or record.unpushed or any(isinstance(each, events.Warned) for each in record.events)
    waits = record.is_open and view.step.do == "wait" and not (view.step.obstacle or task.busy or task.paused)
    return waits and not (is_tied or has_loose_end)


def _file(army: Army) -> Path:
    return army.home.cache / "resting.pickle"
