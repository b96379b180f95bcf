"""A real repository as a benchmark's project, and one of its own commits as the change.

A repository is a path or a URL. The change is COMMIT, or else the newest commit that touches both code and tests. The
settings are those that `army init` detects.
"""

import argparse
from contextlib import contextmanager
from dataclasses import asdict

from support.repos import run_git

from army.config.schema import Project
from army.ops.detect.project import detect
from army.pipeline import runs
from army.workspace import path_kinds
from benchmarks.rig import new_world


@contextmanager
def public_world(source, commit, overrides, **options):
    """A world whose project is a clone, at the commit before the change; and the change."""
    with new_world(**options) as world:
        path = world.path = world.path.with_name("real")
        run_git(path.parent, "clone", "--quiet", source, path)
        sha = run_git(path, "rev-parse", commit) if commit else _newest_fix(path)
        run_git(path, "branch", "the-fix", sha)
        run_git(path, "checkout", "--quiet", "-B", "main", f"{sha}^")
        detected = {key: value for key, value in asdict(detect(path)).items() if key in Project.model_fields and value}
        world.projects["shop"] = detected | overrides | {"path": str(path), "repo": None}
        world.configure()
        # As `army init` does. Later, a base is the change that last landed.
        trial = runs.try_commit(world.army, "shop", world.head())
        assert trial.outcome == "pass", trial.tail
        yield world, sha


def _newest_fix(path):
    project = Project(path=path)
    for sha in run_git(path, "rev-list", "--no-merges", "--max-count=200", "HEAD").split():
        files = run_git(path, "diff-tree", "-r", "--name-only", "--no-commit-id", sha).splitlines()
        code = [file for file in files if not file.endswith((".md", ".rst", ".txt", ".toml", ".lock", ".yml"))]
        if {path_kinds.is_test(file, project) for file in code} == {True, False}:
            return sha
    raise SystemExit("None of its last 200 commits changes both code and tests. Name one as REPOSITORY@COMMIT.")


def main(measure_one):
    """Print `measure_one(source, commit, overrides)` for each repository on the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", nargs="+", metavar="REPOSITORY[@COMMIT]")
    for option in ("--setup", "--test", "--test-report"):
        parser.add_argument(option)
    given = vars(parser.parse_args())
    sources = [
        each.rpartition("@") if "@" in each.rpartition("/")[2] else (each, "", "") for each in given.pop("repositories")
    ]
    print("| What | Result | Target |\n|---|---|---|")
    for source, _, commit in sources:
        row = measure_one(source, commit, {key: value for key, value in given.items() if value})
        print("|", " | ".join(row), "|", flush=True)
