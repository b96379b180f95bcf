"""How much army takes in at once. Each is far above real use, and keeps a slip from filling a prompt or the ledger."""

from typing import Literal

from army.core.errors import ArmyError

Sized = Literal["title", "text", "subtasks", "arguments"]

MOST: dict[Sized, int] = {"title": 1_000, "text": 200_000, "subtasks": 100, "arguments": 1_000_000}
"""Characters, except for a plan's subtasks. `text` is an issue's with its criteria, a comment, a reason or a note."""


def check_size(what: Sized, size: int) -> None:
    if size > MOST[what]:
        raise ArmyError(f"pipeline.too_large.{what}", size=size, most=MOST[what])
