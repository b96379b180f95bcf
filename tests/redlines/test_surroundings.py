"""Rules whose answer depends on the configuration or on the repository."""

import pytest

from army.redlines.judge import judge


def test_operators_add_protected_branches(site, monkeypatch):
    assert site.rules("git push origin HEAD:release/2") == []
    monkeypatch.setenv("ARMY_PROTECTED_BRANCHES", "develop, release/*")
    assert site.rules("git push origin HEAD:release/2") == ["push-protected"]
    assert site.rules("git push origin released") == []


def test_operators_add_protected_paths(site, monkeypatch):
    monkeypatch.setenv("ARMY_PROTECTED_PATHS", "~/Documents:config/app.yaml")
    assert site.rules("echo x > linked-docs/notes.txt") == ["tamper"]
    assert site.rules("rm -r config") == ["tamper"]
    assert site.rules("cat config/app.yaml > config/copy.yaml") == []


def test_armys_files_are_protected_wherever_they_were_moved(site, monkeypatch):
    monkeypatch.setenv("ARMY_STATE", "/tmp/army-test/switch")
    monkeypatch.setenv("ARMY_IM_ENV", "/srv/chat")
    assert site.rules("echo RUN > $ARMY_STATE") == ["tamper"]
    assert site.rules("cat /srv/chat") == ["secret-file"]


@pytest.mark.parametrize("army_home", ["{home}/work", "{checkout}"])
def test_the_checkout_is_not_tampered_with_when_it_lies_in_armys_home(site, monkeypatch, army_home):
    monkeypatch.setenv("ARMY_HOME", site.placed(army_home))
    assert site.rules("sed -i s/a/b/ src/main.py && rm -rf build && git commit -a") == []
    assert site.rules("echo x >> $ARMY_HOME/runs.jsonl") == ["tamper"]
    assert site.rules("touch .git/hooks/pre-push") == ["tamper"]


def test_without_a_project_folder_the_checkout_is_the_enclosing_repository(site, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR")
    assert judge("Bash", {"command": "rm -rf ../build"}, str(site.checkout / "src")) == []
    assert judge("Bash", {"command": "rm -rf .."}, str(site.checkout / "src"))[0].rule == "destructive-delete"


@pytest.mark.parametrize(
    ("tool", "tool_input", "rules"),
    [
        ("Grep", {"pattern": "KEY", "glob": ".env*"}, ["secret-file"]),
        ("Grep", {"pattern": ".env", "glob": "*.json"}, []),
        ("Glob", {"pattern": "**/.env"}, []),
        ("Read", {"file_path": "config/local.conf"}, ["secret-file"]),
        ("NotebookEdit", {"notebook_path": "~/army/x.ipynb"}, ["tamper"]),
    ],
)
def test_file_tools_follow_the_same_rules(site, tool, tool_input, rules):
    assert site.rules(tool_input, tool) == rules


def test_a_push_is_read_with_the_repositorys_own_settings(own_site):
    own_site.git("config", "alias.up", "push --force")
    own_site.git("config", "branch.army/issue-1.merge", "refs/heads/main")
    assert own_site.rules("git up") == ["force-push"]
    assert own_site.rules("git push") == []
    own_site.git("config", "push.default", "upstream")
    assert own_site.rules("git push") == ["push-protected"]


def test_a_large_file_counts_only_when_git_would_store_it_anew(own_site):
    own_site.grow("data/old.bin", 11)
    own_site.git("add", "data/old.bin")
    own_site.grow("data/clip.mov", 11)
    (own_site.checkout / ".gitattributes").write_text("*.mov filter=lfs\n")
    assert own_site.rules("git add -A") == []
    own_site.grow("data/old.bin", 12)
    assert own_site.rules("git commit -am Grow") == ["large-binary"]


def test_judging_runs_nothing_that_the_repository_configures(own_site):
    ran = own_site.home / "ran"
    own_site.git("config", "core.fsmonitor", f"touch {ran}")
    own_site.git("config", "filter.spy.clean", f"touch {ran}")
    (own_site.checkout / ".gitattributes").write_text("* filter=spy\n")
    own_site.grow("README.md", 11)
    assert own_site.rules("git add -A && git push") == ["large-binary"]
    assert not ran.exists()
