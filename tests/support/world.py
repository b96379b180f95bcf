"""One installation with one project, `shop`, and verbs for what people do. Git, ledger and forge are real."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import yaml

from army.core.forge_types import ELIGIBLE, Ref
from army.demo.model import ScriptedModel
from army.home import Home
from army.jobs.connect import using
from army.pipeline import outbox, people, status
from army.pipeline.army import Army
from army.pipeline.dispatch import Dispatcher
from army.wording import proof
from support.cast import SHOP, TEST_COMMAND, Cast
from support.executor import in_thread
from support.github import GitHub
from support.repos import run_git, write
from support.responses import MODEL, PRICES, ScriptedResponses

BIN = Path(__file__).parents[2] / "bin"
PYTHON = os.path.realpath(sys.executable)
CLAUDE = Path(find_spec("claude_agent_sdk").origin).parent / "_bundled" / "claude"
CODEX = BIN.parent / ".venv/codex/node_modules/.bin/codex"
"""Where `bin/dev test` installs it."""
KEPT = ("PATH", "LANG", "TMPDIR", "SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "PYTEST_", "PYENV_ROOT")


@contextmanager
def scratch_home(root):
    """An environment with none of this machine's credentials."""
    home = root / "home"
    home.mkdir(parents=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = Operator\nemail = operator@example.com\n[init]\ndefaultBranch = main\n"
    )
    kept = {name: value for name, value in os.environ.items() if name.startswith(KEPT)}
    # Nothing listens there, so whoever forgets a stand-in fails instead of reaching a real service.
    nowhere = dict.fromkeys(
        ("GITHUB_API_URL", "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "FEISHU_DOMAIN", "SLACK_API_URL"),
        "http://127.0.0.1:9",
    )
    with patch.dict(os.environ, kept | nowhere | {"HOME": str(home)}, clear=True):
        yield home


@contextmanager
def open_world(root, forge="local", *, real=False, codex=(), **options):
    """Within a `scratch_home`. `real` runs the claude binary against the scripted model; else the cast stands in.

    `codex` names the roles that the codex binary plays instead.
    """
    with ExitStack() as stack:
        hub, cast = None, Cast()
        if forge == "github":
            hub = stack.enter_context(GitHub(root / "github"))
            os.environ.update(hub.env)
        world = World(root, cast, hub, **options)
        if real:
            world.model = stack.enter_context(ScriptedModel(cast.script))
            os.environ.update(world.model.env | {"CLAUDE_CODE_MAX_RETRIES": "0"})
            world.configure(claude=str(CLAUDE))
        else:
            stack.enter_context(using(in_thread(lambda *_: cast)))
        if codex:
            world.responses = stack.enter_context(ScriptedResponses(cast.script))
            os.environ.update(world.responses.env)
            world.configure(codex=str(CODEX), models=dict.fromkeys(codex, MODEL), prices=PRICES)
        yield world


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class World:
    """`hub` and `repo` are the GitHub stand-in and its repository; both are None on the local forge."""

    def __init__(self, root, cast: Cast, hub=None, files=SHOP):
        self.cast, self.pm, self.worker, self.auditor = cast, cast.pm, cast.worker, cast.auditor
        self.home, self.hub = Home.from_env(), hub
        self.model = self.responses = None
        """The scripted models, when the real claude and the real codex run."""
        self.path = root / "shop"
        self.repo = hub.create_repo("acme/shop", files) if hub else None
        if not hub:
            self.make_repository(self.path, files)
        where = {"repo": "acme/shop"} if hub else {"path": str(self.path)}
        self.settings = {"billing": "api"}
        self.projects = {"shop": {**where, "test": TEST_COMMAND, "env": {"PYTHON": PYTHON}}}
        self.configure()

    @staticmethod
    def make_repository(path, files):
        path.mkdir(parents=True)
        write(path, files)
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
            run_git(path, *command)

    def configure(self, *, limits=None, project=None, **settings):
        self.settings |= settings | {"limits": self.settings.get("limits", {}) | (limits or {})}
        self.projects["shop"] |= project or {}
        self.home.root.mkdir(parents=True, exist_ok=True)
        text = yaml.safe_dump(
            {"settings": self.settings, "projects": self.projects}, sort_keys=False, allow_unicode=True
        )
        (new := self.home.root / "new.yaml").write_text(text)
        new.replace(self.home.registry)

    @property
    def army(self):
        """As a new process would open it."""
        return Army.open()

    @property
    def forge(self):
        return self.army.project("shop").forge

    # What people do.

    def open_issue(self, title="Totals ignore refunds", body="total([5, -2]) gives 7.", labels=(ELIGIBLE,)):
        if self.repo:
            return self.repo.open_issue(title, body, labels=labels)
        return self.forge.create_issue(os.urandom(8).hex(), title, body, labels)

    def edit_issue(self, issue, body):
        self.forge.edit_issue(issue, self.forge.issue(issue).title, body)

    def label(self, issue, *labels):
        self.forge.relabel(issue, add=labels)

    def unlabel(self, issue, *labels):
        self.forge.relabel(issue, remove=labels)

    def comment(self, issue, text):
        self.forge.add_comment(issue, text, "operator")

    def push(self, branch, files):
        """A person's commit on an existing branch."""
        if self.repo:
            return self.repo.push(branch, files)
        where = self.path if run_git(self.path, "branch", "--show-current") == branch else self.path.with_name("aside")
        if where != self.path:
            run_git(self.path, "worktree", "add", "-q", where, branch)
        write(where, files)
        run_git(where, "add", "--", *files)
        run_git(where, "commit", "-qm", "By hand")
        if where != self.path:
            run_git(self.path, "worktree", "remove", where)
        return self.head(branch)

    def record_approval(self, issue, sha=None, project="shop", **options):
        sha = sha or self.status(issue, project)["sha"]
        people.approve(self.army, Ref(project, issue), "operator", sha, **options)

    def approve(self, issue, sha=None, project="shop", **options):
        """Records it, as a tap does, and lets a tick do the rest."""
        self.record_approval(issue, sha, project, **options)
        return self.tick()

    def do(self, verb, issue, *args):
        """A function of `army.pipeline.people`, and the quick steps that follow."""
        getattr(people, verb)(self.army, Ref("shop", issue), *args)
        view = people.run_quick_steps(self.army, Ref("shop", issue))
        outbox.flush()
        return view

    def pause(self):
        (Path.home() / ".army-state").write_text("PAUSE\n")

    def resume(self):
        (Path.home() / ".army-state").unlink(missing_ok=True)

    def ready(self, *issue, **more):
        """An issue that awaits its merge approval."""
        number = self.open_issue(*issue, **more)
        self.tick()
        assert self.state(number) == "awaiting-approval", self.status(number)
        return number

    # Running army.

    def tick(self, *, failing=False):
        dispatcher = Dispatcher(self.army)
        dispatcher.run()
        outbox.flush()
        assert bool(dispatcher.agenda.failures) == failing, {
            k: v.message for k, v in dispatcher.agenda.failures.items()
        }
        return dispatcher

    @contextmanager
    def dispatching(self, *, watch=False):
        """A tick beside the test. Leaving the block waits for its end, or with `watch` ends it."""
        self.configure(poll_seconds=self.settings.get("poll_seconds", 0.2))  # So that it soon sees what the test does.
        dispatcher = Dispatcher(self.army)
        thread = threading.Thread(target=dispatcher.run, kwargs={"watch": watch})
        thread.start()
        try:
            yield dispatcher
            if not watch:
                eventually(lambda: not thread.is_alive())
        finally:
            dispatcher.stopping = "the test is over"
            thread.join()

    def command(self, name, *args, **options):
        """One of `bin/`'s commands, as a process. Its agents are the real claude, so the world must be `real`."""
        return subprocess.run([BIN / name, *map(str, args)], capture_output=True, text=True, timeout=300, **options)

    # What there is to see.

    def view(self, issue, project="shop"):
        return status.look_at(self.army, Ref(project, issue))

    def status(self, issue, project="shop"):
        return self.view(issue, project).as_json()

    def state(self, issue, project="shop"):
        return self.status(issue, project)["state"]

    def reason(self, issue):
        return self.status(issue)["next"]["reason"]

    def findings(self, issue):
        """What the approver is told about its commit."""
        return "\n".join(finding.text for finding in proof.findings(self.view(issue).task))

    def printed_status(self):
        """What `army status` prints, as one line."""
        return " ".join(self.command("army", "status").stdout.split())

    @property
    def runs(self):
        """How often the PM, the worker and the auditor have run."""
        return self.pm.runs, self.worker.runs, self.auditor.runs

    @property
    def roles_started(self):
        """The role of each run that the ledger has, in order."""
        return [line["role"] for line in self.lines("started")]

    def git(self, *args):
        return run_git(self.repo.path if self.repo else self.path, *args)

    def head(self, branch="main"):
        return self.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}") or None

    def files(self, branch="main"):
        return self.git("ls-tree", "-r", "--name-only", branch).splitlines()

    def read(self, branch, path):
        return self.git("show", f"{branch}:{path}") + "\n"

    def lines(self, event=None):
        """The ledger, as any other program would read it."""
        lines = map(json.loads, self.home.ledger.read_text().splitlines()) if self.home.ledger.exists() else ()
        return [line for line in lines if event in (None, line.get("event"))]
