"""GitHub as it is: ordinary CI, the triage role, lag, uploads and projects."""

import pytest
from support.cast import SHOP, Act, ask, deliver, issue_of, split
from support.github import STRANGER, TRIAGER, WRITER, Job

BRANCH = "army/issue-1"
STARTER = "on:\n  push:\n    branches: [ main ]\n  pull_request:\n    branches: [ main ]\n"


@pytest.fixture
def world(github_world):
    return github_world


# CI.


@pytest.mark.slow
@pytest.mark.parametrize("denied", [set(), {"checks:read"}], ids=["check runs", "Actions runs"])
def test_the_newest_run_of_a_check_counts_within_its_workflow(world, denied):
    world.hub.denied = denied
    world.repo.ci = lambda *_: [Job("check", "failure", workflow="PR title"), Job("check", workflow="PR title", run=2)]
    assert ("CI passed" in world.findings(world.ready()), world.worker.runs) == (True, 1)

    world.repo.set_ci("main", Job("check", "failure"), Job("check", workflow="Docs"))
    assert world.forge.ci(world.head()).outcome == "fail"


@pytest.mark.slow
def test_a_red_job_is_red_while_another_status_never_ends(world, monkeypatch):
    monkeypatch.setattr("army.core.ci.CI_PATIENCE", 0)
    world.configure(limits={"rounds": 1})
    world.repo.ci = lambda sha, _: [Job(state="failure"), Job("slow", "pending", via="status")] * (sha != world.head())
    issue = world.open_issue()
    world.tick()
    assert (world.state(issue), world.lines("checked")[-1]["outcome"], world.auditor.runs) == ("blocked", "fail", 0)


@pytest.mark.slow
def test_what_no_code_need_mend_is_shown_and_burns_no_round(world):
    world.configure(project={"ci_ignore": ["codecov/*"]})
    world.repo.required_checks = ["test"]
    world.repo.ci = lambda *_: [
        Job(),
        Job("nightly", "failure", continue_on_error=True),
        Job("links", "failure", workflow="Docs"),
        Job("license/cla", "pending", via="status"),
        Job("codecov/patch", "failure", via="status"),
        Job("deploy", "action_required", workflow="Staging"),
    ]
    world.ready()
    assert (world.worker.runs, world.lines("ci_rerun")) == (1, [])
    for words in (
        "nightly failed, and its workflow allows that",
        "links failed, and is not a required check",
        "license/cla has not passed; it asks for an agreement",
        "codecov/patch has not passed, and is in `ci_ignore`",
        "Staging waits for a maintainer's approval",
    ):
        assert words in world.repo.pulls[0].body


@pytest.mark.slow
def test_a_plan_lands_on_two_approvals_though_the_starter_workflow_skips_its_parts(make_world):
    world = make_world("github", files=SHOP | {".github/workflows/ci.yml": STARTER})
    world.repo.ci = lambda sha, _: [
        Job() for pull in world.repo.pulls if (pull.base, world.repo.pull_head(pull)) == ("main", sha)
    ]
    world.worker.usually = lambda prompt: deliver({f"part-{issue_of(prompt)}": ""})
    world.pm.will(split("reader", "writer"))
    world.approve(plan := world.ready())
    assert "CI will never run for this commit" in world.repo.pulls[0].body
    assert "CI passed" in world.findings(plan)
    world.approve(plan)
    assert (world.state(plan), len(world.lines("approved"))) == ("done", 2)


@pytest.mark.slow
def test_ci_that_should_run_and_has_not_started_is_told_from_none(make_world, monkeypatch):
    monkeypatch.setattr("army.core.ci.CI_START_SECONDS", 0)
    world = make_world("github", files=SHOP | {".github/workflows/ci.yml": STARTER})
    said = world.findings(world.ready())
    assert ("it never started" in said, "never run" in said) == (True, False), said


# The triage role, and an issue's author.


@pytest.mark.parametrize("label", ["red-line", "army/hold"])
def test_a_guard_that_triage_removes_comes_back_and_a_writer_can_remove_it(world, label):
    issue = world.open_issue(labels=["auto-eligible", label])
    world.tick()
    world.repo.unlabel(issue, label, by=TRIAGER)
    world.tick()
    assert (world.pm.runs, label in world.repo.issues[issue].labels) == (0, True)
    assert f"`{label}` is back" in world.repo.issues[issue].comments[0].body

    world.repo.unlabel(issue, label, by=WRITER)
    world.tick()
    assert (world.state(issue), world.pm.runs) == ("awaiting-approval", 1)


@pytest.mark.slow
@pytest.mark.parametrize(("number", "label"), [(1, "army/triaged"), (2, "army/audited")])
def test_triage_cannot_have_a_run_repeated(world, number, label):
    world.ready()
    world.repo.unlabel(number, label, by=TRIAGER)
    world.tick()
    assert (len(world.lines("started")), label in world.repo.issues[number].labels) == (3, True)


