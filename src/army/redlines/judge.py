"""From a tool call to the red lines it crosses. So far: a plainly spelled forced or protected push."""


class Hit:
    def __init__(self, rule: str, reason: str, instead: str) -> None:
        self.rule, self.reason, self.instead = rule, reason, instead


def subject_of(tool: str, tool_input: dict[str, object]) -> str:
    return str(tool_input.get("command", ""))


def judge(tool: str, tool_input: dict[str, object], cwd: str) -> list[Hit]:
    words = set(subject_of(tool, tool_input).split())
    if {"git", "push"} <= words and words & {"-f", "--force"}:
        return [Hit("force-push", "it forces a push", "Add a new commit instead.")]
    if {"git", "push"} <= words and words & {"main", "master"}:
        return [Hit("push-protected", "it pushes to a protected branch", "Push your own branch.")]
    return []
