"""The reference says what the code does."""

import re
from dataclasses import dataclass
from typing import get_args

import pytest
from support.manual import PAGES, TOP, spans, text_of

import army.ledger.lines  # noqa: F401  It imports every event.
from army.core.events import Event
from army.core.jobs import HoldCause


def test_the_generated_tables_are_current(generate):
    for page in generate.TABLES:
        assert (generate.DOCS / page).read_text(encoding="utf-8") == generate.regenerated(page), "Run `bin/dev docs`."


@dataclass
class Undescribed:
    rounds: int = 3
    """How many."""
    tries: int = 2


def test_a_setting_without_a_docstring_is_named(generate):
    with pytest.raises(SystemExit, match=r"docstring under Undescribed\.tries"):
        generate.keys(Undescribed())


def test_the_page_that_the_doctor_names_for_a_hold_explains_each_one():
    (page,) = re.findall(r"`{hold.cause}` in (docs/\S+\.md)", text_of("src/army/ops/doctor.py"))
    assert set(get_args(HoldCause)) - {"chat"} <= set(spans(page))  # A chat's holds no work.


def test_each_event_of_the_ledger_is_listed():
    ours = {name for name, event in Event.types.items() if not event.__subclasses__()}
    assert ours - set(spans("docs/interface.md")) == set()


def test_each_of_armys_variables_is_described():
    between_its_own_processes = {"ARMY_ISSUE", "ARMY_PROJECT", "ARMY_RUN", "ARMY_WORKBENCH"}
    source = "\n".join(file.read_text(encoding="utf-8") for file in TOP.glob("src/army/**/*.py"))
    manual = "\n".join(map(text_of, PAGES))
    used, described = (set(re.findall(r"\bARMY_[A-Z_]+", text)) for text in (source, manual))
    assert used - between_its_own_processes == described


def test_the_manual_stays_short():
    assert sum(len(text_of(page).split()) for page in PAGES if page.startswith("docs/")) <= 22_000
