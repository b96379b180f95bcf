"""The schema that each role's answer must fit, and reading such an answer."""

import re
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from army.core.errors import ArmyError
from army.core.jobs import Role
from army.core.outputs import Delivery, Subtask, Triage, Verdict

_Output = TypeVar("_Output")
_OUTPUTS: dict[Role, type] = {"pm": Triage, "worker": Delivery, "auditor": Verdict}
_MODEL = re.compile(r"haiku|sonnet|opus|claude-(?:[\d-]+-)?(?:haiku|sonnet|opus)[\w.-]*")

_DESCRIPTIONS: dict[type, dict[str, str]] = {
    Triage: {
        "decision": "accept: a worker can start. ask: a person must answer first. decline: it should not be done, or "
        "is done already. split: it needs several changes that can be reviewed one by one.",
        "summary": "Shown on the issue. accept: the cause and where to look. ask: the questions. decline: the reason "
        "and what would change it. split: the plan in brief.",
        "criteria": "Needed for accept and split: statements that are true once the work is done, each checkable by "
        "itself. Do not number them.",
        "model": "`haiku` or `sonnet`, only if the work is trivial. Leave it out otherwise.",
        "subtasks": "Only for split. They are numbered from 1 in this order.",
    },
    Subtask: {
        "title": "An issue title.",
        "body": "All that a worker needs who has read nothing else.",
        "criteria": "At least one checkable statement that is true once this subtask is done.",
        "after": "The numbers of the subtasks that must be merged first, counted from 1.",
    },
    Delivery: {
        "status": "done: the checkout holds the finished change. blocked: only a person can clear the way.",
        "summary": "For the person who approves: what changed, why, and how you checked it. If blocked: what you "
        "need from them.",
        "title": "The merged commit's subject, for the whole change: in the repository's convention, else imperative; "
        "under 70 characters, without an issue number. In a later round it counts only together with description.",
        "description": "The merged commit's body: what the whole change does and why, for someone who reads the "
        "history in a year. Nothing about rounds or reviews, and no trailers.",
        "tried": "For whoever works on the next round, without your memory: the approaches that you dropped and why, "
        "and what took you long to find out.",
    },
    Verdict: {
        "verdict": "LGTM: you would merge it. CHANGES: the worker must fix what `findings` lists.",
        "summary": "For the person who approves: your judgement, and what deserves their attention.",
        "criteria_met": "The numbers, counted from 1, of the criteria that you confirmed.",
        "criteria_for_person": "The numbers of the criteria that only a person can check, such as how it looks. LGTM "
        "needs every criterion either here or in criteria_met.",
        "findings": "One text for each fault that must be fixed: the file and line, what goes wrong, and when.",
    },
}


@cache
def schema(role: Role) -> dict[str, Any]:
    result = TypeAdapter(_OUTPUTS[role]).json_schema()
    kinds = {kind.__name__: descriptions for kind, descriptions in _DESCRIPTIONS.items()}
    for part in (result, *result.get("$defs", {}).values()):
        for name, description in kinds[part["title"]].items():
            part["properties"][name]["description"] = description
    if role == "auditor":
        # Models like to write a finding as {file, line, problem}, and refusing that would cost a turn.
        result["properties"]["findings"]["items"] = {"anyOf": [{"type": "string"}, {"type": "object"}]}
    return result


def parse_triage(output: dict[str, Any]) -> Triage:
    triage = _parse(Triage, output)
    # The model is only a hint, and a name that the API does not know would hold all work.
    model = (triage.model or "").strip().lower()
    return replace(
        triage,
        criteria=without_blanks(triage.criteria),
        model=model if _MODEL.fullmatch(model) else None,
        subtasks=tuple(replace(each, criteria=without_blanks(each.criteria)) for each in triage.subtasks),
    )


def parse_delivery(output: dict[str, Any]) -> Delivery:
    delivery = _parse(Delivery, output)
    return replace(delivery, title=" ".join((delivery.title or "").split()) or None)


def parse_verdict(output: dict[str, Any]) -> Verdict:
    if isinstance(findings := output.get("findings"), list):
        output = output | {"findings": [_as_text(finding) for finding in findings]}
    verdict = _parse(Verdict, output)
    return replace(verdict, findings=without_blanks(verdict.findings))


def _parse(kind: type[_Output], output: dict[str, Any]) -> _Output:
    try:
        return TypeAdapter(kind).validate_python({key: value for key, value in output.items() if value is not None})
    except ValidationError as error:
        problems = "; ".join(f"`{'.'.join(map(str, each['loc']))}`: {each['msg']}" for each in error.errors())
        fields = ", ".join(_DESCRIPTIONS[kind])
        raise ArmyError("agent.bad_output", problems=problems.replace("tuple", "list"), fields=fields) from None


def _as_text(finding: object) -> object:
    return "; ".join(f"{key}: {value}" for key, value in finding.items()) if isinstance(finding, dict) else finding


def without_blanks(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(text.strip() for text in texts if text.strip())
