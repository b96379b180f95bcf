"""From a label to a merge."""

import shutil

import pytest
from support.cast import BUG, FIX, Act, accept, ask, changes, decline, deliver, give_up, issue_of, lgtm
from support.world import eventually

from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.pipeline.status import last_view


@pytest.mark.parametrize("forge", ["local", "github"])
def test_the_real_claude_takes_an_issue_through_rework_to_a_merge(make_world, forge):
    world = make_world(forge, real=True)
    world.worker.will(deliver({"totals.py": FIX}), deliver())
    world.auditor.will(changes("No test covers a refund."))
    issue = world.open_issue()

    world.tick()

    status = world.status(issue)
    assert (status["state"], status["round"], status["sha"]) == ("awaiting-approval", 2, world.head("army/issue-1"))
    assert "No test covers a refund." in world.worker.prompts[1]
    assert world.read("main", "totals.py") == BUG

    world.do("approve", issue, "operator", status["sha"])

    assert world.state(issue) == "done"
    assert world.read("main", "totals.py") == FIX
    assert world.git("rev-parse", "main^{tree}") == world.git("rev-parse", f"{status['sha']}^{{tree}}")
    assert world.head("army/issue-1") is None
    assert world.forge.issue(issue).progress == "done"
    assert [line["role"] for line in world.lines("started")] == ["pm", "worker", "auditor", "worker", "auditor"]
    assert all(line["cost_usd"] > 0 and line["tokens"] > 0 for line in world.lines("reviewed"))
    assert len(list(world.home.log.glob("shop/1/*.jsonl"))) == 5
    assert world.army.project("shop").workspace.names() == []


@pytest.mark.slow
def test_github_shows_one_pull_request_one_comment_and_one_stage(github_world):
    world, repo = github_world, github_world.repo
    world.worker.will(deliver({"totals.py": FIX}), deliver())
    world.auditor.will(changes())
    issue = world.ready()

    (pull,) = repo.pulls
    (comment,) = repo.issues[issue].comments
    sha = world.head("army/issue-1")
    assert pull.body.startswith(f"Closes #{issue}\n")
    assert "Its tests fail without the fix" in pull.body
    assert f"/army approve {sha[:12]}" in comment.body
    assert set(repo.issues[issue].labels) == {"auto-eligible", "army/triaged", "army/awaiting-approval"}
    assert pull.labels == ["army/audited"]
    assert {"auto-eligible", "army/hold", "red-line"} <= set(repo.labels)
    assert repo.statuses[sha][-1]["state"] == "success"

    writes = len(world.hub.writes)
    world.tick()
    assert len(world.hub.writes) == writes


@pytest.mark.slow
def test_a_push_after_approval_merges_nothing(any_world):
    world = any_world
    issue = world.ready()
    approved = world.status(issue)["sha"]
    world.record_approval(issue)

    pushed = world.push("army/issue-1", {"extra.py": "unreviewed = True\n"})
    world.do("run_quick_steps", issue)
    world.tick()

    assert world.read("main", "totals.py") == BUG
    assert (world.state(issue), world.status(issue)["sha"]) == ("awaiting-approval", pushed)
    assert world.auditor.runs == 2
    with pytest.raises(ArmyError, match="nothing was merged"):
        world.approve(issue, approved)


@pytest.mark.slow
def test_an_edit_after_approval_merges_nothing(any_world):
    world = any_world
    issue = world.ready()
    world.record_approval(issue)

    world.edit_issue(issue, "Refunds must be listed apart, too.")
    world.do("run_quick_steps", issue)
    world.tick()

    assert world.read("main", "totals.py") == BUG
    assert world.state(issue) == "awaiting-approval"
    assert world.runs == (2, 2, 2)
    assert "listed apart" in world.worker.prompts[1]


@pytest.mark.slow
def test_a_remark_after_triage_starts_nothing(any_world):
    issue = any_world.ready()
    any_world.comment(issue, "Looks promising.")
    any_world.tick()
    assert (any_world.pm.runs, any_world.state(issue)) == (1, "awaiting-approval")


@pytest.mark.slow
def test_red_tests_and_a_rejection_go_back_to_the_worker_on_the_same_pull_request(any_world):
    world = any_world
    world.worker.will(
        deliver({"totals.py": "def total(items):\n    return 0\n"}), deliver(), deliver({"NEWS": "Fixed\n"})
    )
    issue = world.ready()
    pr = world.status(issue)["pr"]
    assert "AssertionError" in world.worker.prompts[1]

    world.do("reject", issue, "mei", "Mention it in NEWS.")
    world.tick()

    assert "Mention it in NEWS." in world.worker.prompts[2]
    assert (world.state(issue), world.status(issue)["pr"], world.status(issue)["round"]) == ("awaiting-approval", pr, 3)


