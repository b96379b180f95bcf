"""What a dispatcher is doing: a row for each event, and on a terminal a live line for each running job."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from army.cli import history
from army.cli.screen import marked, put
from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.core.jobs import Activity
from army.core.view import View
from army.ledger.tail import Tail
from army.pipeline.army import Army
from army.pipeline.dispatch import Listener
from army.reports.cost import dollars
from army.text.escape import for_terminal, one_line

if TYPE_CHECKING:
    from rich.table import Table


@dataclass
class _Job:
    view: View
    began: float
    tool: str = ""
    tokens: int = 0


class Progress(Listener):
    """With `only`, it tells of that task and its subtasks."""

    def __init__(self, army: Army, only: Ref | None = None, *, quiet: bool = False) -> None:
        self._ledger, self._only, self._quiet = army.ledger, only, quiet
        self._tail = Tail(army.ledger)
        self._jobs: dict[Ref, _Job] = {}
        self._reported: dict[str, str] = {}
        self._lock = threading.Lock()
        self._put: Callable[..., None] = put

    @contextmanager
    def shown(self) -> Iterator[None]:
        try:
            if sys.stdout.isatty() and not self._quiet:
                with self._live():
                    yield
            else:
                yield
        finally:
            self._catch_up()

    def passed(self, view: View) -> None:
        self._catch_up()
        for recovered in (view.ref.project, str(view.ref)):
            self._reported.pop(recovered, None)
        job, run = self._jobs.get(view.ref), view.task.record.run
        if not view.task.busy:
            self._jobs.pop(view.ref, None)
        elif not job or job.view.task.record.run != run:
            self._jobs[view.ref] = _Job(view, run.at if run else time.time())

    def activity(self, ref: Ref, activity: Activity) -> None:
        self._catch_up()
        if job := self._jobs.get(ref):
            # Most calls are over between two frames, so the last one stays until there is a new one.
            job.tool, job.tokens = activity.tool or job.tool, activity.tokens

    def problem(self, subject: str, error: ArmyError) -> None:
        self._jobs = {ref: job for ref, job in self._jobs.items() if str(ref) != subject}
        # A resident dispatcher meets the same fault at every poll. For one task, the command ends with the error.
        if not (self._only or self._quiet) and self._reported.get(subject) != error.message:
            self._reported[subject] = error.message
            self._put(*marked("bad", f"{subject}: {error.text}"), err=True)

    def _catch_up(self) -> None:
        with self._lock:
            if self._quiet or not (news := self._tail.read()):
                return
            mine = [self._only, *self._ledger.children(self._only)] if self._only else []
            for _, line in news.lines:
                ref = Ref(line["project"], line["issue"]) if line.get("project") and line.get("issue") else None
                if not mine or ref in mine:
                    self._put(*history.entry(line, label=str(ref) if ref and len(mine) != 1 else ""))

    @contextmanager
    def _live(self) -> Iterator[None]:
        from rich.live import Live
        from rich.text import Text

        with Live(get_renderable=self._frame, transient=True, refresh_per_second=10) as live:

            def above(*lines: str, err: bool = False) -> None:
                for line in lines:
                    live.console.print(Text.from_ansi(line), soft_wrap=True)

            self._put = above
            try:
                yield
            finally:
                self._put = put

    def _frame(self) -> "Table":
        from rich.spinner import Spinner
        from rich.table import Table
        from rich.text import Text

        table, now = Table.grid(), time.time()
        # With room for the echo of ^C: on a full line it would wrap, and leave this frame on the screen.
        table.add_column(no_wrap=True, overflow="ellipsis", max_width=shutil.get_terminal_size().columns - 3)
        frames = Spinner("dots").frames
        for job in list(self._jobs.values()):
            record = job.view.task.record
            stage = record.run.role if record.run else "checks"
            minutes, seconds = divmod(max(int(now - job.began), 0), 60)
            tokens = f" + {job.tokens / 1000:.0f}k tokens" if job.tokens else ""
            table.add_row(
                Text.assemble(
                    (frames[int(now * 10) % len(frames)], "cyan"),
                    (f" {job.view.ref} {stage}", "bold"),
                    (f"  {minutes}:{seconds:02d}  {dollars(record.cost_usd)}{tokens}  ", "dim"),
                    (one_line(for_terminal(job.tool)), "cyan"),
                )
            )
        return table
