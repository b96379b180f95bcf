"""What a check finds out about a commit: its result, and the proof of its change."""

from dataclasses import field
from typing import Literal

from army.core.forge_types import Outcome
from army.core.values import value

WithoutFix = Literal["fail", "pass", "no_tests", "unknown"]
Cause = Literal["assertion", "load"]
KILLED = 137
"""The exit code of a command that went over a limit, as a shell reports SIGKILL."""


@value(kw_only=True)
class FileChange:
    path: str
    added: int | None = None
    removed: int | None = None
    """The counts are None for a binary file."""


@value(kw_only=True)
class Screenshot:
    """A page that the change altered. `before` and `after` are PNG files beside the check's log, and age with it."""

    name: str
    before: str | None = None
    """None for a new page."""
    after: str | None = None
    """None for a page that is gone."""


@value(kw_only=True)
class Tally:
    """What the test report says of a change, test by test. Each list holds names."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0
    fixed: tuple[str, ...] = ()
    """Red without the change, and green with it."""
    broken: tuple[str, ...] = ()
    already_failing: tuple[str, ...] = ()
    unloadable: tuple[str, ...] = ()
    """Green with the change. Without it they fail to import or build, which says nothing of their assertions."""
    vanished: tuple[str, ...] = ()
    newly_skipped: tuple[str, ...] = ()
    left_out: dict[str, int] = field(default_factory=dict)
    """For each list that was too long for the ledger, how many more names it had."""


@value(kw_only=True)
class Proof:
    """What army found out about a change, beyond that its tests pass."""

    without_fix: WithoutFix = "unknown"
    """The change's tests, run against the base's code. `fail` is the good answer."""
    without_fix_detail: str = ""
    without_fix_why: str | None = None
    """The detail's key in the catalogue, below `proof.why`."""
    without_fix_cause: Cause | None = None
    """Why they fail there, if that can be told. `load` is a failure to import or build."""
    without_fix_log: str | None = None
    screenshots: tuple[Screenshot, ...] = ()
    """Only the pages that changed."""
    screenshots_why: str | None = None
    """What else there is to say about them: a key in the catalogue, below `proof.screenshots`."""
    files: tuple[FileChange, ...] = ()
    tests_edited: tuple[str, ...] = ()
    tests_removed: tuple[str, ...] = ()
    dependency_files: tuple[str, ...] = ()
    test_config_files: tuple[str, ...] = ()
    agent_config_files: tuple[str, ...] = ()
    developer_files: tuple[str, ...] = ()
    """Hooks, and settings of editors and tools, that run on a developer's machine."""
    workflow_files: tuple[str, ...] = ()


@value(kw_only=True)
class NamedCheck:
    """One of a project's `checks`."""

    name: str
    command: str
    outcome: Outcome
    flaky: bool = False
    fails_on_base: bool = False


@value(kw_only=True)
class CheckResult:
    outcome: Outcome
    command: str | None = None
    """The command that decided the outcome: `setup` if that failed."""
    exit_code: int | None = None
    duration_s: float = 0
    log: str | None = None
    """The whole log's path."""
    tail: str = ""
    """The end of the log, secrets masked; or why the outcome is unknown."""
    flaky: bool = False
    base_failed: str | None = None
    """The target's head, if the check fails there as well."""
    conflicts: tuple[str, ...] = ()
    tests: Tally | None = None
    """None without a usable `test_report`."""
    report_problem: str | None = None
    """Why the report does not settle it: a key in the catalogue, below `proof.report`."""
    checks: tuple[NamedCheck, ...] = ()
