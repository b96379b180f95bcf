"""What the agents do in a story. The same script plays through the real `claude`, or in its place to save time."""

import base64
import re
import shlex
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from army.core.jobs import AgentResult, Usage
from army.demo.model import Output, Text, ToolCall

BUG = "def total(items):\n    return sum(abs(item) for item in items)\n"
FIX = "def total(items):\n    return sum(items)\n"
CHECK = "from totals import total\n\nassert total([1, 2]) == 3\n"
REGRESSION = "from totals import total\n\nassert total([5, -2]) == 3\n"
SHOP = {"totals.py": BUG, "tests/test_sums.py": CHECK}
TEST_COMMAND = 'for file in tests/test_*.py; do PYTHONPATH=. "$PYTHON" -S -B "$file" || exit 1; done'
USAGE = Usage(model="scripted", duration_s=1, tokens=4100, input_tokens=4000, cached_tokens=3000, cost_usd=0.25)


@dataclass(frozen=True)
class Act:
    """One run. `files` are written (None deletes) and `shell` runs, in the checkout; then `output` is handed back."""

    output: dict | None = None
    files: dict = field(default_factory=dict)
    shell: str = ""
    meanwhile: Callable[[], object] | None = None
    """What happens elsewhere while the agent runs."""
    hangs: bool = False
    """It does its work, and then never answers."""
    result: AgentResult | None = None
    """How the run ends instead. Only without the real claude."""

    @property
    def command(self):
        steps = []
        for name, text in self.files.items():
            path = shlex.quote(name)
            data = base64.b64encode((text or "").encode()).decode()
            write = f'mkdir -p "$(dirname {path})" && echo {data} | base64 -d > {path}'
            steps.append(f"rm {path}" if text is None else write)
        return " && ".join([*steps, *([self.shell] if self.shell else [])])


def accept(*criteria, **act):
    criteria = list(criteria or ["Refunds lower the total"])
    return Act({"decision": "accept", "summary": "total() takes absolute values.", "criteria": criteria}, **act)


def ask(question, **act):
    return Act({"decision": "ask", "summary": question}, **act)


def decline(why, **act):
    return Act({"decision": "decline", "summary": why}, **act)


def split(*subtasks, **act):
    """Each subtask is a title, or a title followed by the numbers that it comes after."""
    rows = [(each,) if isinstance(each, str) else each for each in subtasks]
    parts = [
        {"title": title, "body": f"Do {title}.", "criteria": [f"{title} is done"], "after": list(after)}
        for title, *after in rows
    ]
    return Act(
        {"decision": "split", "summary": "Too big for one change.", "criteria": ["It all works"], "subtasks": parts},
        **act,
    )


def deliver(files=None, summary="Refunds now count.", **act):
    files = {"totals.py": FIX, "tests/test_refunds.py": REGRESSION} if files is None else files
    return Act({"status": "done", "summary": summary}, files, **act)


def give_up(question, files=None, **act):
    return Act({"status": "blocked", "summary": question}, files or {}, **act)


def lgtm(met=range(1, 10), **act):
    return Act({"verdict": "LGTM", "summary": "It does what was asked.", "criteria_met": list(met)}, **act)


def changes(finding="An empty list is not tested.", **act):
    return Act({"verdict": "CHANGES", "summary": "Not yet.", "findings": [finding]}, **act)


def issue_of(prompt):
    return int(re.search(r"task \S+#(\d+)", prompt)[1])


class Role:
    """Plays what was queued with `will`, and after that `usually(prompt)`."""

    def __init__(self, usually):
        self.usually = usually
        self.prompts = []
        self.models = []
        self._queue = deque()

    def will(self, *acts):
        self._queue.extend(acts)

    @property
    def runs(self):
        return len(self.prompts)

    def next(self, prompt, model):
        self.prompts.append(prompt)
        self.models.append(model)
        act = self._queue.popleft() if self._queue else self.usually(prompt)
        if act.meanwhile:
            act.meanwhile()
        return act


class Cast:
    def __init__(self):
        self.pm = Role(lambda _: accept())
        self.worker = Role(lambda _: deliver())
        self.auditor = Role(lambda _: lgtm())
        self.prose = Role(lambda _: Text("Nothing to add."))
        """Chat and the daily routines: its acts are `Text` replies."""
        self.hanging = threading.Event()
        self.jobs = []
        """Each `AgentJob` that it was given as a runtime."""
        self.plays = self.follow_script
        """A story that is about the runtime's own part puts its function here."""
        self._sessions = {}

    def script(self, request):
        """For the scripted model behind the real claude or codex."""
        if request.role is None:
            self.prose.prompts.append(request.prompt)
            return self.prose.usually(request.prompt)
        session = request.headers.get("session-id") or request.body["metadata"]["user_id"]
        if request.turn == 0:
            self._sessions[session] = getattr(self, request.role).next(request.prompt, request.model)
        act = self._sessions[session]
        if act.command and request.turn == 0:
            return ToolCall("Bash", {"command": act.command})
        if act.hangs:
            self.hanging.set()
            return Text("...", delay=600)
        return Output(act.output) if act.output is not None else Text("I would rather not say.")

    def run(self, job, should_stop, on_activity):
        """As a `Runtime`."""
        self.jobs.append(job)
        return self.plays(job, should_stop, on_activity)

    def follow_script(self, job, should_stop, on_activity):
        if job.schema is None:
            self.prose.prompts.append(job.prompt)
            return AgentResult(ending="done", usage=USAGE, text=self.prose.usually(job.prompt).text, turns=1)
        act = getattr(self, job.role).next(job.prompt, job.model)
        if act.command:
            subprocess.run(["sh", "-c", act.command], cwd=job.cwd, check=True)
        while act.hangs:
            self.hanging.set()
            if reason := should_stop():
                return AgentResult(ending="stopped", usage=USAGE, reason=reason)
            time.sleep(0.02)
        if act.result or act.output is None:
            return act.result or AgentResult(ending="failed", usage=USAGE, reason="it gave no structured output")
        return AgentResult(ending="done", usage=USAGE, output=act.output)
