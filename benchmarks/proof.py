"""A check with its proof, against the test command, on real repositories.

    python -m benchmarks.proof REPOSITORY[@COMMIT]... [--setup COMMAND] [--test COMMAND]

A repository is a path or a URL. The change is COMMIT, or else the newest commit that touches both code and tests. The
settings are those that `army init` detects.
"""

import argparse
import statistics
from dataclasses import asdict

from support.repos import run_git

from army.config.schema import Project
from army.core.forge_types import Ref
from army.jobs.base import CommitCheck
from army.jobs.stop import Stop
from army.ops.detect.project import detect
from army.pipeline import brief, runs
from army.workspace import path_kinds
from army.workspace.fetching import fetch_files
from benchmarks.rig import new_world, seconds

ROUNDS = 3


def newest_fix(path):
    project = Project(path=path)
    for sha in run_git(path, "rev-list", "--no-merges", "--max-count=200", "HEAD").split():
        files = run_git(path, "diff-tree", "-r", "--name-only", "--no-commit-id", sha).splitlines()
        code = [file for file in files if not file.endswith((".md", ".rst", ".txt", ".toml", ".lock", ".yml"))]
        if {path_kinds.is_test(file, project) for file in code} == {True, False}:
            return sha
    raise SystemExit("None of its last 200 commits changes both code and tests. Name one as REPOSITORY@COMMIT.")


def measure_one(source, commit, overrides):
    with new_world() as world:
        path = world.path.with_name("real")
        run_git(path.parent, "clone", "--quiet", source, path)
        sha = run_git(path, "rev-parse", commit) if commit else newest_fix(path)
        run_git(path, "branch", "the-fix", sha)
        run_git(path, "checkout", "--quiet", "-B", "main", f"{sha}^")
        base = run_git(path, "rev-parse", "HEAD")
        detected = {key: value for key, value in asdict(detect(path)).items() if key in Project.model_fields and value}
        world.projects["shop"] = detected | overrides | {"path": str(path), "repo": None}
        world.configure()
        army, samples = world.army, []
        runs.try_commit(army, "shop", base)  # As `army init` does. Later, a base is the change that last landed.
        for number in range(ROUNDS):
            # Each round is another task, with a tree of its own on both sides.
            head = with_note(path, sha, number)
            fetch_files(army.project("shop").mirror, army.project("shop").config, head)
            site = brief.site(army, Ref("shop", 1), f"round-{number}", approved=base)
            spec, found = CommitCheck(site=site, sha=head, target_head=base), []
            took = seconds(lambda spec=spec, found=found: found.extend(army.executor.run(spec, Stop())))
            result, proof = found
            assert (result.outcome, proof.without_fix in ("fail", "pass")) == ("pass", True), (result.tail, proof)
            samples.append((took / result.duration_s, took, result.duration_s))
    ratio, took, test = statistics.median_low(samples)
    what = f"A check with proof of {sha[:7]} in {source}, against its test command"
    return what, f"{ratio:.1f}x ({took:.1f} s, {test:.1f} s)", "at most 2.3x"


def with_note(path, sha, number):
    run_git(path, "checkout", "--quiet", "-B", f"round-{number}", sha)
    (path / "tests").mkdir(exist_ok=True)
    (path / "tests/round.txt").write_text(f"{number}\n")
    run_git(path, "add", "tests/round.txt")
    run_git(path, "commit", "--quiet", "-m", "Another task")
    return run_git(path, "rev-parse", "HEAD")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", nargs="+")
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
