"""Talking to a PM that runs on Codex."""

import pytest
from support.agents import read
from support.model import in_turn
from support.world import eventually

from army.demo.model import Text


@pytest.mark.slow
def test_it_reads_the_projects_code_and_remembers(make_world, feishu, start_bridge):
    world = make_world(real=True, codex=["pm"])
    code = world.army.project("shop").workspace._root / "chat/checkout"
    world.responses.script = in_turn(read(code / "totals.py"), Text("It takes absolute values."), Text("In total()."))
    start_bridge()

    for count, question in enumerate(("What is wrong?", "Where?"), 1):
        message = feishu.write(question)
        eventually(lambda count=count: len(world.lines("answered")) == count)

    last = world.responses.requests[-1]
    assert ("What is wrong?" in last.prompt, "sum(abs(item)" in last.tool_results[0].text) == (True, True)
    assert "In total" in str(feishu.replies(message))
    assert world.model.requests == []
