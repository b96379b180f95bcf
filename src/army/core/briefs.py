"""What an agent is told about its task. A prompt and an MCP receipt both render this."""

from typing import Literal

from army.core.checks import CheckResult, Proof
from army.core.forge_types import Comment, Ref
from army.core.jobs import LeftOut
from army.core.outputs import Verdict
from army.core.values import value

FeedbackSource = Literal["gate", "test", "ci", "auditor", "person", "review", "conflict", "text"]


@value(kw_only=True)
class Feedback:
    """A reason to run an agent again."""

    source: FeedbackSource
    text: str
    sha: str | None = None
    """The commit it is about. It lapses when someone pushes another."""
    by: str | None = None
    merge_target: bool = False
    """The worker starts with the target merged in."""
    log: str | None = None
    summary: str = ""
    """Set where army itself says what went wrong."""

    @property
    def headline(self) -> str:
        return self.summary or self.text.strip().partition("\n")[0]


@value(kw_only=True)
class Earlier:
    """One thing that was said in an earlier round."""

    who: Literal["worker", "auditor", "army"]
    text: str
    sha: str | None = None
    verdict: str = ""
    tried: str = ""


@value(kw_only=True)
class Guide:
    """One of the repository's files of instructions for agents, as the base branch has it."""

    path: str
    text: str
    directory: str = ""
    """Set if it is only for the files below this."""


@value(kw_only=True)
class Brief:
    ref: Ref
    title: str
    body: str = ""
    comments: tuple[Comment, ...] = ()
    """Trusted people's only."""
    triage: str = ""
    """The PM's last summary or question."""
    criteria: tuple[str, ...] = ()
    feedback: tuple[Feedback, ...] = ()
    last_failure: str = ""
    """Why the previous attempt at this step did not count."""
    plan: str = ""
    """The plan that this task is, or is part of."""
    target: str = "main"
    guides: tuple[Guide, ...] = ()
    lessons: tuple[str, ...] = ()
    instructions: tuple[Feedback, ...] = ()
    """What people asked of this task or its plan, and `feedback` no longer has."""
    history: tuple[Earlier, ...] = ()

    # For the worker.
    subjects: tuple[str, ...] = ()
    """Of the base's latest commits."""
    commit_message: str = ""
    """What the change would be merged with so far."""
    resumed: bool = False
    """The checkout holds unfinished work from an earlier run."""
    conflicts: tuple[str, ...] = ()
    submodules: tuple[str, ...] = ()
    setup_failure: str = ""

    # For the auditor.
    sha: str | None = None
    diff: str = ""
    summary: str = ""
    """The worker's own account."""
    check: CheckResult | None = None
    ci: CheckResult | None = None
    proof: Proof | None = None
    left_out: tuple[LeftOut, ...] = ()
    earlier_verdict: Verdict | None = None
