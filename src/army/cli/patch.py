"""A task's change as a patch."""

from army.cli.screen import Style, styled
from army.core.errors import ArmyError
from army.core.view import View
from army.pipeline.army import Army

_STARTS: dict[str, Style] = {"diff --git": "strong", "+": "good", "-": "bad", "@@": "command"}


def patch_of(army: Army, view: View) -> tuple[str, str]:
    """The newest commit, pushed or not, and what it changes since it left its target."""
    task, record = view.task, view.task.record
    sha = record.unpushed.sha if record.unpushed else record.ended.sha if record.ended else task.head
    target = task.snapshot.target_head
    if record.ended and sha:  # The target may contain the commit by now.
        then = record.checks.get(("test", sha)) or record.last_run
        target = then.base_sha if then else target
    if not sha or not target:
        key = "cli.no_commit.ended" if record.ended else "cli.no_commit.yet"
        raise ArmyError(key, ref=view.ref, why=view.step.why.rstrip("."), **view.ref._asdict())
    mirror = army.project(view.ref.project).mirror
    mirror.fetch(sha, target)
    return sha, mirror.diff(target, sha)


def coloured(patch: str) -> list[str]:
    return [
        styled(line, next((style for start, style in _STARTS.items() if line.startswith(start)), "plain"))
        for line in patch.removesuffix("\n").split("\n")
    ]
