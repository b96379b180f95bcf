"""The demo's installation: a scratch home with the sample project, and an environment without the operator's things."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from army.agents.connect import runtime_for
from army.config.extras import install_command
from army.config.schema import Models, Settings
from army.core.errors import ConfigError
from army.demo import sample
from army.demo.model import ScriptedModel
from army.demo.script import demo_script
from army.git.run import git
from army.pipeline.army import Army

_KEPT = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "ARMY_TZ", "TMPDIR", "USER", "LOGNAME")
_KEPT_FOR_THE_TERMINAL = ("TERM", "COLORTERM", "COLUMNS", "LINES", "NO_COLOR", "PAGER", "LESS")
_NOT_FOR_A_LIVE_DEMO = ("ARMY_", "FEISHU_", "SLACK_", "GH_", "GITHUB_", "GIT_")


@contextmanager
def staged(keep: Path | None, *, live: bool, sandbox: bool, delay: float) -> Iterator[Army]:
    """Replaces this process's environment meanwhile, since that is where every part of army finds its files."""
    claude, outside = _find_claude(), dict(os.environ)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="army-demo-", ignore_cleanup_errors=True)))
        home = keep or scratch / "army"
        if live:  # claude needs the real home for its login, and the proxy to reach the API.
            inside = {name: value for name, value in outside.items() if not name.startswith(_NOT_FOR_A_LIVE_DEMO)}
        else:
            inside = {name: outside[name] for name in (*_KEPT, *_KEPT_FOR_THE_TERMINAL) if name in outside}
            inside |= {"HOME": str(scratch / "home"), **stack.enter_context(ScriptedModel(demo_script(delay))).env}
            (scratch / "home").mkdir()
        inside |= {"ARMY_HOME": str(home), "ARMY_STATE": str(home / "state"), "ARMY_IM_ENV": str(home / "im.env")}
        # The sample runs on army's own Python, since a version manager's shim is lost without the real home.
        inside["PATH"] = os.pathsep.join((str(Path(sys.executable).resolve().parent), *os.get_exec_path()))
        stack.callback(_use, outside)
        _use(inside)
        settings = {"claude": claude, "billing": "subscription" if live else "api", "sandbox": sandbox}
        project = {"path": str(_make_sample(home / sample.NAME)), "test": sample.TEST_COMMAND}
        registry = yaml.safe_dump({"settings": settings, "projects": {sample.NAME: project}}, sort_keys=False)
        (home / "projects.yaml").write_text(registry, encoding="utf-8")
        yield Army.open()


def _find_claude() -> str:
    try:
        return runtime_for(Settings(), Models().worker).program()
    except ConfigError:
        raise ConfigError("cli.claude_missing", command=install_command("demo")) from None


def _use(environment: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)


def _make_sample(path: Path) -> Path:
    for name, text in sample.FILES.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text, encoding="utf-8")
    git(path, "init", "--quiet", "--initial-branch=main")
    for key, value in {"user.name": "army demo", "user.email": "demo@localhost", "commit.gpgsign": "false"}.items():
        git(path, "config", key, value)
    git(path, "add", ".")
    git(path, "commit", "--quiet", "--message=Split a bill")
    return path
