"""Names and digests that released ledgers hold. If one of these changes, users' tasks are run or approved again."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from army.core.events import Event, Part, Scoped
from army.core.forge_types import Comment, Issue, Ref, Snapshot
from army.core.record import cycles, digest
from army.core.task import Child, Task
from army.ledger import lines  # noqa: F401  Importing it registers every event.

RELEASED = json.loads(Path(__file__).with_name("released_events.json").read_text())
SUBTASK = Part(ref=Ref("shop", 3), title="退款", body="Count them.", criteria=("They count",), after=(Ref("shop", 2),))


def field_paths(kind):
    if not is_dataclass(kind):
        return {path for each in get_args(kind) for path in field_paths(each)}
    hints = get_type_hints(kind)
    names = [each.name for each in fields(kind)]
    return {*names, *(f"{name}.{path}" for name in names for path in field_paths(hints[name]))}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_event_keeps_its_name_and_fields(name):
    assert set(RELEASED[name]) <= field_paths(Event.types[name])


def test_the_digests_of_a_tasks_text_stay():
    comment = Comment(id="1", author="mei", body="Also in euros.", trusted=True)
    issue = Issue(number=1, title="Totals", body="They ignore refunds.", comments=(comment,))
    record = cycles([Scoped(criteria=("Refunds count",), after=(Ref("shop", 9),))])[-1]
    task = Task(ref=Ref("shop", 1), snapshot=Snapshot(issue=issue), record=record)
    plan = Task(ref=task.ref, snapshot=task.snapshot, record=record, children=(Child(part=SUBTASK),))

    assert digest(task.authored_text) == "41f2665b40feac82c745d95fe441cd63b4de9433"
    assert task.digest == "6906cfed811836467d0019d0809640e61d5e8f4e"
    assert digest(plan.scope) == "b19b78a469ea437ef04da188039527516cf78cc2"
    assert digest(SUBTASK) == "620c01f8abec3c03950a60321f53ec306e9f4444"


def test_the_digest_of_released_check_settings_stays(world):
    settings = {
        "path": "/srv/shop",
        "setup": "make deps",
        "test": "make test",
        "workdir": "api",
        "env": {"DEBUG": "1"},
        "copy_files": [".env"],
        "readable": ["/opt/sdk"],
        "ports": [5432],
        "test_network": True,
        "test_paths": ["spec/"],
    }
    world.configure(project=settings)

    assert world.army.project("shop").recipe == "17d9ddab25899ea14998d14e8e7d9ced86ef4912"
