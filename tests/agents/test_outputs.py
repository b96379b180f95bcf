import json

import pytest
from support.model import in_turn

from army.agents.connect import render
from army.agents.schemas import parse_delivery, parse_triage, parse_verdict, schema
from army.core.errors import ArmyError
from army.core.outputs import Delivery, Subtask, Triage
from army.demo.model import Output, ScriptedModel


@pytest.mark.parametrize(
    ("role", "required", "optional"),
    [
        ("pm", ["decision", "summary"], ["criteria", "model", "subtasks"]),
        ("worker", ["status", "summary"], ["title", "description", "tried"]),
        ("auditor", ["verdict", "summary"], ["criteria_met", "criteria_for_person", "findings"]),
    ],
)
def test_the_schemas_are_the_published_ones(role, required, optional):
    assert schema(role)["required"] == required
    assert list(schema(role)["properties"]) == required + optional


@pytest.mark.slow
def test_a_plan_and_findings_as_objects_get_through_claude(agent):
    subtasks = [{"title": "A", "criteria": ["Works.", " "]}, {"title": "B", "body": "b", "after": [1]}]
    agent.model.script = in_turn(Output({"decision": "split", "summary": "Two.", "model": None, "subtasks": subtasks}))
    assert parse_triage(agent.run_script("pm").output) == Triage(
        decision="split",
        summary="Two.",
        subtasks=(Subtask(title="A", criteria=("Works.",)), Subtask(title="B", body="b", after=(1,))),
    )

    findings = ["Plain.", {"file": "a.py", "line": 3}]
    agent.model.script = in_turn(Output({"verdict": "CHANGES", "summary": "No.", "findings": findings}))
    assert parse_verdict(agent.run_script("auditor").output).findings == ("Plain.", "file: a.py; line: 3")


@pytest.mark.parametrize(
    ("given", "kept"), [(" Haiku", "haiku"), ("claude-haiku-4-5",) * 2, ("a cheap one", None), ("--help", None)]
)
def test_the_pm_can_only_suggest_a_claude_model(given, kept):
    assert parse_triage({"decision": "accept", "summary": "s", "model": given}).model == kept


def test_a_title_is_one_line_or_absent():
    assert parse_delivery({"status": "done", "summary": "s", "title": "Fix\n it"}).title == "Fix it"
    assert parse_delivery({"status": "done", "summary": "s", "title": " "}) == Delivery(status="done", summary="s")


@pytest.mark.parametrize(
    ("parse", "output", "field"),
    [
        (parse_triage, {"decision": "maybe", "summary": "s"}, "decision"),
        (parse_triage, {"decision": "accept", "summary": "s", "criteria": "one"}, "criteria"),
        (parse_delivery, {"status": "done"}, "summary"),
        (parse_verdict, {"verdict": "LGTM", "summary": "s", "criteria_met": ["first"]}, "criteria_met.0"),
    ],
)
def test_bad_output_names_the_field(parse, output, field):
    with pytest.raises(ArmyError, match=f"`{field}`") as raised:
        parse(output)

    assert raised.value.code == "bad_output"


def test_a_transcript_is_short_and_safe_on_a_terminal_even_when_torn():
    result = {"type": "tool_result", "content": "\x1b[2J" + "\n".join(map(str, range(100))), "is_error": True}
    lines = [json.dumps({"type": "user", "message": {"content": [result]}}), '{"type": "later"}', '{"type": "assis']

    assert [line.strip() for line in render(lines)] == [
        *("error: 0", "1", "2", "3", "… 92 more lines …", "96", "97", "98", "99"),
        '{"type": "assis',
    ]


def test_a_fault_in_a_script_fails_the_test_that_wrote_it(agent, monkeypatch):
    with pytest.raises(ZeroDivisionError), ScriptedModel(lambda request: 1 / 0) as model:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        agent.run_script("pm")
