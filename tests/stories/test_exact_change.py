"""What the worker made is what the person sees."""

import os
import shutil

import pytest
from support.cast import FIX, Act, changes, deliver
from support.repos import run_git

from army.catalogue import say
from army.git import run
from army.wording.proof import findings


def told(world, issue, language="en"):
    return [finding.text for finding in findings(world.view(issue).task, language)]


@pytest.mark.slow
def test_the_auditor_and_the_approver_hear_what_was_left_out_in_any_round(world):
    stashed = "echo 1 > helper.py; git stash -qu -- helper.py"
    world.worker.will(deliver(shell=stashed), deliver({".husky/pre-commit": "npm test\n"}))
    world.auditor.will(changes())

    issue = world.ready()

    sentence = "Left out of the commit, since the worker left it in the stash: helper.py"
    assert [sentence in prompt for prompt in world.auditor.prompts] == [True, True]
    assert {sentence, "Files that run on a developer's machine changed: .husky/pre-commit"} <= {*told(world, issue)}
    assert "留在了 stash 中，未包含在提交中：helper.py" in told(world, issue, "zh")
    assert "helper.py" in world.forge.pull("army/issue-1").body


def test_a_change_that_is_all_left_out_says_so(world):
    world.configure(limits={"attempts": 1})
    world.worker.will(deliver({"totals.py": FIX}, shell="git stash -q"))
    issue = world.open_issue()

    world.tick()

    assert (world.state(issue), world.worker.runs, world.auditor.runs) == ("blocked", 1, 0)
    assert "left it in the stash: totals.py" in world.reason(issue)
    assert "留在了 stash 中" in say("zh", world.view(issue).step.why)


@pytest.mark.slow
def test_git_diff_main_shows_the_work_alone_in_every_round(world, tmp_path):
    seen = tmp_path / "seen"
    look = f"git diff --name-only main >> {seen}; git diff --name-only origin/main... >> {seen}; echo >> {seen}"
    world.worker.will(deliver({"totals.py": FIX}, shell=look), deliver({"tests/test_sums.py": "\n"}, shell=look))
    world.auditor.will(changes(meanwhile=lambda: world.push("main", {"news.txt": "1\n"})))

    world.ready()

    assert seen.read_text() == "totals.py\n\ntests/test_sums.py\ntotals.py\ntotals.py\n\n"


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_subjects_stay_searchable_and_every_commit_is_signed_off(world, method):
    world.configure(project={"signoff": True, "merge_method": method})
    subject = "Accept List<Item> and ![x] in @cached /army totals"
    world.worker.will(Act({"status": "done", "summary": "Fixes #7.", "title": subject}, {"totals.py": FIX}))
    issue = world.ready()
    sha = world.status(issue)["sha"]

    world.approve(issue)

    for commit in (sha, "main"):
        assert world.git("log", "-1", "--format=%s", commit) == subject
        trailers = world.git("log", "-1", "--format=%(trailers)", commit).splitlines()
        assert trailers[-1] == "Signed-off-by: Operator <operator@example.com>"
        assert "Fixes #7" not in world.git("log", "-1", "--format=%B", commit)
    assert any(each.startswith("Reviewed-commit") for each in trailers) == (method != "rebase")


def test_a_union_merge_needs_no_worker(world):
    world.push("main", {".gitattributes": "NEWS merge=union\n", "NEWS": "start\n"})
    world.worker.will(deliver({"NEWS": "start\nours\n"}))
    issue = world.ready()
    world.push("main", {"NEWS": "start\ntheirs\n"})
    world.git("switch", "-qc", "elsewhere", "main~2")

    world.approve(issue)

    assert (world.state(issue), world.read("main", "NEWS"), world.worker.runs) == ("done", "start\ntheirs\nours\n", 1)


@pytest.mark.slow
def test_a_tracked_env_file_reaches_the_tests_and_stays_as_it_is(world):
    world.push("main", {".env": "MODE=test\n"})
    world.configure(project={"test": "grep -q MODE=test .env"})
    world.worker.will(deliver({"totals.py": FIX, ".env": "MODE=live\n"}), deliver({".env": "MODE=test\n"}))
    issue = world.ready()

    world.approve(issue)

    assert ".env is a file for secrets" in world.worker.prompts[1]
    assert (world.read("main", ".env"), world.read("main", "totals.py")) == ("MODE=test\n", FIX)


CLONES = (
    "--filter=blob:none",
    "--filter=tree:0",
    "--filter=blob:none --sparse",
    "--depth=1",
    "--bare",
    "--mirror",
    "--single-branch --no-tags --origin=upstream",
    "--reference={origin}",
    "--separate-git-dir={origin}.git",
    "--config=core.autocrlf=true --config=core.fileMode=false --config=core.symlinks=false",
)


def clone_instead(world, options):
    world.push("main", {"old.txt": "1\n"})
    world.push("main", {"old.txt": None})
    origin = world.path.rename(world.path.with_name("origin"))
    run_git(origin, "config", "uploadpack.allowFilter", "true")
    run_git(origin, "clone", "-q", *options.format(origin=origin).split(), f"file://{origin}", world.path)
    return origin


@pytest.mark.slow
@pytest.mark.parametrize("options", CLONES)
def test_any_usual_clone_goes_from_issue_to_merge(world, options):
    clone_instead(world, options)

    world.approve(issue := world.ready())

    assert (world.state(issue), world.read("main", "totals.py"), world.worker.runs) == ("done", FIX, 1)
    if (world.path / "totals.py").exists():
        assert world.git("status", "--porcelain") == ""


def test_a_partial_clone_whose_remote_is_gone_says_what_to_do_and_pays_nothing(world):
    shutil.rmtree(clone_instead(world, "--filter=blob:none"))
    issue = world.open_issue()

    world.tick()

    assert "is a partial clone" in world.reason(issue) and "git fetch --refetch" in world.reason(issue)
    assert (world.view(issue).step.who, world.pm.runs) == ("person", 0)


@pytest.mark.slow
def test_a_sha256_repository_goes_from_issue_to_merge(world):
    shutil.rmtree(world.path / ".git")
    for command in (["init", "-q", "--object-format=sha256"], ["add", "-A"], ["commit", "-qm", "Start"]):
        world.git(*command)

    world.approve(issue := world.ready())

    assert (world.state(issue), len(world.head())) == ("done", 64)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a directory away")
def test_another_users_repository_works_once_git_trusts_it(world, monkeypatch):
    monkeypatch.setattr(run, "_trusted", [])
    issue = world.open_issue()
    for path in (world.path, *world.path.rglob("*")):
        os.lchown(path, 12345, 12345)
    (failure,) = world.tick(failing=True).agenda.failures.values()
    assert f"git config --global --add safe.directory {world.path}" in failure.next
    run_git(world.path.parent, "config", "--global", "--add", "safe.directory", world.path)

    world.tick()
    world.approve(issue)

    assert (world.state(issue), world.read("main", "totals.py")) == ("done", FIX)
