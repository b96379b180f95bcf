"""The machines that have joined, and which of them a job may go to."""

from collections.abc import Collection
from dataclasses import field

from army.catalogue import Phrase
from army.core.values import value

STOP_SECONDS = 5
"""The longest that a job runs on after a pause, or after the last word from its dispatcher."""


@value(kw_only=True)
class Application:
    """What a machine asks to join as."""

    name: str
    host: str
    port: int
    slots: int
    tags: tuple[str, ...]


@value(kw_only=True)
class Node:
    """A machine, from its joining until it goes. One that comes back is another node with the same name."""

    id: str
    name: str
    address: str
    slots: int
    tags: tuple[str, ...] = ()
    joined_at: float = 0
    is_leaving: bool = False
    """It hands back its jobs, and takes no more."""
    warmth: dict[str, int] = field(default_factory=dict, compare=False)
    """By project: 1 if it has the repository, 2 with a prepared environment too."""

    def has(self, tags: Collection[str]) -> bool:
        return set(tags) <= set(self.tags)


@value(kw_only=True)
class Cluster:
    id: str = ""
    """New each time that the scheduler starts."""
    address: str = ""
    nodes: tuple[Node, ...] = ()
    gone: tuple[Node, ...] = ()
    """Those that are not back, in the order they went."""
    problem: str | None = None
    """Why the scheduler cannot be used. There are no nodes then."""

    @property
    def lost(self) -> list[Node]:
        """Those that went without a word."""
        return [node for node in self.gone if not node.is_leaving]

    def fitting(self, tags: Collection[str]) -> list[Node]:
        return [node for node in self.nodes if not node.is_leaving and node.has(tags)]

    def why_none_fits(self, tags: Collection[str]) -> str:
        if self.problem:
            return self.problem
        if not tags:
            return Phrase("cluster.waits_for_machine")
        wanted = [tag for tag in tags if not self.fitting([tag])] or tags
        return Phrase("cluster.waits_for_tags", tags=", ".join(wanted), count=len(wanted))
