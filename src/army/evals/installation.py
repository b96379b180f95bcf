"""The private installation that one task runs in. Nothing in it is later than the task's parent commit.

It has its own ledger, local forge, mirror, caches and prepared environments, so the ordinary dispatcher runs it.
"""

import os
from pathlib import Path

import yaml

from army.config.load import load_config
from army.config.schema import FallbackModels, Project
from army.core.forge_types import ELIGIBLE, Ref, Remote
from army.evals.store import Eval
from army.evals.values import PastTask
from army.git.identity import ARMY
from army.git.run import git, run_git
from army.home import Home, replace_file
from army.pipeline import people
from army.pipeline.army import Army
from army.workspace.copied_files import copy_local_files
from army.workspace.disk import remove_tree
from army.workspace.fetching import fetch_files
from army.workspace.mirror import Mirror
from army.workspace.sandbox_policy import surroundings

_BASE = "main"
_ABOUT_THE_FORGE = {"repo", "approvers", "reviewers", "ci_ignore", "bypass_rules", "github_project", "publish"}


def open_installation(real: Army, evaluation: Eval, task: PastTask) -> tuple[Army, Ref]:
    """Make it, or find it as a killed eval left it."""
    files, project = evaluation.files(task), real.config.project(evaluation.project)
    root, future = files.installation, _repositories(real, project)
    home = Home(
        root=root,
        ledger=files.ledger,
        log=files.log,
        docs=root / "docs",
        im_env=root / "im.env",
        has_chat=False,
        also_hidden=(*surroundings(real.home, real.config, project).hidden, *future),
    )
    # The hook's lines go to the real ledger, where they must not pass for a real task's.
    name = f"{project.name}.eval"
    own = project.model_dump(mode="json", exclude=_ABOUT_THE_FORGE | {"worktree_base", "signoff", "runs_on"}) | {
        "path": str(root / "repository"),
        "base": _BASE,
        "readable": [str(path) for path in project.readable if path.resolve() not in future],
        "allowed_domains": [],  # A package registry has the later releases.
    }
    team = evaluation.plan.team
    # Without a second model, since the score is the team's.
    chosen = {"models": team.models, "fallback_models": FallbackModels(), "effort": team.effort, "cluster": False}
    settings = real.settings.model_copy(update=chosen)
    registry = {"settings": settings.model_dump(mode="json"), "projects": {name: own}}
    replace_file(home.registry, yaml.safe_dump(registry))
    for path, text in team.texts.items():
        replace_file(root / path, text)
    army = Army(home, load_config(home.registry))
    if not (root / "repository").exists():
        _make_repository(real, project, army, name, task.parent)
    return army, Ref(
        name, army.project(name).forge.create_issue("eval", task.title, people.defused(task.body), [ELIGIBLE])
    )


def fetch_extras(real: Army, project: Project, army: Army, name: str, sha: str) -> None:
    """Bring the large files and the submodules of one commit from where the real project has them."""
    mirror = Mirror(army.home, army.config.project(name), real.project(project.name).forge.remote)
    fetch_files(mirror, project, sha)


def _repositories(real: Army, project: Project) -> set[Path]:
    """Wherever army knows the project's later commits to be on this machine."""
    found = {real.home.root, real.home.data, real.project(project.name).mirror.path}
    if (path := project.path) and path.is_dir():

        def lines(*args: str) -> list[str]:
            return os.fsdecode(run_git(path, *args, ok=(0, 1, 128)).stdout).splitlines()

        rows = lines("worktree", "list", "--porcelain") + lines("count-objects", "-v")
        rows = [row for row in rows if row.startswith(("worktree ", "alternate: "))]
        rows += lines("config", "--get-regexp", r"^remote\..*\.url$")
        names = [row.partition(" ")[2].removeprefix("file://") for row in rows] + lines("rev-parse", "--git-common-dir")
        found |= {path, *(path / name for name in names if os.path.isdir(path / name))}
    return {each.resolve() for each in found}


def _make_repository(real: Army, project: Project, army: Army, name: str, parent: str) -> None:
    """A fetch sends only what the commit reaches. The repository gets its name last, so it is whole if it is there."""
    source, mirror = real.project(project.name).mirror, army.project(name).mirror
    source.fetch(parent)
    mirror.fetch_from(Remote(str(source.path)), parent)
    fetch_extras(real, project, army, name, parent)
    remove_tree(draft := army.home.root / "draft")
    options = [f"--config={key}={value}" for key, value in (ARMY | {"commit.gpgsign": "false"}).items()]
    git(mirror.path, "clone", "--quiet", "--no-checkout", "--template=", *options, ".", str(draft))
    git(draft, "fetch", "--quiet", "--update-shallow", "--update-head-ok", "origin", f"{parent}:refs/heads/{_BASE}")
    git(draft, "symbolic-ref", "HEAD", f"refs/heads/{_BASE}")
    copy_local_files(project, draft)
    draft.rename(army.home.root / "repository")
