"""A plan's subtasks, laid out so that each stands to the right of those that it comes after."""

from collections import Counter
from dataclasses import dataclass

from army.core.events import Part
from army.core.forge_types import Ref
from army.core.task import Task

WIDTH, HEIGHT = 196, 58
_ACROSS, _DOWN = WIDTH + 44, HEIGHT + 20


@dataclass(frozen=True)
class Graph:
    nodes: list[tuple[Part, int, int]]
    """Each with its top left corner."""
    edges: list[str]
    """SVG paths."""
    width: int
    height: int
    node: tuple[int, int] = (WIDTH, HEIGHT)


def graph(plan: Task) -> Graph:
    parts = {child.part.ref: child.part for child in plan.children}
    pairs = [(earlier, ref) for ref, part in parts.items() for earlier in part.after if earlier in parts]
    depth = dict.fromkeys(parts, 0)
    for _ in parts:  # No chain is longer than this, and a cycle still ends.
        for earlier, later in pairs:
            depth[later] = min(max(depth[later], depth[earlier] + 1), len(parts))
    filled: Counter[int] = Counter()
    corners: dict[Ref, tuple[int, int]] = {}
    for ref in parts:
        corners[ref] = depth[ref] * _ACROSS, filled[depth[ref]] * _DOWN
        filled[depth[ref]] += 1
    return Graph(
        nodes=[(part, *corners[ref]) for ref, part in parts.items()],
        edges=[_edge(corners[earlier], corners[later]) for earlier, later in pairs],
        width=max(filled, default=0) * _ACROSS + WIDTH,
        height=max(filled.values(), default=0) * _DOWN,
    )


def _edge(start: tuple[int, int], end: tuple[int, int]) -> str:
    x1, y1, x2, y2 = start[0] + WIDTH, start[1] + HEIGHT // 2, end[0] - 2, end[1] + HEIGHT // 2
    if x2 - x1 < _ACROSS:
        return f"M{x1} {y1}C{x1 + 24} {y1} {x2 - 24} {y2} {x2} {y2}"
    # Past a column it runs in the gap between two rows, or it would seem to end at the node in its way.
    gap = start[1] + (HEIGHT + _DOWN) // 2
    leave = f"M{x1} {y1}C{x1 + 24} {y1} {x1 + 16} {gap} {x1 + 40} {gap}"
    return f"{leave}H{x2 - 40}C{x2 - 20} {gap} {x2 - 28} {y2} {x2} {y2}"
