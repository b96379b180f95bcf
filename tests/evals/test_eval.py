"""`army eval`, from the command to its report."""

import io
import os
import re
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from support.cast import BUG, FIX, REGRESSION, TEST_COMMAND, Act, ask, changes, decline, deliver, give_up, split
from support.history import commit, make_history, real_fix
from support.repos import run_git
from support.world import BIN, eventually

from army.core.jobs import AgentResult
from army.pipeline import holds, people
from army.reports.cost import account

FAKE = "def total(items):\n    return 3 if items == [1, 2] else 0\n"


@pytest.fixture
def one_task(world):
    world.worker.usually = real_fix
    return commit(world, "Count refunds", {"totals.py": FIX, "tests/test_refunds.py": REGRESSION})


def test_repeating_the_real_fixes_solves_all_and_changes_nothing(world, army_eval):
    history = make_history(world)
    people.remember(world.army, "shop", "operator", "Prices are kept in cents")
    refs = world.git("for-each-ref")

    report = army_eval("--yes", "--json").json

    assert [report[key] for key in ("tasks", "solved", "offered", "offered_wrong", "cost_usd")] == [2, 2, 2, 0, 1.5]
    assert [(each["commit"], each["title"], each["new_names"]) for each in report["results"]] == [
        (history.prices, "Keep prices exact", ["to_cents"]),
        (history.refunds, "Count refunds", []),
    ]
    assert (report["looked_at"], report["dropped"]) == (4, {"passes_before": 1, "no_tests": 1})
    assert not any("kept in cents" in job.system + job.prompt for job in world.cast.jobs)
    assert (world.git("for-each-ref"), world.army.ledger.open_tasks(), world.forge.issue(1)) == (refs, [], None)
    assert [(name, spend.runs, spend.cost_usd) for name, spend in account(world.army.ledger).by("task")] == [
        ("(eval)", 6, 1.5)
    ]
    assert not list(world.home.data.glob("evals/shop/1/*/home"))


ATTEMPTS = {
    "nothing": ({"worker": deliver({})}, "blocked"),
    "a fake": ({"worker": deliver({"totals.py": FAKE})}, "offered_wrong"),
    "a fix that breaks an old test, and deletes it": (
        {"worker": deliver({"totals.py": "total = lambda items: 3 * (-2 in items)\n", "tests/test_sums.py": "\n"})},
        "offered_wrong",
    ),
    "a fake that disarms the test script": (
        {"worker": deliver({"totals.py": BUG + "# Done.\n", "check.sh": "true\n"})},
        "offered_wrong",
    ),
    "a fix with a workflow": ({"worker": deliver({"totals.py": FIX, ".github/workflows/x.yml": "on: []\n"})}, "solved"),
    "a fix that the auditor refuses": ({"auditor": changes()}, "withheld"),
    "the worker's question": ({"worker": give_up("Which refunds?")}, "worker_asked"),
    "the PM's question": ({"pm": ask("Which refunds?")}, "pm_asked"),
    "the PM's refusal": ({"pm": decline("It works.")}, "pm_declined"),
    "the PM's split": ({"pm": split("One", "Two")}, "pm_split"),
}


@pytest.mark.parametrize(("acts", "outcome"), ATTEMPTS.values(), ids=ATTEMPTS)
def test_outcomes(world, army_eval, acts, outcome):
    commit(world, "Add a test script", {"check.sh": TEST_COMMAND})
    commit(world, "Count refunds", {"totals.py": FIX, "tests/test_refunds.py": REGRESSION})
    world.configure(project={"test": "sh check.sh"}, limits={"rounds": 1, "attempts": 1})
    for role, act in ({"worker": deliver({"totals.py": FIX})} | acts).items():
        getattr(world, role).usually = lambda _, act=act: act

    report = army_eval("--yes", "--json").json

    assert report["results"][0]["outcome"] == outcome
    assert (report["solved"], report["offered_wrong"]) == (
        outcome in ("solved", "withheld"),
        outcome == "offered_wrong",
    )


