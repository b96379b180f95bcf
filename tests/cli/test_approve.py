import json
import os

import pytest
from support.cast import BUG, FIX, ask, changes, deliver
from support.terminal import army, on_terminal


@pytest.mark.slow
def test_new_run_approve_on_either_forge(any_world):
    assert json.loads(army("new", "shop", "--title", "Refunds", "--json").stdout) == {"project": "shop", "issue": 1}
    sha = json.loads(army("run", "shop", 1, "--json").stdout)["sha"]

    said = army("approve", "shop", 1, "--sha", sha[:7]).stdout

    assert f"Merged into main as {any_world.head()[:7]}." in said
    assert any_world.read("main", "totals.py") == FIX


def test_a_stale_short_paused_or_undue_approval_records_nothing(world):
    issue = world.ready()
    sha, fresh = world.status(issue)["sha"], world.open_issue("Another")

    def refused(*args, code=1):
        return json.loads(army("approve", "shop", *args, "--json", code=code).stderr)["code"]

    assert refused(issue, "--sha", "0000000") == "approval_stale"
    assert refused(issue, "--sha", sha[:6]) == "sha_too_short"
    assert refused(fresh, "--sha", sha) == refused(fresh) == "not_due"
    assert refused(issue, code=2) == "sha_needed"
    world.pause()
    assert refused(issue, "--sha", sha) == refused(issue) == "paused"
    assert not world.lines("approved") and world.read("main", "totals.py") == BUG


@pytest.mark.slow
def test_a_piped_yes_approves_nothing(world):
    done = world.command("army", "approve", "shop", world.ready(), input="y\n")
    assert done.returncode == 2 and "--sha" in done.stderr
    assert not world.lines("approved")


def test_the_prompt_shows_proof_and_diff_and_approves_only_what_it_showed(world):
    issue = world.ready()
    with on_terminal("army", "approve", "shop", issue) as terminal:
        terminal.expect("into main? [y/N")
        assert "Its tests fail without the fix" in terminal.text
        terminal.type("d")
        terminal.expect("+    return sum(items)")
        world.push("army/issue-1", {"extra.py": "x = 1\n"})
        world.tick()
        terminal.type("y")
        assert terminal.wait() == 1
    assert "nothing was merged" in terminal.text and not world.lines("approved")

    for answer, code, content in (("", 1, BUG), ("y", 0, FIX)):
        with on_terminal("army", "approve", "shop", issue) as terminal:
            terminal.expect("into main? [y/N")
            terminal.type(answer)
            assert (terminal.wait(), world.read("main", "totals.py")) == (code, content)


def test_approve_tests_a_moved_base_itself_and_says_whether_it_merged(world):
    first = world.ready()
    world.worker.will(deliver({"totals.py": "def total(items):\n    return sum(list(items))\n"}))
    second = world.ready("The same lines")
    world.push("main", {"README.md": "Shop\n"})

    merged = army("approve", "shop", first, "--sha", world.status(first)["sha"]).stdout
    clashed = army("approve", "shop", second, "--sha", world.status(second)["sha"]).stdout

    assert "tests of the merged result" in merged and "Merged into main" in merged
    assert "conflict in totals.py" in clashed and "It is not merged yet." in clashed
    assert world.worker.runs == 2


def test_an_approval_stands_when_the_forge_then_fails(github_world):
    issue = github_world.ready()
    github_world.hub.fail("PUT .*/merge", times=float("inf"))

    result = army("approve", "shop", issue, "--sha", github_world.status(issue)["sha"])

    assert "It is not merged yet." in result.stdout and "left to the next tick" in result.stderr
    github_world.hub.heal()
    github_world.tick()
    assert github_world.state(issue) == "done"


@pytest.mark.slow
def test_override_takes_the_auditors_place(world):
    world.configure(limits={"rounds": 1})
    world.auditor.will(changes())
    issue = world.open_issue()
    army("run", "shop", issue, code=1)
    sha = world.status(issue)["sha"]

    army("approve", "shop", issue, "--sha", sha, code=1)
    army("approve", "shop", issue, "--sha", sha, "--override", "It is tested elsewhere")

    assert world.read("main", "totals.py") == FIX


def test_comment_reject_hold_retry_and_cancel(world):
    world.pm.will(ask("Which currency?"))
    issue = world.open_issue()
    assert "army comment shop 1 TEXT" in army("run", "shop", issue, code=1).stderr

    def then(verb, *args):
        task = json.loads(army(verb, "shop", issue, *args, "--json").stdout)
        return task["state"], task["next"]["action"]

    assert then("comment", "Euros") == ("triage", "triage")
    assert then("run") == ("awaiting-approval", "approve")
    assert then("reject", "--reason", "Name it net_total") == ("in-progress", "work")
    assert then("hold") == ("held", "retry")
    assert then("retry", "--note", "And keep the old name") == ("in-progress", "work")
    world.worker.will(deliver({"net.py": "x = 1\n"}))
    then("run")
    assert "Name it net_total" in world.worker.prompts[-1] and "keep the old name" in world.worker.prompts[-1]
    assert then("cancel") == ("cancelled", "none")
    assert world.head("army/issue-1")


def test_a_plan_drafted_by_hand_runs_only_once_approved(world):
    army("new", "shop", "--title", "Import", "--draft", "--criterion", "Orders import")
    army("new", "shop", "--title", "Parse", "--parent", 1, "--criterion", "CSV is read")
    army("new", "shop", "--title", "Load", "--parent", "shop#1", "--after", 2)
    world.tick()
    assert world.pm.runs == world.worker.runs == 0

    with on_terminal("army", "approve", "shop", 1) as terminal:
        terminal.expect("Approve this plan as a whole?")
        terminal.type("y")
        assert terminal.wait() == 0
    world.worker.will(deliver(), deliver({"load.py": "x = 1\n"}))
    said = army("run", "shop", 1).stdout

    for shown in ("Orders import", "shop#2 Parse", "CSV is read", "after shop#2"):
        assert shown in terminal.text
    assert said.index("shop#2 ✓ merged") < said.index("shop#3 • worker started")
    assert world.status(1)["next"]["action"] == "approve"


def test_new_sets_labels_and_a_reserved_task_is_left_alone(world):
    army("new", "shop", "--title", "Mine", "--reserve", "--label", "P0")
    army("new", "shop", "--title", "Later", "--draft", "--label", "auto-eligible")
    world.tick()

    assert world.pm.runs == 0
    assert "reserved" in world.reason(1) and world.view(1).task.priority == 0
    assert world.state(2) == "draft"


def test_text_from_a_file_is_taken_whole_or_refused_for_its_encoding(world):
    marked, foreign = (os.fsdecode("# 退款".encode(encoding)) for encoding in ("utf-8-sig", "gbk"))
    army("new", "shop", "--title", "Refunds", "--body", marked)

    for words in (("new", "shop", "--title", "Two", "--body"), ("comment", "shop", 1), ("lessons", "shop", "--add")):
        assert "not UTF-8" in army(*words, foreign, code=2).stderr

    assert (world.forge.issue(1).body, world.forge.issue(2)) == ("# 退款", None)
