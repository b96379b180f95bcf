"""Running a project's commands once on one commit, in a new clone, and noting what came of each."""

import glob
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from army.core.checks import KILLED, CheckResult
from army.core.jobs import ShouldStop
from army.workspace import disk, junit, runlog
from army.workspace.checkout import Checkout, Workspace
from army.workspace.failure_kinds import stopped_early

LARGEST_REPORT_BYTES = 50_000_000
"""Of all its files together. A hundred thousand tests take a quarter of it."""
"""The exit code of a command that went over a limit of memory or disk."""
_CLOCK_SLACK_SECONDS = 2
ReportProblem = Literal["missing", "stale", "damaged", "too_large", "empty"]


@dataclass(frozen=True, kw_only=True)
class Measurement:
    test: CheckResult
    """Of `test`, or of `setup` if that failed."""
    is_set_up: bool = True
    report: junit.Report | None = None
    report_problem: ReportProblem | None = None
    checks: dict[str, CheckResult] = field(default_factory=dict)
    is_confirmed: bool = False
    """Each red test was red in another run as well."""

    @property
    def ran_to_its_end(self) -> bool:
        """False where the machine may be to blame: set-up failed, or a command was killed or overdue."""
        codes = (each.exit_code for each in (self.test, *self.checks.values()) if each.command)
        return self.is_set_up and all(code is not None and code != KILLED for code in codes)

    @property
    def red_tests(self) -> set[str]:
        return self.report.red if self.report else set()

    @property
    def comparable(self) -> junit.Report | None:
        """Its report. A run that passed without one had no red test."""
        return self.report or (junit.Report({}) if self.test.outcome == "pass" else None)

    def result(self, name: str | None) -> CheckResult | None:
        """Of a named check, or for None of `test`."""
        return self.test if name is None else self.checks.get(name)

    def with_flaky(self, names: Collection[str | None]) -> "Measurement":
        checks = {name: replace(each, flaky=name in names) for name, each in self.checks.items()}
        return replace(self, test=replace(self.test, flaky=None in names), checks=checks)

    def with_log(self, log: Path) -> "Measurement":
        checks = {name: replace(each, log=str(log)) for name, each in self.checks.items()}
        return replace(self, test=replace(self.test, log=str(log)), checks=checks)


def measure(
    workspace: Workspace, name: str, sha: str, log: Path, should_stop: ShouldStop, *, with_checks: bool = True
) -> Measurement:
    """Always in a new clone: what a red run left behind must not make the next one green."""
    project = workspace.project
    checks = project.checks if with_checks else {}
    if not (project.test or project.setup or checks):
        return Measurement(test=CheckResult(outcome="none"))
    with workspace.create(name, sha) as checkout:
        setup = checkout.prepare(log, should_stop)
        if setup.outcome in ("fail", "unknown"):
            return Measurement(test=setup, is_set_up=False)

        def run(command: str) -> CheckResult:
            return checkout.run(command, log, should_stop, network=project.test_network)

        found = Measurement(test=CheckResult(outcome="none", duration_s=setup.duration_s, log=setup.log))
        if project.test and project.test_report:
            before, began = _reports(checkout, project.test_report), time.time()
            test = run(project.test)
            found = _with_report(test, _reports(checkout, project.test_report), before, began)
        elif project.test:
            found = Measurement(test=run(project.test))
        # After the tests, since a linter may rewrite files.
        return replace(found, checks={name: run(command) for name, command in checks.items()})


def _reports(checkout: Checkout, pattern: str) -> dict[Path, float]:
    """Each matching file, with the time when it was written."""
    named = glob.glob(pattern, root_dir=checkout.cwd, recursive=True, include_hidden=True)
    return {
        path: path.stat().st_mtime for path in disk.plain_files(checkout.path, (checkout.cwd / each for each in named))
    }


def _with_report(test: CheckResult, files: dict[Path, float], before: dict[Path, float], began: float) -> Measurement:
    fresh = [path for path, at in files.items() if at != before.get(path) and at > began - _CLOCK_SLACK_SECONDS]
    if not fresh:
        return Measurement(test=test, report_problem="stale" if files else "missing")
    if sum(path.stat().st_size for path in fresh) > LARGEST_REPORT_BYTES:
        return Measurement(test=test, report_problem="too_large")
    try:
        report = junit.parse(path.read_bytes() for path in fresh)
    except junit.DamagedReport:
        return Measurement(test=test, report_problem="damaged")
    if not (report.red or report.named("passed")):
        return Measurement(test=test, report_problem="empty")
    output = runlog.output_of(test)
    # jest-junit leaves a file that does not load out of its report, unless it is told otherwise.
    lacks_a_file = junit.JEST_UNLOADED in output and not any(junit.JEST_UNLOADED in name for name in report.red)
    if lacks_a_file or stopped_early(output):
        report = replace(report, has_unnamed_errors=True)
    return Measurement(test=test, report=report)
