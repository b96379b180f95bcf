"""What a job is given and what it gives back, and the `Executor` that runs it.

A spec holds commits, text, limits and the project's settings. Every commit that it names is in the project's mirror
before it starts, with its large files and submodules, and so is every commit that a result names afterwards.
"""

from collections.abc import Callable
from dataclasses import field
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from army.config.schema import Project
from army.core.briefs import Brief
from army.core.checks import CheckResult, Proof
from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.core.jobs import Activity, AgentJob, AgentResult, Effort, LeftOut, Role
from army.core.limits import Limits
from army.core.values import value
from army.jobs.stop import Stop

if TYPE_CHECKING:
    from army.workspace.measure import Measurement  # noqa: F401  It is named below, and slow to import.

Result = TypeVar("Result")
OnActivity = Callable[[Activity], None]
CODE_CHECKOUT = "chat"
"""The name of the checkout of a project's base that is kept for `Prose` to read."""


class Spec(Generic[Result]):
    """A job, which gives a `Result`."""


class JobLost(ArmyError):
    """The job's process died without a result."""


class MachineLost(JobLost):
    """The machine that had the job, or the way to it, has gone. That says nothing about the job."""


class Executor(Protocol):
    def run(self, spec: Spec[Result], stop: Stop, on_activity: OnActivity = ...) -> Result:
        """Run one job to its end, or raise what it raised. Many threads may call this at once.

        The job is over, and its checkouts are gone, when this returns. It never outlives the calling process.
        """


@value(kw_only=True)
class Site:
    """The task that a job belongs to, and the settings that it works under."""

    ref: Ref
    name: str
    """Unique to the job. It names its checkout and its logs."""
    project: Project
    limits: Limits
    approved: tuple[str, ...] = ()
    """Commits whose code a person wrote or approved. Only what `setup` makes of these is shared with other jobs."""

    @property
    def checkout(self) -> str:
        return checkout_name(self.ref, self.name)


def checkout_name(ref: Ref, job: str) -> str:
    """The part before the first `-` keeps what one task's set-up prepared away from other tasks."""
    return f"{ref.issue}-{job}"


@value(kw_only=True)
class Source:
    """What an agent's checkout is made of."""

    tip: str
    branch: str | None = None
    merge: str | None = None
    resume: str | None = None
    """The work that an earlier run saved."""
    target: tuple[str, str] | None = None
    """The name and the head of the branch that the work is for."""


@value(kw_only=True)
class Work:
    """What a worker left in its checkout."""

    saved: str
    """A private commit with its tree."""
    merged: str | None = None
    """The commit that army had merged in for it."""
    left_out: tuple[LeftOut, ...] = ()


@value(kw_only=True)
class RunResult:
    agent: AgentResult
    work: Work | None = None
    unsaved: Exception | None = None
    """Why a worker's tree could not be read."""
    is_set_up: bool = False
    """`setup` passed, or there is none."""


@value(kw_only=True)
class AgentRun(Spec[RunResult]):
    """The PM, the worker or the auditor, in a checkout."""

    site: Site
    role: Role
    model: str
    effort: Effort | None = None
    budget_usd: float
    system: str
    brief: Brief
    """Without what only the checkout can tell."""
    source: Source
    target_head: str
    protected_branches: tuple[str, ...] = ()
    attachments: dict[str, bytes] = field(default_factory=dict)


@value()
class Prose(Spec[AgentResult]):
    """A read-only run without a task or a checkout."""

    job: AgentJob


@value(kw_only=True)
class CommitCheck(Spec[tuple[CheckResult, Proof]]):
    site: Site
    sha: str
    target_head: str
    not_before: float = 0
    """A kept result from before this time is not used."""


@value(kw_only=True)
class MergeCheck(Spec[CheckResult]):
    """Test `sha` merged into `onto`, which may be any commit."""

    site: Site
    sha: str
    onto: str
    not_before: float = 0


@value(kw_only=True)
class BaseCheck(Spec[CheckResult]):
    """Run `setup` and the checks on one commit, whatever is known of it."""

    site: Site
    sha: str


@value(kw_only=True)
class TestRun(Spec["Measurement"]):
    """Run `setup` and `test` once on one commit, and judge nothing."""

    site: Site
    sha: str
