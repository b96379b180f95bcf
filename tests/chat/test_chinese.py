"""Every sentence that the pipeline can say has its Chinese. The sentences are worked out from the source."""

import ast
import inspect
import re
from itertools import product
from typing import get_args

import pytest

from army.core import decide, events, outputs, steps, team
from army.core.jobs import Role
from army.text.chinese import in_chinese
from army.wording import history

ANYTHING = "某"
CHOICES = {
    "event.role": get_args(Role),
    "event.state": ("done", "cancelled"),
    "event.kind": get_args(events.ApprovalKind),
    "event.redo": ("triage", "review"),
    "output.decision": get_args(outputs.Triage.__annotations__["decision"]),
    "event.cause.replace('_', ' ')": [each.replace("_", " ") for each in get_args(events.HoldCause)],
    "event.step.replace('_', ' ')": [each.replace("_", " ") for each in get_args(steps.Quick) + get_args(steps.Job)],
}
NAMES = re.compile(r"army|PM|PR|CI|API|issue|auto-eligible|red-line|task_usd")


def sentences(module):
    """What its functions return, or pass to a call, with each choice in it made in every way."""
    functions = {each.name: each for each in ast.parse(inspect.getsource(module)).body if hasattr(each, "returns")}
    pieces = {name: each for name, each in functions.items() if ast.unparse(each.returns) == "str"}

    def texts(node, assigned):
        def joined(*parts):
            return {"".join(each) for each in product(*(texts(part, assigned) for part in parts))}

        match node:
            case ast.Constant(value=str(text)):
                return {text}
            case ast.JoinedStr(values=parts):
                return joined(*parts)
            case ast.FormattedValue(value=part):
                return joined(part)
            case ast.BinOp(left, ast.Add(), right):
                return joined(left, right)
            case ast.BinOp(left, ast.Mult()):
                return {"", *joined(left)}
            case ast.IfExp(_, one, other) | ast.BoolOp(_, [one, other]):
                return joined(one) | joined(other)
            case ast.Name(name) if values := [value for target, value in assigned if target == name]:
                others = [each for each in assigned if each[0] != name]
                return {text for value in values for text in texts(value, others)}
            case ast.Subscript(ast.Name(name)) if isinstance(getattr(module, name, None), dict):
                return set(getattr(module, name).values())
            case ast.Call(ast.Name(name)) if name in pieces:
                return said(pieces[name])
        return set(CHOICES.get(ast.unparse(node), [ANYTHING]))

    def said(function):
        nodes = list(ast.walk(function))
        assigned = [(ast.unparse(each.targets[0]), each.value) for each in nodes if isinstance(each, ast.Assign)]
        whole = [each.value for each in nodes if isinstance(each, ast.Return | ast.keyword) and each.value]
        whole += [part for each in nodes if isinstance(each, ast.Call) for part in each.args]
        whole += [part for each in nodes if isinstance(each, ast.List) for part in each.elts]
        return {text for node in whole for text in texts(node, assigned)}

    found = {text for name, each in functions.items() if name not in pieces for text in said(each)}
    return {text for text in found if " " in text.strip()}


@pytest.mark.parametrize(("module", "at_least"), [(decide, 60), (history, 100), (team, 8)])
def test_every_reason_and_event_has_its_chinese(module, at_least):
    found = sentences(module)
    missing = sorted(each for each in found if re.search("[A-Za-z]", NAMES.sub("", in_chinese(each))))

    assert len(found) >= at_least
    assert not missing, f"Add these to src/army/text/chinese.toml ({ANYTHING} is a gap): {missing}"


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("approve merging 1234567 into worker", "请批准将 1234567 合入 worker"),
        ("the PM asks: is {this} on it (flaky)", "PM 提问：is {this} on it (flaky)"),
        ("@coder says: worker failed: it is new", "@coder 说：worker failed: it is new"),
        ("cancelled: the issue was closed", "已取消：issue 已被关闭"),
        ("tests on 1234567: failed (flaky)", "测试（1234567）：失败（不稳定）"),
        ("something new, so nobody is on it", "something new, so nobody is on it"),
    ],
)
def test_only_armys_own_words_are_translated(english, chinese):
    assert in_chinese(english) == chinese