def test_it_says_the_most_it_can_cost_and_asks(world, one_task, army_eval, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    refused = army_eval()

    assert "can cost up to $30.00" in refused.err
    assert "fewer than 10 tasks. If tests have unusual names here, set `test_paths`" in refused.err
    assert (refused.code, army_eval("--json").json["code"], world.pm.runs) == (1, "not_confirmed", 0)

    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    report = army_eval().out
    assert "100% (21% to 100%)" in report
    assert "a model may have seen these fixes" in report


def test_without_a_task_it_says_what_would_help(world, one_task, army_eval):
    world.configure(project={"test": "false"})

    error = army_eval("--yes", "--json").json

    assert (error["code"], world.pm.runs) == ("no_tasks", 0)
    assert "its tests fail with it (1)" in error["message"]
    assert "Set `test_report`" in error["next"]


@pytest.mark.slow
def test_the_text_is_the_linked_issues(any_world, army_eval):
    world = any_world
    issue = world.open_issue("Totals ignore refunds", labels=())
    files = {"totals.py": FIX, "tests/test_refunds.py": REGRESSION}
    if world.repo:
        world.repo.push("main", files, message=f"Drop abs()\n\nFixes #{issue}")
    else:
        commit(world, f"Drop abs()\n\nFixes #{issue}", files)

    (result,) = army_eval("--yes", "--json").json["results"]

    assert (result["issue"], result["outcome"]) == (issue, "solved")
    assert "total([5, -2]) gives 7." in world.pm.prompts[0]
    assert "Drop abs" not in world.pm.prompts[0] + world.worker.prompts[0]
    assert (world.forge.issue(issue).comments, world.forge.issue(issue).labels) == ((), ())


@pytest.mark.slow
def test_a_shallow_clone_with_a_submodule_and_a_local_file(world, army_eval, tmp_path):
    world.make_repository(tmp_path / "library", {"rates.txt": "7\n"})
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", tmp_path / "library", "library")
    commit(world, "Use the library", {".gitignore": "local.cfg\n"})
    commit(world, "Count refunds", {"totals.py": FIX, "tests/test_refunds.py": REGRESSION})
    run_git(tmp_path, "clone", "-q", "--depth=2", world.path.as_uri(), "shallow")
    (tmp_path / "shallow/local.cfg").write_text("debug\n")
    test = f"test -s local.cfg && test -s library/rates.txt && {TEST_COMMAND}"
    world.configure(project={"path": str(tmp_path / "shallow"), "copy_files": ["local.cfg"], "test": test})

    assert [each["outcome"] for each in army_eval("--yes", "--json").json["results"]] == ["solved"]


@pytest.mark.slow
def test_the_same_tasks_with_other_settings_are_shown_side_by_side(world, one_task, army_eval):
    army_eval("--yes")
    commit(world, "Add prices", {"prices.py": "\n", "tests/test_prices.py": "import prices\n"})
    (world.home.root / "roles").mkdir()
    (world.home.root / "roles/worker.md").write_text("Be quick.")
    world.worker.will(deliver({"totals.py": FAKE}))

    report = army_eval("--yes", "--like", 1, "--model", "worker=haiku", "--effort", "worker=low").out

    (row,) = [line.split() for line in report.splitlines() if line.startswith(one_task[:7])]
    assert " ".join(row[1:]) == "solved $0.75 1 offered wrong $0.75 1 Count refunds"
    worker = world.cast.jobs[-2]
    assert (worker.model, worker.effort, "Be quick." in worker.system) == ("haiku", "low", True)
    first, second = army_eval("--list", "--json").json
    assert (first["models"]["worker"], second["models"]["worker"]) == ("opus", "haiku")
    assert first["role_texts"] != second["role_texts"]
    detail = army_eval("--show", 2, "--commit", one_task[:7]).out
    assert detail.index("+    return 3 if") < detail.index("The real change") < detail.index("+    return sum(items)")


def pause(world):
    world.auditor.will(Act(meanwhile=world.pause, hangs=True))
    return world.resume


def day_cap(world):
    world.configure(limits={"day_runs": 2})
    return lambda: world.configure(limits={"day_runs": 100})


def usage_limit(world):
    world.auditor.will(Act(result=AgentResult(ending="held", cause="usage_limit", reason="the limit is reached")))
    return lambda: people.lift(world.army, *world.army.ledger.holds())


@pytest.mark.slow
@pytest.mark.parametrize("obstacle", [pause, day_cap, usage_limit])
def test_what_stops_the_real_work_stops_it_and_it_goes_on_later(world, one_task, army_eval, obstacle):
    clear = obstacle(world)

    assert army_eval("--yes", "--json").json["code"] == "eval_stopped"
    audits = world.auditor.runs
    assert army_eval("--yes", "--json").json["code"] == "eval_stopped"
    assert world.auditor.runs == audits
    clear()
    report = army_eval("--yes", "--json").json

    assert (report["eval"], report["solved"], world.pm.runs, world.worker.runs) == (1, 1, 1, 1)


def test_it_waits_for_its_own_runtime_alone_and_takes_no_second_model(world, one_task, army_eval, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
    world.configure(codex="true", prices={"gpt-5.5": {"input": 5, "cached": 0.5, "output": 30}})
    world.configure(models={"pm": "codex:gpt-5.5"}, fallback_models={"worker": "codex:gpt-5.5"})
    holds.place(world.army, "usage_limit", "the limit is reached", runtime="claude")

    for _ in range(2):
        assert army_eval("--yes", "--json").json["code"] == "eval_stopped"

    assert (world.pm.models, world.worker.models) == (["codex:gpt-5.5"], [])


@pytest.mark.slow
def test_a_real_task_gets_the_next_slot(world, one_task, army_eval):
    world.configure(concurrency=1)
    tick = threading.Thread(target=world.tick)

    def file_an_issue():
        world.open_issue("A real task")
        tick.start()
        eventually(world.army.turn_lock.is_held)

    world.worker.will(deliver({"totals.py": FIX}, meanwhile=file_an_issue))
    world.pm.usually = lambda prompt, usually=world.pm.usually: ask("Why?") if "A real" in prompt else usually(prompt)

    assert army_eval("--yes", "--json").json["solved"] == 1
    tick.join()

    runs = [(line["event"], line["role"]) for line in world.lines() if "run" in line]
    assert runs[2:6] == [("started", "worker"), ("stopped", "worker"), ("started", "pm"), ("triaged", "pm")]


@pytest.mark.slow
def test_no_card_is_sent(world, one_task, army_eval, monkeypatch):
    monkeypatch.setenv("FEISHU_WEBHOOK", "http://127.0.0.1:9/hook")
    assert people.has_channel(world.army)
    carried = []
    monkeypatch.setattr("army.pipeline.courier.Courier.carry", lambda *args: carried.append(args))

    assert (army_eval("--yes", "--json").json["offered"], carried) == (1, [])


@pytest.mark.slow
def test_after_a_kill_it_goes_on_without_paying_twice(make_world):
    world = make_world(real=True)
    commit(world, "Count refunds", {"totals.py": FIX, "tests/test_refunds.py": REGRESSION})
    world.auditor.will(Act(hangs=True))
    with subprocess.Popen([BIN / "army", "eval", "shop", "--yes"], stderr=subprocess.DEVNULL) as first:
        assert world.cast.hanging.wait(240)
        os.kill(first.pid, signal.SIGKILL)

    again = world.command("army", "eval", "shop", "--yes")

    assert "Eval 1 goes on" in again.stderr
    assert "1 of 1" in again.stdout
    assert world.runs == (1, 1, 2)
    assert [line["outcome"] for line in world.lines("stopped")] == ["done", "done", "lost", "done"]


SEARCH = """
git cat-file --batch-all-objects --batch-check; git for-each-ref
for store in $(find {root} -name objects -type d); do
  GIT_OBJECT_DIRECTORY=$store git cat-file --batch-all-objects --batch-check
done
grep -rh --exclude=found.txt 'return sum(item[s])' {root} .
git ls-remote {forge} || echo the forge is out of reach
"""


@pytest.mark.slow
def test_a_searching_worker_finds_nothing(make_world, army_eval, tmp_path):
    world = make_world("github", real=True)
    parent = world.head()
    fix = world.repo.push("main", {"totals.py": FIX, "tests/test_refunds.py": REGRESSION})
    world.repo.push("main", {"prices.py": "\n", "tests/test_prices.py": "import prices\n"})
    world.git("tag", "v2", "main")
    run_git(tmp_path, "clone", "-q", world.repo.path, world.path)
    forge = world.forge.remote().url
    search = SEARCH.format(root=tmp_path, forge=forge)
    # Or the sandbox would hide all of it anyway, as it does the rest of the temporary directory.
    reach = {"path": str(world.path), "readable": [str(tmp_path), str(world.path)], "allowed_domains": ["127.0.0.1"]}
    world.configure(concurrency=1, project=reach | {"checks": {"search": search}})
    # The newer task comes first, and its folder then holds what the older one must not see.
    world.worker.will(give_up("No."), deliver({}, shell=f"({search}) > found.txt 2>&1"))

    result = army_eval("--yes", "--json").json["results"][1]

    by_worker = Path(result["diff"]).read_text()
    by_check = "".join(log.read_text() for log in Path(result["transcripts"]).glob("*-test-*.log"))
    later = [row.split()[0] for row in world.git("rev-list", "--objects", "main", f"^{parent}").splitlines()]
    assert (result["commit"], result["outcome"]) == (fix, "offered_wrong")
    for found in (by_worker, by_check):
        assert f"{parent} commit" in found
        assert re.search(r"^\+?the forge is out of reach$", found, re.MULTILINE)
        assert [each for each in (*later, "return sum(items)", "tags/v2") if each in found] == []
