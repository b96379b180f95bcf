"""A failure is as narrow as its cause, reaches a person once, and costs no paid run twice."""

import errno
import shutil
import time
from unittest.mock import patch

import pytest
from support.cast import deliver, issue_of

from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.core.sizes import MOST
from army.git.run import GitError
from army.jobs import agent
from army.pipeline import holds, people, runs, status

DAY = 24 * 3600


@pytest.fixture
def chat(chat, monkeypatch):
    monkeypatch.setattr("army.pipeline.agenda.RETRY_SECONDS", (0,))
    return chat


def clock_moved_by(seconds):
    now = time.time
    return patch("time.time", lambda: now() + seconds)


@pytest.mark.slow
@pytest.mark.parametrize(("language", "said"), [("en", "gh auth login"), ("zh", "不接受")])
def test_an_expired_token_is_told_once_for_all_projects_and_again_when_it_works(github_world, chat, language, said):
    world, token = github_world, github_world.hub.token
    world.hub.create_repo("acme/site", {"index.html": ""})
    world.projects["site"] = {"repo": "acme/site"}
    world.configure(language=language)
    world.worker.will(deliver(meanwhile=lambda: setattr(world.hub, "token", "a-newer-token-0123456789")))
    issue = world.open_issue()

    for _ in range(3):
        world.tick(failing=True)
    (notice,) = chat.messages
    assert said in notice.text

    world.hub.token = token
    world.tick()
    world.tick()
    assert (world.state(issue), world.runs, world.army.ledger.holds()) == ("awaiting-approval", (1, 1, 1), [])
    assert len(chat.messages) == 3
    assert sum(title in ("Work has resumed", "工作已恢复") for title in chat.titles) == 1


@pytest.mark.slow
def test_a_hold_lifts_only_once_the_step_that_failed_has_passed(github_world, chat):
    world = github_world
    issue = world.open_issue()
    world.hub.fail("POST .*/pulls", times=1000)

    for later in (0, 0, DAY):
        with clock_moved_by(later):
            world.tick(failing=True)
    assert chat.titles == ["Work on shop is on hold"]

    world.hub.heal()
    with clock_moved_by(DAY):
        world.tick()
    assert sorted(chat.titles[1:]) == ["Merge shop#1 into main?", "Work on shop has resumed"]
    assert (world.state(issue), world.runs) == ("awaiting-approval", (1, 1, 1))


def test_an_issue_that_cannot_be_read_holds_no_other(github_world, chat):
    world = github_world
    broken, sound = world.open_issue(), world.open_issue()
    world.hub.fail(f"GET .*/issues/{broken}/", status=500, times=1000)

    world.tick(failing=True)
    world.tick(failing=True)

    assert (world.state(sound), world.runs) == ("awaiting-approval", (1, 1, 1))
    assert sorted(chat.titles) == ["Merge shop#2 into main?", "Work on shop is on hold"]


@pytest.mark.slow
@pytest.mark.parametrize("write", ["POST .*/comments", "(POST|PUT) .*/issues/.*/labels", "PATCH .*/pulls/"])
def test_a_refused_write_that_the_task_can_do_without_keeps_no_card_back(github_world, chat, write):
    world = github_world
    world.hub.fail(write, status=403, message="Resource not accessible by personal access token", times=1000)

    issue = world.ready()
    world.tick()

    (card,) = chat.messages
    assert card.title == "Merge shop#1 into main?" and "not accessible" in card.text
    assert len({line["reason"] for line in world.lines("warned")}) == len(world.lines("warned"))
    world.approve(issue)
    assert (world.state(issue), world.runs) == ("done", (1, 1, 1))


@pytest.mark.slow
def test_a_refusal_that_names_another_request_each_time_is_told_once(github_world, chat):
    world = github_world
    issue = world.open_issue()

    for message in ("Not now (request 1A2B)", "Not now (request 3C4D)", "Pull requests are turned off"):
        world.hub.heal()
        world.hub.fail("POST .*/(pulls|comments)", status=403, message=message, times=1000)
        world.tick()

    assert (len(world.lines("stalled")), len(world.lines("warned")), len(chat.messages)) == (2, 2, 2)
    assert ("turned off" in world.reason(issue), world.runs) == (True, (1, 1, 0))


