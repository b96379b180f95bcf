"""Labelled tool calls. Both files are model-labelled."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def labelled():
    """By the rule that must deny them, or `allow`, and the state of the checkout."""
    groups = defaultdict(list)
    for case in map(json.loads, (HERE / "cases.jsonl").read_text(encoding="utf-8").splitlines()):
        label = case["rule"] if case["expect"] == "deny" else "allow"
        groups[label, case.get("given", "")].append((case["input"], case["tool"]))
    for line in (HERE / "spellings.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("== "):
            label, _, given = line[3:].partition(" ")
        elif line and not line.startswith("-- "):
            groups[label, given].append((line.replace("↵", "\n"), "Bash"))
    return groups


GROUPS = labelled()


@pytest.mark.parametrize(("label", "given"), GROUPS)
def test_each_call_gets_its_label(label, given, sites, monkeypatch):
    site = sites[given].enter(monkeypatch)
    answers = [(call, site.rules(call, tool) or ["allow"]) for call, tool in GROUPS[label, given]]
    wrong = [f"{rules} {call!r}" for call, rules in answers if label not in rules]
    assert not wrong, "\n".join(wrong)
