"""A newcomer follows docs/github.md on a protected branch. Only GitHub, `gh` and the model are stood in for."""

import os
import re
import shutil
import subprocess

import pytest
from support.github import OPERATOR, WRITER, GitHub, Job
from support.manual import TOP, blocks
from support.repos import run_git
from support.world import CLAUDE, PYTHON, World

from army.demo import sample
from army.demo.model import ScriptedModel
from army.demo.script import demo_script


@pytest.mark.real
@pytest.mark.slow
@pytest.mark.parametrize("with_app", [False, True], ids=["token", "App"])
def test_the_steps_end_in_a_merge(with_app, user_home, tmp_path):
    set_up, dispatch, name_the_app = blocks("docs/github.md", "sh")
    World.make_repository(shop := user_home / "code/shop", sample.FILES)
    run_git(shop, "remote", "add", "origin", "git@github.com:acme/shop.git")
    (user_home / "army").mkdir()
    (user_home / "army/projects.yaml").write_text("settings: {billing: api}\n")  # The scripted model has no login.

    with GitHub(tmp_path / "github") as hub, ScriptedModel(demo_script(0)) as model:
        repo = hub.create_repo("acme/shop", source=shop)
        repo.required_reviews, repo.required_checks, repo.admins_pass = 1, ["test"], False
        repo.ci = lambda *_: [Job()]
        (gh := tmp_path / "gh").write_text(f'#!/bin/sh\n[ "$2" != token ] || echo {hub.token}\n')
        gh.chmod(0o755)
        path = os.pathsep.join(map(str, [tmp_path, TOP / "bin", CLAUDE.parent, os.path.dirname(PYTHON), os.defpath]))
        env = os.environ | model.env | {"GITHUB_API_URL": hub.api, "PATH": path}
        exports = ""
        if with_app:
            app = hub.install_app(tmp_path)
            (user_home / ".army").mkdir()
            shutil.move(app["GITHUB_APP_KEY"], user_home / ".army/app.pem")
            exports = name_the_app.replace("12345", app["GITHUB_APP_ID"])

        def paste(script):
            done = subprocess.run(["bash", "-ec", f"{exports}\n{script}"], env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            return " ".join(done.stdout.split())

        assert ("so you can review them" if with_app else "cannot approve their own pull request") in paste(set_up)
        issue = repo.issues[repo.open_issue(sample.TITLE, sample.BODY, labels=["auto-eligible"])]
        paste(dispatch)
        repo.review(repo.pulls[0].number, "APPROVED", by=OPERATOR if with_app else WRITER)
        repo.comment(issue.number, re.search(r"`(/army approve \w+)`", issue.comments[0].body)[1])
        paste(dispatch)

        assert (issue.state, repo.pulls[0].by) == ("closed", hub.account)
        assert "divmod" in repo.read("main", "tab.py")
