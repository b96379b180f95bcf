"""The arguments that several tools share, and reading them."""

from typing import Annotated

from pydantic import Field

from army.agents.schemas import without_blanks
from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.pipeline.army import Army

Handle = Annotated[str, Field(description="The agent's own name, as it joined.")]
MaybeHandle = Annotated[str | None, Field(description="The agent's own name, to be told of its messages.")]
TaskId = Annotated[str, Field(description="A task, as PROJECT#ISSUE.")]
MaybeTask = Annotated[str | None, Field(description="A task, as PROJECT#ISSUE.")]
RunId = Annotated[str, Field(description="As dispatch_task gave it.")]
Summary = Annotated[str, Field(description="For the person who approves.")]
Criteria = Annotated[tuple[str, ...], Field(description="Statements that can be checked once the work is done.")]
After = Annotated[tuple[str, ...], Field(description="Tasks that must be merged first, as PROJECT#ISSUE.")]


def task_named(army: Army, text: str, project: str | None = None) -> Ref:
    """A number alone will do where the project is clear."""
    only = next(iter(army.config.projects)) if len(army.config.projects) == 1 else None
    if named := Ref.parse(text, project or only):
        return army.ref(*named)
    raise ArmyError("attached.bad_task", text=text)


def tasks_named(army: Army, texts: tuple[str, ...], project: str) -> tuple[Ref, ...]:
    return tuple(task_named(army, text, project) for text in without_blanks(texts))