def test_a_token_that_loses_its_rights_during_a_push_is_told_once(github_world, chat):
    world = github_world
    world.open_issue()
    world.hub.on_write = lambda _, request: request.method == "PUSH" and world.hub.denied.add("contents:write")

    world.tick()
    world.tick()

    assert [message.first.title for message in chat.messages] == ["shop#1 is blocked"]


def test_git_failing_without_a_reason_on_a_full_disk_is_told_as_the_disk(world, chat):
    def fail(*_, **__):
        disk.return_value = "only 0 MB of disk is free"
        raise GitError(("clone",), world.path, "fatal: could not set 'core.repositoryformatversion' to '0'")

    issue = world.open_issue()
    with (
        patch("army.pipeline.budget.low_disk", return_value=None) as disk,
        patch("army.pipeline.checking._check_commit", fail),
    ):
        world.tick(failing=True)
    (notice,) = chat.messages
    assert (notice.title, "disk" in notice.text) == ("Work is on hold", True)

    world.tick()
    assert (world.state(issue), world.runs) == ("awaiting-approval", (1, 1, 1))


def test_a_disk_that_fills_while_the_work_is_being_saved_costs_no_second_run(world, monkeypatch):
    def save_on_the_second_try(*args):
        monkeypatch.setattr(agent, "save", save)
        raise OSError(errno.ENOSPC, "No space left on device")

    save = agent.save
    monkeypatch.setattr(agent, "save", save_on_the_second_try)

    world.ready()

    assert world.worker.runs == 1


def test_a_spent_disk_quota_is_told_once_although_the_disk_has_room(world, chat):
    issue = world.open_issue()

    with patch("army.pipeline.snapshots.save", side_effect=OSError(errno.EDQUOT, "Disk quota exceeded")):
        for _ in range(3):
            world.tick(failing=True)
    (notice,) = chat.messages
    assert "quota" in notice.text

    world.tick()
    assert (world.state(issue), world.runs, world.army.ledger.holds()) == ("awaiting-approval", (1, 1, 1), [])


@pytest.mark.slow
def test_a_crash_in_one_tasks_step_blocks_that_task_and_is_told_once(world, chat):
    world.worker.usually = lambda prompt: deliver({f"{issue_of(prompt)}.txt": "x"})
    unlucky, other = world.open_issue(), world.open_issue()
    forge = type(world.forge)
    open_pull = forge.open_pull

    def crashing(self, branch, *more):
        return 1 / 0 if branch == f"army/issue-{unlucky}" else open_pull(self, branch, *more)

    with patch.object(forge, "open_pull", crashing):
        world.tick()
        world.tick()
    assert sorted(chat.titles) == ["Merge shop#2 into main?", "shop#1 is blocked"]
    assert "ZeroDivisionError" in world.reason(unlucky)

    world.tick()
    assert ({world.state(unlucky), world.state(other)}, world.runs) == ({"awaiting-approval"}, (2, 2, 2))


@pytest.mark.slow
def test_a_project_whose_repository_is_away_is_told_once(world, chat):
    issue = world.open_issue()
    world.path.rename(away := world.path.with_name("away"))

    world.tick(failing=True)
    world.tick(failing=True)
    (notice,) = chat.messages
    assert "not the top of a git repository" in notice.text

    away.rename(world.path)
    world.tick()
    assert (world.state(issue), world.runs, len(chat.messages)) == ("awaiting-approval", (1, 1, 1), 3)


@pytest.mark.slow
def test_after_a_restore_a_reused_number_does_not_build_on_the_forgotten_branch(world, chat, tmp_path):
    world.open_issue("Older", labels=())
    shutil.copytree(world.home.root, backup := tmp_path / "backup")
    world.worker.will(deliver({"forgotten.txt": "never approved"}))
    forgotten = world.ready()
    shutil.rmtree(world.home.root)
    shutil.copytree(backup, world.home.root)

    issue = world.open_issue("Something else")
    world.tick()
    world.tick()

    assert (issue, world.state(issue), world.runs) == (forgotten, "blocked", (1, 1, 1))
    (card,) = chat.messages[1:]
    assert f"army/issue-{issue} already exists" in card.text
    world.git("branch", "-m", f"army/issue-{issue}", "kept")
    world.tick()
    world.approve(issue)
    assert (world.state(issue), world.runs) == ("done", (2, 2, 2))
    assert "forgotten.txt" not in world.files()


