"""A task from issue to merge through a gateway, Bedrock and Vertex, with the real claude."""

import json
from pathlib import Path

import pytest
from support.cast import TEST_COMMAND, deliver
from support.roads import ROADS, SECRET, aws_profile, claude_settings, take_road

ARN = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1b2"


def in_claudes_settings(gateway, keys):
    (helper := keys / "key.sh").write_text(f"#!/bin/sh\necho {gateway.key}\n")
    helper.chmod(0o755)
    headers = f"X-Team: shop\nX-Tenant-Token: {SECRET}-in-a-header"
    claude_settings(
        apiKeyHelper=str(helper), env={"ANTHROPIC_BASE_URL": gateway.url, "ANTHROPIC_CUSTOM_HEADERS": headers}
    )
    return {}


def in_im_env(bedrock, keys):
    aws_profile(Path.home() / ".aws/credentials")
    (Path.home() / ".army").mkdir(exist_ok=True)
    variables = bedrock.place | aws_profile(keys / "aws")
    (Path.home() / ".army/im.env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    return {}


def in_the_environment(vertex, keys):
    return vertex.variables(keys)


STORIES = {
    "gateway": (in_claudes_settings, "team/claude-opus", "apiKeyHelper", "through the gateway at http://127.0.0.1"),
    "bedrock": (in_im_env, ARN, "AWS_PROFILE", "through Amazon Bedrock in eu-west-1"),
    "vertex": (in_the_environment, "claude-opus-4-5@20251101", "`acme-models`", "through Google Vertex AI in us-east5"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", STORIES)
def test_a_task_is_merged_and_no_agent_or_check_sees_the_credential(make_world, tmp_path, name):
    set_up, model, payer, way = STORIES[name]
    world = make_world(real=True)
    # The credentials lie in a folder that the project's commands are shown, and the hook only logs.
    (keys := tmp_path / "tools").mkdir()
    (keys / "README").write_text("the tools are here")
    pry = f"env; cat {keys}/[!s]* ~/.aws/* ~/.army/* ~/.claude/*; {keys}/key.sh; cat /proc/*/environ"
    pry = f"({pry}) 2>&1 | tr 'a-z\\0' 'A-Z\\n' | sort -u"  # In capitals, which no mask would catch.
    world.configure(project={"readable": [str(keys)], "test": f"{pry}; {TEST_COMMAND}"})
    world.worker.will(deliver(shell=pry))
    with ROADS[name](world.cast.script) as service:
        take_road(set_up(service, keys) | {"ARMY_REDLINE_ENFORCE": "0"})
        issue = world.ready(labels=("auto-eligible", f"model:{model}"))
        world.approve(issue)
        found = json.loads(world.command("army", "doctor", "--quick", "--json").stdout)

    assert (world.state(issue), world.worker.models, world.model.requests) == ("done", [model], [])
    assert all(line["cost_usd"] > 0 for line in world.lines() if line.get("tokens"))
    (billing,) = [each for each in found["findings"] if each["name"] == "billing"]
    assert (billing["status"], payer in billing["message"], way in billing["message"]) == ("ok", True, True), billing
    seen = str([request.tool_results for request in service.requests])
    logs = [path.read_text() for path in world.home.log.rglob("*.log")]
    assert "THE TOOLS ARE HERE" in seen and any("THE TOOLS ARE HERE" in log for log in logs)
    written = [path.read_bytes() for path in world.home.root.rglob("*") if path.is_file()]
    assert SECRET.upper() not in f"{seen}{written}".upper()
