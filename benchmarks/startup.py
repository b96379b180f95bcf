"""How long the commands take to start, with a short history and with a very long one."""

import json
import os
import shutil
import subprocess
import sys

from benchmarks.rig import INSTALLED, command, medians, new_world, seconds

LINES = 1_000_000
ROUNDS = 15
STATUS, TICK = (INSTALLED / "army", "status"), (INSTALLED / "army-dispatch", "--live")
# A child starts out with its parent's peak, so a small parent has to do the asking.
PEAK = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


def megabytes(argv, env):
    done = subprocess.run([sys.executable, "-S", "-c", PEAK, *argv], env=env, check=True, capture_output=True)
    return int(done.stdout.split()[-1]) / 1024


def write_history(story, path):
    """One real task's lines, as those of tens of thousands of tasks."""
    with path.open("w") as ledger:
        for number in range(LINES // len(story) + 1):
            for line in story:
                renamed = {"issue": number + 2} | ({"run": f"{line['run']}-{number}"} if "run" in line else {})
                print(json.dumps(line | renamed), file=ledger)


def long_history():
    with new_world() as world:
        world.approve(world.ready())
        other = shutil.copytree(world.home.root, world.home.root.with_name("long"))
        write_history(world.lines(), other / "runs.jsonl")
        world.home.ledger.write_text("")
        long = os.environ | {"ARMY_HOME": str(other)}
        indexing = seconds(command(*STATUS, env=long))
        for what, argv in (("`army status`", STATUS), ("Idle tick", TICK)):
            full, empty = medians(ROUNDS, command(*argv, env=long), command(*argv))
            result = f"{full / empty:.2f}x, {megabytes(argv, long):.0f} MB"
            yield f"{what} with {LINES:,} ledger lines, against none", result, "at most 1.5x, under 150 MB"
        yield "Indexing those lines, once after `cache/` is deleted", f"{indexing:.0f} s", "none"


def start_up():
    commands = {"`army status`": (STATUS, 20), "`army --help`": ((INSTALLED / "army", "--help"), 8)}
    commands["`army-guard`"] = ((INSTALLED / "army-guard",), 3)
    with new_world() as world:
        world.ready()
        for what, (argv, most) in commands.items():
            took, bare = medians(ROUNDS, command(*argv), command(sys.executable, "-c", "pass"))
            yield f"{what} against `python -c pass`", f"{took / bare:.1f}x ({took * 1e3:.0f} ms)", f"at most {most}x"


def measure():
    return [*start_up(), *long_history()]
