"""What is too large is refused at the door, before anything is opened or recorded."""

import pytest
from click.testing import CliRunner

from army.cli.main import army

TOO_LARGE = {
    "a text": ("create_task", {"project": "shop", "title": "T", "body": "x" * 200_001}, "the limit is 200,000"),
    "a list": ("create_task", {"project": "shop", "title": "T", "criteria": ["x" * 99] * 11_000}, "is 1,000,000"),
    "a message": ("post_message", {"text": "x" * 8_001}, "the most is 8,000"),
}


@pytest.mark.parametrize(("tool", "arguments", "said"), TOO_LARGE.values(), ids=TOO_LARGE)
def test_a_tool_names_the_limit(world, attach, tool, arguments, said):
    assert said in attach("planner", "pm").refused(tool, **arguments).message


def test_a_command_names_the_limit(world):
    done = CliRunner().invoke(army, ["new", "shop", "--title", "T", *["--label", "x" * 100_000] * 11])

    assert done.exit_code == 1
    assert "the limit is 1,000,000" in done.output
    assert world.lines() == []
