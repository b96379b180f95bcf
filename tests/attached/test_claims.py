"""A run of an attached agent, from its claim to its end."""

import shutil
import time
from pathlib import Path

import pytest
from support.cast import BUG, FIX, deliver
from support.repos import run_git, write

from army.attached import follow, team
from army.core.errors import ArmyError, Unavailable
from army.core.forge_types import Ref
from army.pipeline import holds
from army.switch import set_paused


@pytest.mark.slow
def test_an_attached_coder_and_a_headless_auditor_work_together(any_world, attach, triaged):
    world, issue = any_world, triaged(any_world)
    ada = attach("ada", "coder")
    assert [task["id"] for task in ada.joined["available"]] == [f"shop#{issue}"]

    run = ada.dispatch_task()
    assert run["brief"]["criteria"] == [{"number": 1, "text": "Refunds lower the total"}]
    assert (Path(run["evidence_dir"]).is_dir(), run["task"]["reserved"]) == (True, False)
    world.tick()
    assert (world.worker.runs, world.reason(issue)) == (0, "ada is on it")

    own = ada.commit()
    receipt = ada.submit(sha=own, summary="Refunds now count.")
    assert own != receipt["sha"] == world.head(f"army/issue-{issue}")
    assert "My own message" not in world.git("log", receipt["sha"])
    assert (receipt["next"]["action"], receipt["next"]["who"]) == ("check", "army")
    assert "background" in receipt["next"]["how"]
    assert [(line["sha"], line["outcome"]) for line in world.lines("checked")] == [(receipt["sha"], "pass")]
    assert world.auditor.runs == 0

    world.tick()
    world.approve(issue, receipt["sha"])
    assert world.read("main", "totals.py") == FIX
    assert (world.worker.runs, world.auditor.runs) == (0, 1)


def test_a_review_is_pinned_complete_and_by_someone_else(world, attach, triaged):
    issue = triaged(world, reserved=True)
    ada, bo = attach("ada", "worker"), attach("bo", "tester")
    assert "the worker's turn" in bo.refused("dispatch_task", task=issue).message
    sha = ada.deliver()["sha"]
    world.tick()
    assert world.auditor.runs == 0
    assert ada.refused("dispatch_task", task=issue).code == "not_due"

    run = bo.dispatch_task(task=issue)
    assert (run["sha"], run["task"]["reserved"]) == (sha, True)
    assert "+    return sum(items)" in Path(run["brief"]["diff_file"]).read_text()
    lgtm = {"verdict": "LGTM", "summary": "Good.", "sha": sha, "criteria_met": [1]}
    assert ada.refused("review", **lgtm, run_id=run["run_id"]).code == "own_work"
    assert bo.refused("review", **lgtm | {"criteria_met": []}).code == "criteria_missing"
    assert bo.refused("review", **lgtm | {"sha": sha[:12]}).code == "sha_not_full"
    assert bo.refused("submit", sha=sha, summary="Mine.").code == "wrong_role"

    pushed = world.push(f"army/issue-{issue}", {"later.txt": "unreviewed\n"})
    assert bo.refused("review", **lgtm | {"sha": pushed}).code == "sha_mismatch"
    assert bo.review(**lgtm)["sha"] == sha
    assert world.status(issue)["next"]["action"] == "review"


@pytest.mark.slow
def test_changes_come_back_as_feedback_on_the_earlier_work(world, attach, triaged):
    issue = triaged(world, reserved=True)
    ada, bo = attach("ada", "worker"), attach("bo", "auditor")
    ada.deliver()
    first = ada.checkout
    sha = bo.dispatch_task()["sha"]
    receipt = bo.review(sha=sha, verdict="CHANGES", summary="Not yet.", findings=["No empty list."])
    assert (receipt["next"]["who"], first.exists()) == ("worker", False)

    assert "No empty list." in ada.dispatch_task()["brief"]["feedback"][0]["text"]
    assert ada.refused("submit", sha=sha, summary="As it was.").code == "no_change"
    ada.submit(sha=ada.commit({"tests/test_empty.py": "assert True\n"}), summary="Added.")
    receipt = bo.pass_review()
    assert (receipt["next"]["who"], receipt["task"]["round"]) == ("person", 2)
    assert f"army approve shop {issue}" in receipt["next"]["how"]
    assert world.read("main", "totals.py") == BUG


