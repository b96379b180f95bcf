"""A person's comments on lines of a diff: how a worker is told them, and how its answers are found."""

import re
from collections.abc import Sequence
from typing import Literal

from army.core.values import value

_ANSWER = re.compile(r"\[C(\d{1,6})\][*:： ]*(.*?)(?=\n\s*\n|\n[-*\d.\s]*\[C\d+\]|\Z)", re.DOTALL)


@value(kw_only=True)
class LineComment:
    number: int = 0
    """Counted through the task's cycle, since a later prompt has the earlier comments too."""
    sha: str
    path: str
    side: Literal["old", "new"] = "new"
    """`old` lines are numbered as they were before the change."""
    first: int
    last: int
    code: str
    """The lines as the diff showed them, each after its `+`, `-` or space."""
    text: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.first}" + (f"-{self.last}" if self.last != self.first else "")


def for_worker(reason: str, comments: Sequence[LineComment]) -> str:
    """A rejection's whole text."""
    parts = [reason]
    for each in comments:
        where = f"before {each.sha[:7]}" if each.side == "old" else f"at {each.sha[:7]}"
        # Indented, it is a code block whatever it holds, so that an HTML comment in it is not taken for hidden text.
        code = "\n".join(f"    {line}" for line in each.code.split("\n"))
        parts += [f"[C{each.number}] {each.place}, {where}:", code, each.text]
    ask = "End your summary with a line for each comment above: its tag, such as [C{}], and then your answer."
    return "\n\n".join([*parts, ask.format(comments[0].number)]) if comments else reason


def answers_in(summary: str) -> dict[int, str]:
    return {int(number): answer.strip() for number, answer in _ANSWER.findall(summary) if answer.strip()}
