import os
import shlex
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from support.model import in_turn
from support.responses import MODEL, PRICES, ScriptedResponses

from army.agents.connect import runtime_for
from army.agents.running import write_program
from army.agents.schemas import schema
from army.config.schema import Settings
from army.core.jobs import AgentJob, Confinement
from army.demo.model import Output, ScriptedModel
from army.jobs.worker import run_worker
from army.workspace.workbench import Workbench, seen_root

ANSWERS = {
    "pm": {"decision": "accept", "summary": "Clear.", "criteria": ["It works."]},
    "worker": {"status": "done", "summary": "Fixed."},
    "auditor": {"verdict": "LGTM", "summary": "Good.", "criteria_met": [1]},
}


class Agent:
    """Runs the real claude or codex in a checkout that lies in the home directory, as army's do."""

    def __init__(self, home, model, name, **settings):
        self.model, self.name = model, name
        """The scripted API, and the model that is asked for."""
        self.settings = Settings(billing="api", **settings)
        self.checkout = home / "army/cache/商店 1/checkout"
        self.seen = seen_root(self.checkout.parent, self.settings) / "checkout"
        """The checkout as a worker sees it."""
        self.services = {}
        self.transcript = home / "army/log/run.jsonl"
        self.confinement = Confinement(hidden=(home,), env={"PATH": os.environ["PATH"], "HOME": str(home)})
        self.activity = []
        subprocess.run(["git", "init", "-q", self.checkout], check=True)

    @property
    def runtime(self):
        return runtime_for(self.settings, self.name)

    def set(self, **settings):
        self.settings = Settings.model_validate(self.settings.model_dump() | settings)

    def wrap_codex(self, line):
        """codex runs this shell line first, which may change what army has written into `$CODEX_HOME`."""
        script = Path(tempfile.mkdtemp(dir=Path.home().parent)) / "codex"
        self.set(codex=str(write_program(script, f'{line}\nexec {shlex.quote(self.settings.codex)} "$@"')))

    def confine(self, env=(), **changes):
        self.confinement = replace(self.confinement, env=self.confinement.env | dict(env), **changes)

    def job(self, role, **changes):
        job = AgentJob(
            role=role,
            model=self.name,
            system="You are under test.",
            prompt="Do the task.",
            cwd=self.checkout,
            transcript=self.transcript,
            budget_usd=5,
            schema=schema(role),
        )
        return replace(job, **changes)

    def run(self, role, *replies, should_stop=lambda: None, **job):
        """The model gives these replies, and then the role's answer."""
        self.model.script = in_turn(*replies, Output(ANSWERS[role]))
        return self.run_script(role, should_stop=should_stop, **job)

    def run_script(self, role, should_stop=lambda: None, workbench=None, **job):
        runtime, job = self.runtime, self.job(role, **job)
        if role != "worker":
            return runtime.run(job, should_stop, self.activity.append)
        with workbench or Workbench(self.checkout.parent, self.confinement, self.settings, self.services) as workbench:
            return run_worker(job, workbench, runtime, should_stop, self.activity.append)

    @property
    def results(self):
        """What the model saw of its tool calls in the last run."""
        return self.model.requests[-1].tool_results


@pytest.fixture
def claude(user_home, claude_binary, monkeypatch):
    with ScriptedModel(in_turn()) as model:
        for name, value in {**model.env, "CLAUDE_CODE_MAX_RETRIES": "0"}.items():
            monkeypatch.setenv(name, value)
        yield Agent(user_home, model, "sonnet", claude=str(claude_binary))


@pytest.fixture
def codex(user_home, codex_binary, monkeypatch):
    with ScriptedResponses(in_turn()) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        yield Agent(user_home, model, MODEL, codex=str(codex_binary), prices=PRICES)


@pytest.fixture
def agent(claude):
    return claude


@pytest.fixture
def sandbox_alone(monkeypatch):
    """Otherwise the hook denies the call first, and the sandbox is never tried."""
    monkeypatch.setenv("ARMY_REDLINE_ENFORCE", "0")