def test_submit_refuses_and_changes_nothing_until_all_is_right(world, attach, triaged):
    issue = triaged(world)
    ada, eve = attach("ada", "worker"), attach("eve", "worker")
    start, run_id = ada.dispatch_task()["sha"], ada.run["run_id"]
    assert ada.refused("submit", sha=start, summary="Done.").code == "no_change"
    sha = ada.commit({"totals.py": FIX + f"TOKEN = '{'ghp_' + 'a1' * 18}'\n"})
    assert ada.refused("submit", sha=sha, summary="Done.").code == "gate_refused"

    sha = ada.commit()
    for change, code in (
        ({"sha": sha[:7]}, "sha_not_full"),
        ({"sha": start}, "sha_mismatch"),
        ({"summary": " "}, "no_text"),
        ({"run_id": "made-up"}, "unknown_run"),
        ({"run_id": world.lines("started")[0]["run"]}, "unknown_run"),
    ):
        assert ada.refused("submit", **{"sha": sha, "summary": "Done."} | change).code == code
    assert eve.refused("submit", run_id=run_id, sha=sha, summary="Done.").code == "not_your_run"
    for stray in ("notes.txt", "totals.py"):
        write(ada.checkout, {stray: "not committed\n"})
        assert ada.refused("submit", sha=sha, summary="Done.").code == "dirty_tree"
        run_git(ada.checkout, "stash", "-uq")
    assert world.head(f"army/issue-{issue}") is None

    made = ada.submit(sha=sha.upper(), summary="Done.")["sha"]
    assert "ghp_" not in world.git("log", "-p", made)
    for tool, arguments in {"submit": {"sha": sha, "summary": "Again."}, "stop_worker": {"reason": "Bye."}}.items():
        error = ada.refused(tool, **arguments)
        assert (error.code, made[:7] in error.message) == ("run_finished", True)
    assert ada.refused("prepare_evidence").code == "run_finished"
    assert ada.get_task(task=issue)["task"]["sha"] == made


@pytest.mark.slow
def test_a_conflict_is_resolved_in_a_checkout_that_has_the_projects_local_files(world, attach, triaged):
    write(world.path, {".env": "MODE=test\n"})
    world.configure(project={"copy_files": [".env"]})
    issue = triaged(world)
    ada = attach("ada", "worker")
    ada.deliver()
    world.tick()
    world.push("main", {"totals.py": BUG.replace("item", "each")})
    world.record_approval(issue)
    follow.follow(world.army, Ref("shop", issue))

    assert ada.dispatch_task()["brief"]["conflicts"] == ["totals.py"]
    assert (ada.checkout / ".env").exists()
    assert ada.refused("submit", sha=ada.run["sha"], summary="Unresolved.").code == "dirty_tree"
    sha = ada.submit(sha=ada.commit({"totals.py": FIX}), summary="Resolved.")["sha"]
    assert (world.git("rev-parse", f"{sha}^2"), ".env" in world.files(sha)) == (world.head(), False)


def test_a_claim_whose_checkout_was_deleted_gets_a_new_one_or_can_be_released(world, attach, triaged):
    issue, ada = triaged(world), attach("ada", "worker")
    run = ada.dispatch_task()
    shutil.rmtree(ada.checkout)
    assert ada.refused("submit", sha=run["sha"], summary="Done.").code == "checkout_gone"
    assert (ada.dispatch_task()["run_id"], (ada.checkout / "totals.py").read_text()) == (run["run_id"], BUG)
    shutil.rmtree(ada.checkout)
    team.release(world.army, Ref("shop", issue), "mei")
    assert world.state(issue) == "ready"


