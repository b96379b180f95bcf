"""A job's limits, against real commands in the real sandbox."""

import shutil

import pytest
from support.repos import never
from support.world import PYTHON

from army.process import bounds

HOG = f"{PYTHON} -c 'import time; kept = b\"x\" * 80_000_000; time.sleep(600)'"
OVER = {
    "memory, in several processes": (
        {"memory_gb": 0.2},
        f"{HOG} & {HOG} & {HOG}",
        "0.2 GB of memory (limits.memory_gb)",
    ),
    "memory, in a file": ({"memory_gb": 0.2}, "head -c 150M /dev/zero > /dev/shm/big", "half of limits.memory_gb"),
    "disk, in /tmp": ({"disk_gb": 0.02}, "head -c 40M /dev/zero > /tmp/big; sleep 600", "(limits.disk_gb)"),
    "processes": ({}, "for n in $(seq 60); do sleep 600 & done; wait", "limit of 50 processes"),
}


@pytest.mark.parametrize(("limits", "command", "words"), OVER.values(), ids=OVER)
def test_going_over_a_limit_fails_the_command_and_says_which(repo, monkeypatch, limits, command, words):
    monkeypatch.setattr(bounds, "MOST_TASKS", 50)
    monkeypatch.setattr(bounds, "_DISK_STALE_SECONDS", 1)  # Other tests delete files meanwhile.
    with repo.configure(settings={"limits": limits | {"check_minutes": 1}}).checkout() as checkout:
        result = checkout.run(command, repo.log, never, network=False)

    assert (result.outcome, bool(result.exit_code)) == ("fail", True)
    assert words in result.tail


@pytest.mark.slow
def test_memory_that_processes_share_or_only_reserve_counts_once(repo):
    script = "from mmap import *; from os import *; big = mmap(-1, 2**32); kept = b'x' * 80_000_000; fork(); fork()"
    repo.configure(settings={"limits": {"memory_gb": 0.2}})

    assert repo.run(f'{PYTHON} -c "{script}; import time; time.sleep(1)"; echo survived') == "survived"


def test_what_can_be_written_in_memory_is_half_the_limit_and_the_job_dies_first(repo):
    repo.configure(settings={"limits": {"memory_gb": 1}})
    writable = "$(findmnt -rnt tmpfs,devtmpfs -o TARGET | sort -u | xargs -I@ find @ -prune -type d -writable 2>&-)"

    seen = repo.run(f"df -B1 --output=target,size {writable} | tail -n +2; cat /proc/self/oom_score_adj")

    assert seen.split() == ["/dev/shm", str(2**29), "1000"]


STARTS = {
    "node": "node -p '6 * 7'",
    "chromium": "chromium --headless --no-sandbox --dump-dom 'data:text/html,<script>document.write(6 * 7)</script>'",
    "java": "echo 'class A { public static void main(String[] a) { System.out.print(6 * 7); } }' >A.java; java A.java",
    "go": "echo 'package main; func main() { println(6 * 7) }' >a.go; go run a.go",
}


@pytest.mark.slow
@pytest.mark.parametrize("program", STARTS)
def test_programs_that_reserve_much_still_start(repo, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    assert "42" in repo.configure(settings={"limits": {"memory_gb": 1}}).run(STARTS[program])


def test_a_machine_that_allows_fewer_processes_keeps_its_own_limit(repo, monkeypatch):
    monkeypatch.setattr(bounds.resource, "getrlimit", lambda _: (1000, 2000))
    assert repo.run("ulimit -Hp") == "2000"