@pytest.mark.slow
def test_the_third_send_back_blocks_until_a_person_retries(world):
    world.worker.usually = lambda _: deliver({"totals.py": f"{FIX}# {world.worker.runs}\n"})
    world.auditor.will(changes(), changes(), changes())
    issue = world.open_issue()
    world.tick()
    world.tick()
    assert (world.state(issue), world.worker.runs) == ("blocked", 3)
    assert "sent back 3 times" in world.reason(issue)

    world.do("retry", issue, "mei", "Use sum().")
    world.tick()

    assert world.state(issue) == "awaiting-approval"
    assert "Use sum()." in world.worker.prompts[3]


def test_a_person_can_overrule_the_auditor_but_not_the_tests(world):
    world.configure(limits={"rounds": 1})
    world.worker.will(deliver({"totals.py": "broken"}))
    issue = world.open_issue()
    world.tick()
    with pytest.raises(ArmyError, match="No overruling is due"):
        world.approve(issue, override="Trust me.")

    world.auditor.will(changes())
    world.do("retry", issue, "mei")
    world.tick()
    with pytest.raises(ArmyError, match="No approval is due"):
        world.approve(issue)
    world.approve(issue, override="An empty list cannot occur.")

    assert world.read("main", "totals.py") == FIX


@pytest.mark.parametrize(
    ("role", "act", "reason"),
    [
        ("pm", Act(None), "no structured output"),
        ("pm", Act({"decision": "accept", "summary": "Fine."}), "without any criteria"),
        ("pm", Act({"decision": "perhaps", "summary": "Hm."}), "decision"),
        ("worker", deliver({}), "changed nothing"),
        ("auditor", lgtm(met=[]), "criterion 1"),
    ],
)
def test_a_run_with_nothing_usable_is_a_failed_attempt(world, role, act, reason):
    getattr(world, role).usually = lambda _: act
    issue = world.open_issue()
    world.tick()
    world.tick()

    assert (world.state(issue), getattr(world, role).runs) == ("blocked", 3)
    assert reason in world.reason(issue)
    assert reason in getattr(world, role).prompts[1]
    assert (world.status(issue)["pr"] is None) == (role != "auditor")


@pytest.mark.slow
@pytest.mark.parametrize("act", [ask("Which currency?"), decline("This is not about the code.")])
def test_a_question_or_a_refusal_waits_for_a_person(any_world, act):
    world = any_world
    world.pm.will(act)
    issue = world.open_issue()
    world.tick()
    world.tick()
    assert (world.pm.runs, world.status(issue)["next"]["action"]) == (1, "answer")
    assert act.output["summary"] in world.reason(issue)

    world.comment(issue, "Euros, and it is about totals.py.")
    world.tick()

    assert world.state(issue) == "awaiting-approval"
    assert all("Euros" in prompt for prompt in (world.pm.prompts[1], world.worker.prompts[0]))


@pytest.mark.slow
def test_a_worker_that_asks_goes_on_from_its_work_once_answered(world):
    world.worker.will(
        give_up("Should a refund above the total give 0?", {"totals.py": FIX}), deliver({"NEWS": "No.\n"})
    )
    issue = world.open_issue()
    world.tick()
    assert "give 0?" in world.reason(issue)

    world.comment(issue, "No, it goes negative.")
    world.tick()

    assert world.read("army/issue-1", "totals.py") == FIX
    assert "goes negative" in world.worker.prompts[1]
    assert world.pm.runs == 1


@pytest.mark.slow
def test_the_most_urgent_task_gets_the_slot(world):
    world.configure(concurrency=1)
    for labels in (["P3"], [], ["P0"]):
        world.open_issue(labels=["auto-eligible", *labels])
    world.tick()
    assert [issue_of(prompt) for prompt in world.pm.prompts] == [3, 2, 1]


def test_as_many_agents_run_at_once_as_concurrency_allows(world):
    world.configure(concurrency=3)
    world.pm.usually = lambda _: accept(hangs=True)
    for _ in range(5):
        world.open_issue()
    with world.dispatching(watch=True) as dispatcher:
        eventually(lambda: world.pm.runs == 3 and len(dispatcher.agenda.views) == 5)
        polled = world.army.tick_file.stat().st_mtime_ns
        eventually(lambda: world.army.tick_file.stat().st_mtime_ns != polled)
    assert len(world.lines("started")) == 3


@pytest.mark.slow
def test_red_line_asks_before_any_work_and_that_approval_merges_nothing(world):
    issue = world.open_issue(labels=["auto-eligible", "red-line"])
    world.tick()
    start = world.status(issue)["sha"]
    assert (world.state(issue), world.pm.runs) == ("awaiting-approval", 0)

    world.approve(issue)

    assert world.state(issue) == "awaiting-approval"
    assert world.status(issue)["sha"] == world.head("army/issue-1") != start
    assert world.read("main", "totals.py") == BUG