def test_a_repeat_gives_the_same_run_and_a_handle_has_one_task(world, attach, triaged):
    ordinary, urgent = triaged(world), triaged(world, labels=("auto-eligible", "P0"))
    ada, eve = attach("ada", "worker"), attach("eve", "worker")
    run = ada.dispatch_task()
    assert run["task"]["issue"] == urgent
    write(ada.checkout, {"begun.txt": "half\n"})

    restarted = attach("@Ada", "coder")
    assert restarted.joined["agent"]["claim"]["run_id"] == run["run_id"]
    assert restarted.dispatch_task(task=f"shop#{urgent}")["run_id"] == run["run_id"]
    assert (restarted.checkout / "begun.txt").exists()
    assert ada.refused("dispatch_task", task=ordinary).code == "one_task"
    assert eve.refused("dispatch_task", task=urgent).message == f"shop#{urgent} is claimed by ada."
    assert eve.dispatch_task()["task"]["issue"] == ordinary
    assert attach("kit", "worker").refused("dispatch_task").code == "nothing_due"


@pytest.mark.parametrize(
    ("handle", "role", "code"),
    [
        ("ada", "auditor", "role_taken"),
        ("bo", "boss", "bad_role"),
        *((name, "pm", "bad_handle") for name in ("human", "Assignee", "mei", "a b", "../x", "role:pm", "x" * 33)),
    ],
)
def test_a_handle_keeps_its_role_and_is_never_a_person(world, attach, handle, role, code):
    world.configure(project={"approvers": ["Mei"]})
    ada = attach("ada", "worker")
    ada.leave()
    assert ada.refused("join", handle=handle, role=role).code == code


def test_an_expired_claim_keeps_its_checkout_and_waits_for_a_person(world, attach, triaged):
    issue = triaged(world)
    ada = attach("ada", "worker")
    ada.dispatch_task()
    sha = ada.commit()
    lease = ada.age_lease(29 * 60)
    ada.inbox()
    assert lease.stat().st_mtime > time.time() - 600

    ada.age_lease()
    world.tick()
    assert (world.state(issue), world.status(issue)["next"]["who"]) == ("blocked", "person")
    for tool, arguments in {"submit": {"sha": sha, "summary": "Late."}, "stop_worker": {"reason": "x"}}.items():
        assert ada.refused(tool, **arguments).code == "lease_expired"
    assert ada.refused("dispatch_task").code == "lease_expired"
    ada.leave()
    assert (world.state(issue), (ada.checkout / "totals.py").read_text()) == ("blocked", FIX)

    world.worker.will(deliver({}))
    world.do("retry", issue, "operator")
    world.tick()
    assert world.read(f"army/issue-{issue}", "totals.py") == FIX


def test_a_person_freezes_a_handle_and_passes_its_work_on(world, attach, triaged):
    ref = Ref("shop", triaged(world))
    ada, eve, _ = attach("ada", "worker"), attach("eve", "worker"), attach("bo", "auditor")
    ada.dispatch_task()
    sha = ada.commit()
    team.freeze(world.army, "ada", "mei")
    for tool, arguments in {"submit": {"sha": sha, "summary": "x"}, "post_message": {"text": "x"}, "leave": {}}.items():
        assert ada.refused(tool, **arguments).code == "frozen"
    assert ada.join(role="worker")["blockers"] == ["a person has frozen ada"]

    with pytest.raises(ArmyError, match="for the worker role"):
        team.reassign(world.army, ref, "bo", "mei")
    passed = team.reassign(world.army, ref, "eve", "mei")
    world.tick()
    assert world.worker.runs == 0
    run = eve.dispatch_task()
    assert (run["run_id"], run["brief"]["holds_unfinished_work"]) == (passed.run, True)
    assert (eve.checkout / "totals.py").read_text() == FIX

    team.freeze(world.army, "ada", "mei", frozen=False)
    assert "mei reassigned it to eve" in ada.refused("submit", sha=sha, summary="x").message
    team.release(world.army, ref, "mei")
    assert ada.dispatch_task()["brief"]["holds_unfinished_work"]


