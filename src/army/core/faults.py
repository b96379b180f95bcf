"""Whose failure it is. A failure is as narrow as its cause."""

import errno
import re
from typing import Literal

from army.core.checks import CheckResult
from army.core.errors import ArmyError, CardRefused, ConfigError, LoggedOut, Moved, Refused, Unavailable
from army.core.events import StopOutcome
from army.core.jobs import HoldCause
from army.core.values import value

Where = Literal["poll", "look", "step", "extra", "run", "base", "commit", "chat"]
"""What army was doing.

`poll`: listing a project's tasks. `look`: reading one task, before its step is known. `step`: a quick step or a check.
`extra`: a write that the task can do without. `run`: an agent's run, from its checkout to handing its answer on.
`base`: the same, while it failed on the target branch's own commit, which every other task would meet too.
`commit`: making the commit from a finished worker's tree. Only a fault in that tree may run the worker again.
`chat`: telling a person, in one chat.
"""
Scope = Literal["attempt", "round", "warning", "task", "project", "all", "card", "chat", "soon"]
"""What it costs or stops. All but `soon` are a line in the ledger."""

LOW_DISK_BYTES = 256 * 2**20
"""With less than this free, a machine starts no run."""

_BAD_ANSWERS = {"bad_output", "no_criteria", "bad_split", "no_change", "criteria_missing", "work_gone"}
_BAD_TREES = {"gate_refused", "tree_unusable"}
_MISSING_HERE = {"claude_missing", "program_missing", "sandbox_unavailable", "wrong_tools"}
_OF_A_NODE: dict[str, HoldCause] = {"low_disk": "disk", "not_ready": "machine", "unreachable": "machine"}
_NO_PROGRAM = re.compile(r": [\w.+-]+: (command |exec: )?not found")
_NO_SPACE = re.compile(r"No space left on device|Out of diskspace|Disk quota exceeded|database or disk is full")


@value()
class Fault:
    scope: Scope
    cause: HoldCause | None = None
    """Set for a hold. A task without one is blocked at its step."""
    is_of_node: bool = False
    """The hold is only on the joined machine that had the job."""

    @property
    def outcome(self) -> StopOutcome:
        """How an agent's run ends with it."""
        return "failed" if self.scope == "attempt" else "refused" if self.scope == "round" else "held"


def classify(error: Exception, where: Where, *, may_retry: bool = False, on_node: bool = False) -> Fault:
    """`may_retry` says that the caller will try again within seconds, if that is worth it.

    `on_node` says that the error came from a job on a joined machine.
    """
    if on_node and isinstance(error, ArmyError) and (fault := _on_a_node(error, where)):
        return fault
    in_run = where in ("run", "base")
    has_answer = in_run or where == "commit"
    match error:
        case ArmyError() if has_answer and error.code in _BAD_ANSWERS:
            return Fault("attempt")
        case ArmyError() if has_answer and error.code in _BAD_TREES:
            return Fault("round")
        case _ if is_disk_full(error):
            return Fault("all", "disk")
        case _ if where == "chat":
            return _in_a_chat(error, may_retry)
        case Unavailable() | Moved():
            return Fault("soon") if may_retry else Fault("project", "forge")
        case LoggedOut():
            return Fault("project", "forge_login")
        case Refused() if where == "extra":
            return Fault("warning")
        case ArmyError() if in_run and error.code in _MISSING_HERE:
            return Fault("project", "machine")  # Not all: a project's `readable` can keep its sandbox from starting.
        case ArmyError() if where == "base":
            return Fault("project", "setup")
        case _ if where == "poll" or (isinstance(error, ConfigError) and where not in ("step", "commit")):
            return Fault("project", "project")
        case _ if where in ("look", "extra"):
            return Fault("task", "task")
        case _ if in_run and not isinstance(error, ArmyError):
            return Fault("attempt")  # army's own crash, which may well be chance.
        case _:
            return Fault("task")


def _on_a_node(error: ArmyError, where: Where) -> Fault | None:
    """What another machine may well do better. A service that merely fails may be the commit's fault."""
    lacks_service = error.code == "service_failed" and (
        getattr(error.message, "key", "") != "workbench.service_failed" or _NO_PROGRAM.search(error.message)
    )
    if error.code == "job_cut_off":
        return Fault("soon")
    if error.code in _OF_A_NODE:
        return Fault("all", _OF_A_NODE[error.code], is_of_node=True)
    if error.code in _MISSING_HERE or error.code == "mirror_unusable" or (where, error.code) == ("base", "git_failed"):
        return Fault("project", "machine", is_of_node=True)
    if error.code == "cannot_check":
        return Fault("project", "toolchain", is_of_node=True)
    if lacks_service or (where == "base" and error.code in ("setup_failed", "service_failed")):
        return Fault("project", "setup", is_of_node=True)
    return None


def lacks_toolchain(check: CheckResult, setup: str | None) -> bool:
    """Whether a red check says more about its machine than about the code: it could not start on the base either."""
    lacks_program = check.exit_code == 127 and _NO_PROGRAM.search(check.tail)
    return bool(check.base_failed and (lacks_program or (setup and check.command == setup)))


def _in_a_chat(error: Exception, may_retry: bool) -> Fault:
    """Only what the chat itself says about army as a whole stops its other cards."""
    if isinstance(error, CardRefused) or not isinstance(error, ArmyError):
        return Fault("card", "chat")
    return Fault("soon") if may_retry and isinstance(error, Unavailable) else Fault("chat", "chat")


def is_disk_full(error: Exception) -> bool:
    """git and SQLite say so only in words."""
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or bool(_NO_SPACE.search(str(error)))