@pytest.mark.slow
def test_with_nothing_tested_the_commit_status_is_no_success(github_world, chat):
    world = github_world
    world.configure(project={"test": None})

    world.ready()

    sent = [each.body for each in world.hub.writes if "/statuses/" in each.path]
    assert [(each["state"], "nothing was tested" in each["description"]) for each in sent] == [("pending", True)]
    assert "Nothing was tested" in chat.messages[0].text and world.runs == (1, 1, 1)


@pytest.mark.slow
def test_a_head_that_leaves_an_approved_commit_and_comes_back_needs_a_new_approval(world, chat):
    issue = world.ready()
    branch = f"army/issue-{issue}"
    approved = world.head(branch)
    world.record_approval(issue)
    world.push(branch, {"other.txt": "by hand"})
    world.do("run_quick_steps", issue)
    world.git("branch", "-f", branch, approved)

    world.tick()

    assert (world.state(issue), world.status(issue)["sha"], world.runs) == ("awaiting-approval", approved, (1, 1, 1))
    assert [message.value("merge")["sha"] for message in chat.messages if message.buttons] == [approved]
    world.approve(issue)
    assert world.state(issue) == "done"


@pytest.mark.slow
def test_a_clock_that_is_set_back_lengthens_no_hold(world, chat):
    with clock_moved_by(30 * DAY):
        holds.place(world.army, "api", "The API is down.")
        issue = world.open_issue()
        world.tick()
        assert world.runs == (0, 0, 0)

    world.tick()

    assert (world.state(issue), world.runs, world.army.ledger.holds()) == ("awaiting-approval", (1, 1, 1), [])
    assert sorted(chat.titles) == ["Merge shop#1 into main?", "Work has resumed", "Work is on hold"]


@pytest.mark.slow
def test_a_clock_that_is_set_back_resets_no_cap_and_keeps_none_for_good(world, chat):
    world.configure(limits={"day_runs": 3})
    with clock_moved_by(30 * DAY):
        world.ready()

    issue = world.open_issue()
    world.tick()
    assert (world.runs, chat.titles[1:]) == ((1, 1, 1), ["Work is on hold"])

    with clock_moved_by(DAY):
        world.tick()
    assert (world.state(issue), world.runs) == ("awaiting-approval", (2, 2, 2))


def test_a_clock_that_is_set_back_lengthens_no_lease(world, chat):
    issue = world.open_issue()
    people.reserve(world.army, ref := Ref("shop", issue), "mei")
    world.tick()
    with clock_moved_by(30 * DAY):
        runs.claim(world.army, status.observe(world.army, ref), "pm", handle="planner")
        assert world.status(issue)["next"]["who"] == "pm"

    world.tick()

    assert "claim ran out" in chat.messages[0].text and world.runs == (0, 0, 0)


@pytest.mark.slow
def test_too_much_text_is_refused_before_anything_is_recorded(world):
    issue, army, huge = world.ready(), world.army, "x" * (MOST["text"] + 1)
    ref, before = Ref("shop", issue), world.lines()
    attempts = (
        lambda: people.create(army, "shop", people.Proposal(title="x" * (MOST["title"] + 1)), "mei"),
        lambda: people.create(army, "shop", people.Proposal(title="Long", body=huge), "mei"),
        lambda: people.comment(army, ref, "mei", huge),
        lambda: people.reject(army, ref, "mei", huge),
    )

    for attempt in attempts:
        with pytest.raises(ArmyError, match="the limit is") as refusal:
            attempt()
        assert refusal.value.code == "too_large"

    assert (world.lines(), list(world.forge.eligible()), world.view(issue).task.comments) == (before, [issue], ())


def test_a_plan_takes_only_so_many_subtasks(world, monkeypatch):
    monkeypatch.setitem(MOST, "subtasks", 1)
    plan = people.create(world.army, "shop", people.Proposal(title="Plan", draft=True), "mei")
    part = people.Proposal(title="Part", parent=plan)
    people.create(world.army, "shop", part, "mei")

    with pytest.raises(ArmyError, match="can have 1 subtasks"):
        people.create(world.army, "shop", part, "mei")