def test_while_paused_an_agent_reads_but_does_not_write(world, attach, triaged):
    issue = triaged(world)
    ada, pam = attach("ada", "worker"), attach("pam", "pm")
    ada.dispatch_task()
    sha = ada.commit()
    pam.post_message(text="Hello", to="ada")
    set_paused(True)
    before = world.lines()
    for agent, tool, arguments in (
        (ada, "submit", {"sha": sha, "summary": "x"}),
        (ada, "stop_worker", {"reason": "x"}),
        (ada, "prepare_evidence", {}),
        (ada, "post_message", {"text": "x"}),
        (ada, "leave", {}),
        (ada, "join", {"handle": "new", "role": "pm"}),
        (pam, "dispatch_task", {}),
        (pam, "create_task", {"project": "shop", "title": "x"}),
        (pam, "update_task", {"task": issue, "title": "x"}),
        (pam, "request_approval", {"task": issue}),
        (pam, "complete_plan", {"task": issue, "summary": "x"}),
    ):
        assert agent.refused(tool, **arguments).code == "paused"
    assert "paused" in ada.get_task(task=issue)["blockers"][0]
    assert ada.inbox()["messages"][0]["text"] == "Hello"
    assert world.lines() == before

    set_paused(False)
    assert ada.submit(sha=sha, summary="Done.")["sha"] == world.head(f"army/issue-{issue}")


def test_only_a_person_answers_a_workers_question(world, attach, triaged):
    issue = triaged(world)
    ada, pam = attach("ada", "worker"), attach("pam", "pm")
    ada.dispatch_task()
    receipt = ada.stop_worker(reason="Which currency?", ask_person=True)
    assert receipt["blockers"] == ["the worker asks: Which currency?"]

    pam.post_message(task=issue, text="/army retry")
    pam.post_message(task=issue, text="Euros.")
    world.tick()
    assert ada.refused("dispatch_task", task=issue).code == "not_due"

    world.do("comment", issue, "mei", "Yen.")
    assert ada.dispatch_task()["brief"]["comments"] == [{"from": "mei", "text": "Yen."}]


@pytest.mark.slow
def test_a_hold_on_armys_own_launches_does_not_stop_an_attached_agent(world, attach, triaged):
    issue = triaged(world)
    holds.place(world.army, "usage_limit", "the usage limit is reached")
    assert world.status(issue)["next"]["action"] == "wait"
    assert attach("ada", "worker").deliver()["sha"] == world.head(f"army/issue-{issue}")


@pytest.mark.slow
def test_work_on_a_task_that_was_put_on_hold_is_kept_but_not_pushed(world, attach, triaged):
    issue = triaged(world)
    ada = attach("ada", "worker")
    ada.dispatch_task()
    world.label(issue, "army/hold")
    receipt = ada.submit(sha=ada.commit(), summary="Done.")
    assert (receipt["blockers"], world.head(f"army/issue-{issue}")) == (["it is on hold"], None)
    world.do("retry", issue, "operator")
    assert world.head(f"army/issue-{issue}") == receipt["sha"]


def test_a_submit_counts_even_if_the_forge_is_down(world, attach, triaged, monkeypatch):
    def down(*_):
        raise Unavailable("github.forge_unavailable.status", status=502, next="Wait.")

    issue = triaged(world)
    ada = attach("ada", "worker")
    ada.dispatch_task()
    with monkeypatch.context() as outage:
        outage.setattr(type(world.forge), "issue", down)
        outage.setattr(follow, "in_background", lambda *_: None)
        receipt = ada.submit(sha=ada.commit(), summary="Done.")
    assert receipt["blockers"] == ["GitHub failed with HTTP 502. Wait."]
    assert f"army run shop {issue}" in receipt["next"]["how"]
    world.tick()
    assert world.status(issue)["sha"] == receipt["sha"]


def test_an_issue_that_is_no_task_cannot_be_read_claimed_or_written_on(world, attach):
    issue, pam = world.open_issue(labels=()), attach("pam", "pm")
    for tool, more in {"get_task": {}, "dispatch_task": {}, "post_message": {"text": "x"}}.items():
        assert pam.refused(tool, task=issue, **more).code == "unknown_task"
    assert pam.refused("get_task", task="the totals one").code == "bad_task"
    assert pam.refused("get_task", task="shoe#1").code == "unknown_project"
    assert "criterias" in pam.refused("create_task", project="shop", title="x", criterias=["y"]).message
