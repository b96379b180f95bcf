"""What is running now, since when, and at what cost so far."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from army.agents.connect import runtime_for
from army.board.state import BoardState
from army.core.events import Started
from army.core.view import View
from army.pipeline.army import Army


@dataclass(frozen=True)
class Job:
    view: View | None
    """None for a chat reply, a briefing or a report."""
    run: Started | None
    """None for a check."""
    since: float
    cost_usd: float | None = None
    """Priced from the tokens in its transcript so far."""
    node: str | None = None
    """The joined machine that it runs on."""


def now(board: BoardState) -> list[Job]:
    army = board.army
    jobs = [replace(job, node=board.nodes.get(str(view.ref))) for view in board.running if (job := of_task(army, view))]
    errands = (run for run in army.ledger.unfinished_runs() if not run.ref and army.job_lock(run.run).is_held())
    return jobs + [Job(None, run, run.at, _cost_so_far(army, run), run.node) for run in errands]


def of_task(army: Army, view: View) -> Job | None:
    record = view.task.record
    if (run := record.run) and (view.task.busy or (run.handle and view.step.who == run.role)):
        return Job(view, run, run.at, None if run.handle else _cost_so_far(army, run))
    if view.task.busy and view.step.action == "check":
        return Job(view, None, army.job_lock(view.ref).taken_at)
    return None


def _cost_so_far(army: Army, run: Started) -> float | None:
    transcript = army.transcript(run)
    return _priced(army, run.model or "", transcript, transcript.stat().st_size) if transcript.exists() else 0


@lru_cache(maxsize=64)
def _priced(army: Army, model: str, transcript: Path, size: int) -> float | None:
    """A transcript is read again only once its `size` has changed."""
    return runtime_for(army.settings, model).recorded_usage(transcript).cost_usd