def test_triage_cannot_restart_a_blocked_task(world):
    world.repo.unlabel(issue := blocked(world), "army/blocked", by=TRIAGER)
    world.tick()
    assert (world.pm.runs, "army/blocked" in world.repo.issues[issue].labels) == (1, True)


def test_triage_cannot_choose_the_model(world):
    issue = world.open_issue()
    world.repo.label(issue, "model:dearest", by=TRIAGER)
    assert "model:dearest" not in world.forge.issue(issue).labels
    world.repo.label(issue, "model:haiku", by=WRITER)
    assert "model:haiku" in world.forge.issue(issue).labels


@pytest.mark.slow
def test_an_author_who_reopens_a_finished_issue_starts_nothing(world):
    issue = world.repo.open_issue("Totals ignore refunds", by=STRANGER)
    world.label(issue, "auto-eligible")
    world.tick()
    world.approve(issue)
    world.repo.reopen(issue, by=STRANGER)
    world.tick()
    assert (world.pm.runs, "reopened by mallory" in world.reason(issue)) == (1, True)


def test_an_author_who_closes_a_dependency_frees_nothing(world):
    other = world.repo.open_issue("Decide on rounding", by=STRANGER)
    issue = world.open_issue(body=f"Depends on #{other}")
    world.repo.close(other, by=STRANGER)
    world.tick()
    assert (world.state(issue), world.pm.runs) == ("blocked", 0)


# Lag.


def blocked(world):
    world.configure(limits={"attempts": 1})
    world.pm.will(Act(None), Act(None))
    issue = world.open_issue()
    world.tick()
    return issue


def test_a_removal_whose_event_comes_late_counts_once_it_has_come(world):
    world.repo.lag(issue := blocked(world), events=True)
    world.repo.unlabel(issue, "army/blocked", by=WRITER)
    world.tick()
    assert world.pm.runs == 1

    world.repo.lag(issue)
    world.tick()
    assert (world.pm.runs, world.lines("retried")[0]["by"]) == (2, WRITER)


@pytest.mark.parametrize("events", [True, False])
def test_a_list_that_lags_behind_armys_own_label_is_no_persons_retry(world, events):
    issue = blocked(world)
    world.do("retry", issue, "mei")
    world.repo.lag(issue, labels=True, events=events)
    for _ in range(3):
        world.tick()
    assert (world.pm.runs, len(world.lines("retried")), world.state(issue)) == (2, 1, "blocked")


@pytest.mark.slow
def test_a_list_that_lacks_armys_own_eligible_label_cancels_nothing(world):
    world.repo.lag(issue := world.open_issue(labels=()), labels=True, events=True)
    world.do("make_eligible", issue)
    world.tick()
    assert world.state(issue) == "awaiting-approval"


@pytest.mark.slow
def test_a_label_whose_event_comes_late_is_not_refused_for_good(world, monkeypatch):
    monkeypatch.setattr("army.forge.github.labels.LAG_SECONDS", 0)
    world.repo.lag(issue := world.open_issue(labels=()), events=True)
    world.repo.label(issue, "auto-eligible", by=WRITER)
    world.hub.settle(world.tick)
    assert (world.state(issue), world.pm.runs) == ("blocked", 0)

    world.repo.lag(issue)
    world.tick()
    assert world.state(issue) == "awaiting-approval"


# Uploads.


def test_a_private_repositorys_screenshot_is_read_and_the_task_names_one_that_is_not(world):
    world.repo.private = True
    first, second, video = world.hub.upload(b"one"), world.hub.upload(b"two"), world.hub.upload(b"", "video/mp4")
    world.pm.will(ask("Which page?"))
    issue = world.open_issue(body=f"![wrong]({first})\n\n{video}")
    world.repo.comment(issue, second, by=WRITER)
    world.tick()

    assert list(world.forge.attachments([first, second], [issue]).images.values()) == [b"one", b"two"]
    assert all(f"{link.rpartition('/')[2]}.png" in world.pm.prompts[0] for link in (first, second))
    (warned,) = world.lines("warned")
    assert warned["reason"].startswith(f"The agents could not be shown {video}. ")
    assert video in world.repo.issues[issue].comments[-1].body


# Projects.


@pytest.mark.parametrize("on_the_board", [False, True])
def test_a_tasks_card_moves_through_the_projects_columns(world, on_the_board):
    world.configure(project={"github_project": (board := world.hub.board).url})
    issue = world.open_issue()
    if on_the_board:
        board.add(world.repo.issues[issue].id)
    world.tick()
    world.approve(issue)
    assert (list(dict.fromkeys(board.moves)), len(board.cards)) == (
        ["Backlog", "🏗 In progress", "In review", "Done"],
        1,
    )


@pytest.mark.parametrize("status", [403, 404, 502])
def test_a_project_that_fails_stops_no_task(world, status):
    world.configure(project={"github_project": world.hub.board.url})
    world.hub.fail("projectsV2", status=status, times=float("inf"))
    world.approve(issue := world.ready())
    assert (world.state(issue), len(world.lines("warned")), world.lines("held")) == ("done", 1, [])
