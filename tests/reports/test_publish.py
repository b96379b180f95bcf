"""`army-dashboard-sync`, against a real remote."""

import os
import shutil
import time
from types import SimpleNamespace

import pytest
from support.repos import run_git, write

from army.reports.public import publish
from army.switch import set_paused

PAGE = "army/index.html"


@pytest.fixture
def site(world, tmp_path):
    path, remote = tmp_path / "my site", tmp_path / "site.git"
    run_git(tmp_path, "init", "-q", "--bare", remote)
    world.make_repository(path, {"index.html": "Home\n"})
    run_git(path, "remote", "add", "origin", remote)
    run_git(path, "push", "-qu", "origin", "main")
    os.environ["ARMY_SITE_DIR"] = str(path)
    return SimpleNamespace(path=path, remote=remote, log=lambda: run_git(remote, "log", "--format=%s").splitlines())


def test_a_live_tick_publishes_once_a_day(world, run, site, monkeypatch):
    run("army", "dispatch")
    assert site.log() == ["Start"]

    run("army", "dispatch", "--live")
    shutil.rmtree(world.home.cache)
    run("army", "dispatch", "--live")

    assert "published already" in run("army-dashboard-sync").stdout
    assert len(site.log()) == 2
    assert run_git(site.remote, "show", f"main:{PAGE}").startswith("<!doctype html>")
    assert run_git(site.path, "status", "-sb") == "## main...origin/main"

    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 86400)
    run("army-dashboard-sync")
    assert len(site.log()) == 3


def test_only_the_page_goes_out(run, site):
    write(site.path, {"draft.html": "Not pushed\n"})
    run_git(site.path, "add", "draft.html")
    run_git(site.path, "commit", "-qm", "Draft")
    write(site.path, {"staged.html": "Staged\n", "index.html": "Edited\n"})
    run_git(site.path, "add", "staged.html")
    before = run_git(site.path, "status", "--porcelain"), run_git(site.path, "rev-parse", "HEAD")

    run("army-dashboard-sync")

    assert run_git(site.remote, "ls-tree", "-r", "--name-only", "main").splitlines() == [PAGE, "index.html"]
    assert run_git(site.remote, "show", "main:index.html") == "Home"
    assert (run_git(site.path, "status", "--porcelain"), run_git(site.path, "rev-parse", "HEAD")) == before


def test_a_persons_own_file_at_the_pages_place_is_not_overwritten(run, site):
    write(site.path, {PAGE: "Mine\n"})
    run("army-dashboard-sync")
    assert (len(site.log()), (site.path / PAGE).read_text()) == (2, "Mine\n")


def test_others_commits_are_kept_and_the_checkout_follows(run, site, tmp_path):
    run_git(tmp_path, "clone", "-q", site.remote, "other")
    run_git(tmp_path / "other", "commit", "-q", "--allow-empty", "-m", "From elsewhere")
    run_git(tmp_path / "other", "push", "-q")
    write(site.path, {"staged.html": "Staged\n"})
    run_git(site.path, "add", "staged.html")
    os.environ.update(ARMY_OUT=str(site.path / "日志.html"), ARMY_SITE_PAGE="日志.html")

    run("army-dashboard-sync")

    assert site.log()[1:] == ["From elsewhere", "Start"]
    assert run_git(site.path, "status", "-sb") == "## main...origin/main\nA  staged.html"


def test_a_failure_fails_no_tick_and_is_tried_again(world, run, site, caplog):
    hook = site.remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho tried >> tries\nexit 1\n")
    hook.chmod(0o755)

    assert "The next tick tries again" in run("army-dashboard-sync", code=1).stderr
    publish.sync_if_due(world.army)
    publish.sync_if_due(world.army)

    assert "was not published" in caplog.text
    assert (site.remote / "tries").read_text().count("tried") == 2, "a resident dispatcher rests after a failure"
    assert run_git(site.path, "status", "-sb") == "## main...origin/main"
    hook.unlink()
    assert world.command("army-dispatch", "--live").returncode == 0
    assert len(site.log()) == 2


def test_a_new_empty_site(world, run, tmp_path):
    run_git(tmp_path, "init", "-q", "--bare", "new.git")
    run_git(tmp_path, "clone", "-q", "new.git", "new")
    os.environ.update(ARMY_SITE_DIR=str(tmp_path / "new"), ARMY_SITE_REMOTE=str(tmp_path / "new.git"))

    run("army-dashboard-sync")

    assert run_git(tmp_path / "new.git", "ls-tree", "-r", "--name-only", "main") == PAGE
    assert (tmp_path / "new" / PAGE).exists()


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"ARMY_SITE_DIR": ""}, "ARMY_SITE_DIR is not set"),
        ({"ARMY_SITE_DIR": "~/nowhere"}, "not the top of a git checkout"),
        ({"ARMY_SITE_PAGE": "../out.html"}, "not a file inside"),
        ({"ARMY_SITE_PAGE": ".git/config"}, "not a file inside"),
    ],
)
def test_a_wrong_setting_is_named(run, site, variables, cause):
    os.environ.update(variables)
    assert cause in run("army-dashboard-sync", code=2).stderr
    assert site.log() == ["Start"]


def test_nothing_is_published_while_paused(world, run, site):
    set_paused(True)
    publish.sync_if_due(world.army)
    assert "paused" in run("army-dashboard-sync").stdout
    assert site.log() == ["Start"]
