"""The reference says what the code does."""

from dataclasses import dataclass

import pytest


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
