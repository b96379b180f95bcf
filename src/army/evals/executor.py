"""Running an eval's jobs: on this machine, and within what the real installation allows."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from typing import cast

from army.config.schema import Config, Project
from army.core.errors import Interrupted
from army.core.forge_types import Ref
from army.home import Home
from army.jobs.base import AgentRun, OnActivity, Result, Site, Spec, TestRun
from army.jobs.connect import open_executor
from army.jobs.stop import Stop
from army.pipeline import runs
from army.pipeline.army import Army
from army.workspace.measure import Measurement

WAIT_SECONDS = 0.3


class EvalExecutor:
    """Runs jobs in `home`. Each agent passes the gate of `real`, and waits there for room.

    `stop` ends them all.
    """

    def __init__(
        self,
        real: Army,
        project: Project,
        home: Home,
        config: Config,
        stop: Stop,
        on_wait: Callable[[], None] = lambda: None,
    ) -> None:
        self._real, self._project, self._home, self._stop = real, project, home, stop
        self._on_wait = on_wait
        self._executor = open_executor(home, config)
        self.refusal: str | None = None
        """Why the gate turned a run away, unless that was for want of room."""

    def run(self, spec: Spec[Result], stop: Stop, on_activity: OnActivity = lambda _: None) -> Result:
        either = Stop(stop.file, lambda: stop.asked() or self._stop.asked())
        for tries in count():
            if reason := either():
                break
            try:
                return self._try(spec, either, on_activity)
            except runs.GateClosed as closed:
                if closed.code != "no_room":
                    self.refusal = closed.message
                    raise Interrupted(closed.message) from None
            if not tries:
                self._on_wait()
            time.sleep(WAIT_SECONDS)
        raise Interrupted(reason)

    def test(self, project: Project, issue: int, sha: str, *, approved: str) -> Measurement:
        ref, name = Ref(project.name, issue), runs.new_run_id("eval")
        site = Site(ref=ref, name=name, project=project, limits=self._real.limits, approved=(approved,))
        return self.run(TestRun(site=site, sha=sha), Stop())

    def _try(self, spec: Spec[Result], stop: Stop, on_activity: OnActivity) -> Result:
        with ExitStack() as locks:
            runs.take_ports(self._real, self._project, locks)
            if not isinstance(spec, AgentRun):
                return self._executor.run(spec, stop, on_activity)
            transcript = self._home.task_log(*spec.site.ref) / f"{spec.site.name}.jsonl"
            paid = runs.run_for_eval(
                self._real, spec, transcript, lambda admitted: self._executor.run(admitted, stop, on_activity)
            )
            return cast(Result, paid)
