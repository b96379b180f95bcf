"""A check with its proof, against the test command, on real repositories.

python -m benchmarks.proof REPOSITORY[@COMMIT]... [--setup COMMAND] [--test COMMAND]
"""

import statistics

from support.repos import run_git

from army.core.forge_types import Ref
from army.jobs.base import CommitCheck
from army.jobs.stop import Stop
from army.pipeline import brief
from army.workspace.fetching import fetch_files
from benchmarks.public import main, public_world
from benchmarks.rig import seconds

ROUNDS = 3


def measure_one(source, commit, overrides):
    with public_world(source, commit, overrides) as (world, sha):
        army, path, base, samples = world.army, world.path, world.head(), []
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
    main(measure_one)
