"""What the approver is told about a commit: the same sentences in the pull request, on the card and in `army show`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from army.core.events import Checked, RunEnd, Warned
from army.core.task import Task

Language = Literal["en", "zh"]
Tone = Literal["good", "bad", "warn", "info"]

_SENTENCES: dict[str, tuple[Tone, str, str]] = {
    "test_pass": (
        "good",
        "army ran `{command}`: exit 0 in {seconds} s",
        "army 运行了 `{command}`：退出码 0，用时 {seconds} 秒",
    ),
    "test_fail": (
        "bad",
        "army ran `{command}`: it failed (exit {code})",
        "army 运行了 `{command}`：失败（退出码 {code}）",
    ),
    "test_none": (
        "warn",
        "Nothing was tested: the project has no test command",
        "未运行任何测试：项目没有配置测试命令",
    ),
    "test_unknown": ("warn", "Could not tell whether the tests pass: {why}", "无法判断测试是否通过：{why}"),
    "ci_pass": ("good", "CI passed", "CI 通过"),
    "ci_fail": ("bad", "CI failed", "CI 失败"),
    "ci_none": ("info", "No CI ran", "没有 CI"),
    "ci_unknown": ("warn", "CI is unknown: {why}", "CI 状态未知：{why}"),
    "merge_pass": ("good", "The tests also pass with {target} merged in", "合入 {target} 后测试同样通过"),
    "merge_fail": (
        "bad",
        "It conflicts with {target}, or fails with that merged in",
        "与 {target} 冲突，或合入后测试失败",
    ),
    "merge_none": ("info", "It merges cleanly with {target}", "可以无冲突地合入 {target}"),
    "merge_unknown": (
        "warn",
        "Could not test it with {target} merged in: {why}",
        "无法测试合入 {target} 后的结果：{why}",
    ),
    "flaky": ("warn", "Flaky: {what} failed once, then passed", "不稳定：{what} 先失败，重跑后通过"),
    "red_base": ("warn", "{what} fails on {target} as well", "{what} 在 {target} 上同样失败"),
    "without_fix_fail": ("good", "Its tests fail without the fix", "去掉修复后，其测试会失败"),
    "without_fix_pass": ("warn", "Its tests also pass without the fix", "去掉修复后，其测试仍然通过"),
    "without_fix_no_tests": ("warn", "It adds or changes no test", "没有新增或修改测试"),
    "without_fix_unknown": (
        "warn",
        "Could not tell whether its tests fail without the fix: {why}",
        "无法判断去掉修复后测试是否失败：{why}",
    ),
    "tests_edited": ("warn", "Existing tests edited: {files}", "修改了已有测试：{files}"),
    "tests_removed": ("warn", "Existing tests removed: {files}", "删除了已有测试：{files}"),
    "dependency_files": ("warn", "Dependencies changed: {files}", "依赖有变化：{files}"),
    "test_config_files": ("warn", "Test configuration changed: {files}", "测试配置有变化：{files}"),
    "agent_config_files": (
        "warn",
        "Instructions or settings for agents changed: {files}",
        "智能体的指令或配置有变化：{files}",
    ),
    "workflow_files": ("warn", "CI workflows changed: {files}", "CI 工作流有变化：{files}"),
    "conflicts": (
        "warn",
        "The worker resolved conflicts with {target}, and may have replaced what others wrote in: {files}",
        "worker 解决了与 {target} 的冲突，可能覆盖了他人对以下文件的修改：{files}",
    ),
    "refused_hosts": (
        "warn",
        "The worker was refused these hosts, which allowed_domains can open: {files}",
        "worker 访问以下主机被拒绝（可加入 allowed_domains）：{files}",
    ),
    "warned": ("warn", "{why}", "{why}"),
    "overruled": ("warn", "{who} overruled the auditor: {why}", "{who} 推翻了审查结论：{why}"),
}
_LISTS = (
    "tests_edited",
    "tests_removed",
    "dependency_files",
    "test_config_files",
    "agent_config_files",
    "workflow_files",
)


@dataclass(frozen=True)
class Finding:
    tone: Tone
    text: str


@dataclass(frozen=True)
class Criterion:
    text: str
    status: Literal["met", "for_person", "open"]


def findings(task: Task, language: Language = "en") -> list[Finding]:
    """What the program itself established about the head. No agent's claim is among them."""
    return [
        Finding(_SENTENCES[key][0], _SENTENCES[key][1 if language == "en" else 2].format(**values))
        for key, values in _facts(task)
    ]


def criteria(task: Task) -> list[Criterion]:
    """Each criterion, with what the auditor said of it on the head."""
    review = task.review
    met, for_person = (review.output.criteria_met, review.output.criteria_for_person) if review else ((), ())
    texts = task.record.spec.criteria if task.record.spec else task.approvable_text.criteria
    return [
        Criterion(text, "for_person" if number in for_person else "met" if number in met else "open")
        for number, text in enumerate(texts, 1)
    ]


_Fact = tuple[str, Mapping[str, object]]


def _facts(task: Task) -> Iterator[_Fact]:
    for kind in ("test", "ci", "merge"):
        if checked := task.check(kind):
            yield from _check_facts(checked, task.snapshot.target)
    if proof := task.proof:
        tested = task.check("test")
        if tested and tested.check.outcome == "pass":
            yield f"without_fix_{proof.without_fix}", {"why": proof.without_fix_detail}
        yield from ((name, {"files": _some(getattr(proof, name))}) for name in _LISTS if getattr(proof, name))
    earlier = (each for each in task.record.events if isinstance(each, Checked) and each.sha != task.head)
    if clashed := sorted({path for each in earlier for path in each.check.conflicts}):
        yield "conflicts", {"target": task.snapshot.target, "files": _some(tuple(clashed))}
    if hosts := sorted({host for end in task.record.events if isinstance(end, RunEnd) for host in end.refused_hosts}):
        yield "refused_hosts", {"files": _some(tuple(hosts))}
    for reason in dict.fromkeys(each.reason for each in task.record.events if isinstance(each, Warned)):
        yield "warned", {"why": reason}
    if (approval := task.record.approvals.get(("merge", task.head or ""))) and approval.override:
        yield "overruled", {"who": approval.by, "why": approval.override}


def _check_facts(checked: Checked, target: str) -> Iterator[_Fact]:
    check = checked.check
    values: dict[str, object] = {
        "command": check.command,
        "code": "?" if check.exit_code is None else check.exit_code,
        "seconds": f"{check.duration_s:.1f}",
        "why": check.tail.strip()[-200:],
        "target": target,
        "what": "CI" if checked.kind == "ci" else f"`{check.command}`",
    }
    yield f"{checked.kind}_{check.outcome}", values
    if check.flaky:
        yield "flaky", values
    if check.base_failed:
        yield "red_base", values


def _some(names: tuple[str, ...], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" (+{len(names) - most})" if len(names) > most else "")