@pytest.mark.slow
def test_the_workers_model_is_the_labels_or_a_cheaper_one_that_the_pm_chose(world):
    world.configure(concurrency=1, models={"worker": "sonnet"})
    world.pm.will(*(Act(accept().output | {"model": model}) for model in ("haiku", "opus", "haiku")))
    for labels in (["P0"], ["P1"], ["model:opus"]):
        world.open_issue(labels=["auto-eligible", *labels])
    world.tick()
    assert world.worker.models == ["haiku", "sonnet", "opus"]


@pytest.mark.slow
def test_cancelling_keeps_the_branch_and_labelling_again_starts_afresh(any_world):
    world = any_world
    issue = world.ready()
    first = world.status(issue)

    world.do("cancel", issue, "mei")

    assert world.state(issue) == "cancelled"
    assert "auto-eligible" not in world.forge.issue(issue).labels
    assert world.forge.pull("army/issue-1").state == "closed"
    assert world.head("army/issue-1") == first["sha"]

    world.label(issue, "auto-eligible")
    world.tick()

    assert (world.state(issue), world.pm.runs, world.status(issue)["round"]) == ("awaiting-approval", 2, 1)
    assert world.status(issue)["pr"] != first["pr"]


@pytest.mark.slow
@pytest.mark.parametrize(("verb", "state"), [("merge", "done"), ("close", "cancelled")])
def test_a_pull_request_ended_by_hand_is_accepted(github_world, verb, state):
    world = github_world
    issue = world.ready()
    getattr(world.repo, verb)(world.status(issue)["pr"])
    world.tick()
    world.tick()
    assert (world.state(issue), world.worker.runs, len(world.repo.pulls)) == (state, 1, 1)


@pytest.mark.slow
def test_without_its_ledger_army_adopts_the_pull_request_and_asks_again(any_world):
    world = any_world
    issue = world.ready()
    before = world.status(issue)
    world.comment(issue, f"/army approve {before['sha']}")
    world.home.ledger.unlink()

    world.tick()

    after = world.status(issue)
    assert (after["state"], after["pr"], after["sha"]) == ("awaiting-approval", before["pr"], before["sha"])
    assert (world.worker.runs, world.auditor.runs) == (1, 2)


@pytest.mark.slow
def test_deleting_the_cache_and_the_logs_changes_no_decision(any_world):
    world = any_world
    issue = world.ready()
    before = world.status(issue)
    shutil.rmtree(world.home.cache)
    shutil.rmtree(world.home.log)
    world.tick()
    assert world.status(issue) == before
    world.approve(issue)
    assert (world.state(issue), len(world.lines("started"))) == ("done", 3)


@pytest.mark.slow
@pytest.mark.parametrize(("label", "runs"), [("army/triaged", (2, 2)), ("army/audited", (1, 2))])
def test_removing_one_of_armys_labels_asks_for_that_step_again(any_world, label, runs):
    world = any_world
    issue = world.ready()
    world.unlabel(issue if label == "army/triaged" else world.status(issue)["pr"], label)
    world.tick()
    world.tick()
    assert (world.pm.runs, world.auditor.runs) == runs
    assert world.state(issue) == "awaiting-approval"


@pytest.mark.slow
def test_uncommitted_work_holds_up_a_local_merge_and_is_left_alone(world):
    issue = world.ready()
    (world.path / "totals.py").write_text("mine\n")
    world.approve(issue)
    assert (world.state(issue), (world.path / "totals.py").read_text()) == ("blocked", "mine\n")
    assert "totals.py" in world.reason(issue)

    world.git("checkout", "totals.py")
    world.tick()

    assert (world.state(issue), (world.path / "totals.py").read_text()) == ("done", FIX)


@pytest.mark.slow
def test_a_second_triage_runs_once_and_its_question_can_be_answered(world):
    issue = world.ready()
    world.comment(issue, "Also cents.")
    world.unlabel(issue, "army/triaged")
    world.pm.will(ask("Which currency?"))
    world.tick()
    assert world.pm.runs == 2
    world.comment(issue, "Euros.")
    world.tick()
    assert (world.pm.runs, world.state(issue)) == (3, "awaiting-approval")


@pytest.mark.slow
def test_a_cancel_during_a_pause_holds_also_for_an_issue_that_was_labelled_again(world):
    issue = world.ready()
    world.do("cancel", issue, "mei")
    world.pause()
    world.label(issue, "auto-eligible")
    world.do("cancel", issue, "mei")
    world.resume()
    world.tick()
    assert (world.state(issue), world.pm.runs) == ("cancelled", 1)


@pytest.mark.slow
def test_shortening_the_ledger_starts_no_finished_task_again(world):
    world.home.ledger.write_text(padding := "\n" * 100_000)
    world.approve(issue := world.ready())
    world.home.ledger.write_text(world.home.ledger.read_text().removeprefix(padding))
    assert last_view(world.army, Ref("shop", issue)).step.state == "done"
