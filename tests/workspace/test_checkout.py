import os
import shutil

import pytest
from support.github import GitHub
from support.repos import Repo, never, run_git, write

from army.core.errors import ArmyError
from army.workspace import worker_git
from army.workspace.publish_gate import inspect


def test_take_gets_every_kind_of_edit_committed_or_not(repo):
    with repo.checkout(branch="army/issue-1") as checkout:
        assert run_git(checkout.path, "branch", "--show-current") == "army/issue-1"
        write(checkout.path, {"文档/说 明.md": "你好"})
        run_git(checkout.path, "add", "-A")
        run_git(checkout.path, "commit", "-m", "Mine")
        (checkout.path / "app.txt").chmod(0o755)
        (checkout.path / "lib").rename(checkout.path / "moved")
        (checkout.path / "lib").symlink_to("moved")
        shutil.rmtree(checkout.path / ".git")

        tree = checkout.tree()

        assert checkout.tree() == tree
    expected = {"app.txt": "M", "lib": "A", "lib/util.txt": "D", "moved/util.txt": "A", "文档/说 明.md": "A"}
    assert repo.changed(tree) == expected
    assert repo.workspace.names() == []


def test_an_edit_of_the_same_size_in_the_same_second_is_taken(repo):
    with repo.checkout() as checkout:
        write(checkout.path, {"app.txt": "eno\ntwo\nthree\n"})
        assert repo.changed(checkout.tree()) == {"app.txt": "M"}


def test_a_file_may_become_a_directory(repo):
    with repo.checkout() as checkout:
        write(checkout.path, {"app.txt": None, "app.txt/inner": "x"})
        assert repo.changed(checkout.tree()) == {"app.txt": "D", "app.txt/inner": "A"}


def test_the_repositorys_ignore_rules_count_and_the_operators_do_not(repo, user_home):
    write(user_home, {".config/git/ignore": "*.md\n"})
    tip = repo.commit({".gitignore": "*.log\n", "kept.log": "tracked"})
    with repo.checkout(tip) as checkout:
        write(checkout.path, {"new.log": "x", "kept.log": "edited", "notes.md": "x"})
        assert repo.changed(checkout.tree(), tip) == {"kept.log": "M", "notes.md": "A"}


def test_build_output_is_left_out_without_a_gitignore(repo):
    tip = repo.commit({"package.json": "{}", "coverage/report.py": "tracked"})
    litter = ("lib/__pycache__/a.pyc", ".pytest_cache/v", "node_modules/a/b.js", ".venv/bin/python", "a.egg-info/PKG")
    marked = ("env/pyvenv.cfg", "env/lib/a.py", "rust/out/CACHEDIR.TAG", "rust/out/debug/a", "dist/bundle.js")
    honest = ("lib/build/steps.py", "coverage/more.py", ".vscode/settings.json", "lib/__init__.py")
    with repo.checkout(tip) as checkout:
        write(checkout.path, dict.fromkeys((*litter, *marked, *honest), "x"))
        write(checkout.path, {"lib/__init__.py": ""})
        assert repo.changed(checkout.tree(), tip) == dict.fromkeys(honest, "A")


def test_what_setup_leaves_is_not_taken_but_a_lockfile_that_the_worker_changes_is(repo):
    tip = repo.commit({"uv.lock": "a\n", ".gitignore": "hidden\n"})
    script = "echo b >> uv.lock; echo c >> app.txt; rm lib/util.txt; mkdir gen; touch gen/x hidden yarn.lock go.sum"
    with repo.configure(setup=script).checkout(tip) as checkout:
        assert checkout.setup(repo.log, never).outcome == "pass"
        assert repo.changed(checkout.tree(), tip) == {}
        write(checkout.path, {"uv.lock": "new", "yarn.lock": "new", "gen/x": "rebuilt", "gen/y": "", ".gitignore": ""})

        tree = repo.workspace.open("1-run").tree()

    assert repo.changed(tree, tip) == {"uv.lock": "M", "yarn.lock": "A", "gen/y": "A", ".gitignore": "M"}


def test_copied_files_are_there_and_are_never_taken(repo):
    write(repo.path, {".env": "A=1\n", "certs/dev.crt": "x"})
    with repo.configure(copy_files=[".env", "certs"]).checkout() as checkout:
        assert checkout.setup(repo.log, never).outcome == "none"
        assert (checkout.path / "certs/dev.crt").read_text() == "x"
        write(checkout.path, {".env": "A=2\n"})
        run_git(checkout.path, "add", "-f", ".env")
        assert repo.changed(checkout.tree()) == {}


def test_copying_follows_no_link_out_of_the_checkout(repo, tmp_path):
    write(tmp_path, {"outside/.env": "untouched"})
    (repo.path / ".env").symlink_to(tmp_path / "outside/.env")
    (repo.path / "conf").symlink_to(tmp_path / "outside")
    tip = repo.commit({})
    write(repo.path, {".env": None, "conf": None})
    write(repo.path, {".env": "A=1", "conf/.env": "A=1"})
    with repo.configure(copy_files=[".env", "conf/.env"]).checkout(tip) as checkout:
        result = checkout.setup(repo.log, never)
    assert (result.outcome, (tmp_path / "outside/.env").read_text()) == ("unknown", "untouched")
    assert "a link leads out" in result.tail


def test_no_command_in_the_checkouts_git_configuration_runs(repo, tmp_path):
    inner = Repo(tmp_path / "inner", {"a": "1"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../inner", "vendor/inner")
    tip = repo.commit({})
    with repo.checkout(tip) as checkout:
        submodule = checkout.path / "vendor/inner"
        assert (checkout.submodules, run_git(submodule, "rev-parse", "HEAD")) == (("vendor/inner",), inner.base)
        run_git(submodule, "-c", "user.name=w", "commit", "--allow-empty", "-m", "Moved")
        for where in (checkout.path, submodule):
            write(where, {".gitattributes": "* filter=x\n", "a": "2"})
            for key in ("core.fsmonitor", "filter.x.clean"):
                run_git(where, "config", key, f"touch {tmp_path}/ran")
        write(checkout.path, {".gitmodules": ""})

        assert repo.changed(checkout.tree(), tip) == {".gitattributes": "A", "a": "A"}
        assert not checkout.is_clean()
    assert not (tmp_path / "ran").exists()


def test_submodules_come_from_their_address_once_and_recursively(repo, tmp_path):
    Repo(tmp_path / "leaf", {"leaf.txt": "green"})
    inner = Repo(tmp_path / "inner", {"a": "1"})
    for outer, name in ((inner, "leaf"), (repo, "inner")):
        outer.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", f"../{name}", name)
        tip = outer.commit({})
    repo.git("submodule", "deinit", "-q", "-f", "inner")
    inner.path.rename(tmp_path / "away")
    with pytest.raises(ArmyError, match="submodule inner could not be fetched"):
        repo.checkout(tip)
    (tmp_path / "away").rename(inner.path)
    assert repo.run("cat inner/leaf/leaf.txt", tip) == "green"
    shutil.rmtree(inner.path)
    assert repo.run("cat inner/leaf/leaf.txt", tip) == "green"


def test_a_private_submodule_on_another_host_is_no_fault_of_the_forges_token(repo, tmp_path):
    with GitHub(tmp_path / "other-host") as hub:
        private = hub.create_repo("other/lib", {"a": "1"})
        repo.commit({".gitmodules": f'[submodule "dep"]\npath = dep\nurl = {private.url}.git\n'})
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{private.git('rev-parse', 'main')},dep")
        repo.git("commit", "-qm", "Add lib")
        with pytest.raises(ArmyError, match=r"other/lib\.git asks for a login") as caught:
            repo.checkout(repo.git("rev-parse", "HEAD"))
    assert caught.value.code == "submodule_unavailable"


@pytest.mark.parametrize("has_own_copy", [True, False])
def test_a_submodules_large_files_come_from_where_it_does(repo, tmp_path, has_own_copy):
    repo.git("lfs", "install", "--skip-repo")
    inner = Repo(tmp_path / "inner", {".gitattributes": "*.bin filter=lfs -text\n", "big.bin": b"large"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../inner", "inner")
    tip = repo.commit({})
    if has_own_copy:
        shutil.rmtree(inner.path)
    else:
        repo.git("submodule", "deinit", "-q", "-f", "inner")
    assert repo.run("cat inner/big.bin", tip) == "large"


def test_a_nested_repository_without_a_commit_is_explained(repo):
    with repo.checkout() as checkout:
        run_git(checkout.path, "init", "-q", "nested")
        with pytest.raises(ArmyError, match="nested") as raised:
            checkout.tree()
    assert raised.value.code == "tree_unusable"


def test_a_fifo_does_not_hang_the_take(repo, monkeypatch):
    monkeypatch.setattr(worker_git, "LISTING_SECONDS", 0.3)
    with repo.checkout() as checkout:
        os.mkfifo(checkout.path / ".gitignore")
        with pytest.raises(ArmyError) as raised:
            checkout.tree()
    assert raised.value.code == "tree_unusable"


def test_a_merge_is_started_and_keeps_ignored_files_that_the_target_added(repo):
    tip = repo.commit({"app.txt": "mine\n", "lib/util.txt": "mine\n"}, on=repo.base)
    target = repo.commit({"app.txt": "theirs\n", "lib/util.txt": None, ".gitignore": "*.log\n", "new.log": "x"})
    with repo.checkout(tip, merge=target) as checkout:
        assert (checkout.merged, checkout.conflicts) == (target, ("app.txt", "lib/util.txt"))
        assert "<<<<<<<" in (checkout.path / "app.txt").read_text()
        write(checkout.path, {"app.txt": "both\n"})
        assert repo.changed(checkout.tree(), target) == {"app.txt": "M", "lib/util.txt": "A"}
    with repo.checkout(tip, merge=repo.base) as checkout:
        assert checkout.merged is None


def saved_work(repo, files, tip=None, **options):
    with repo.checkout(tip, **options) as checkout:
        write(checkout.path, files)
        return repo.mirror.save(checkout.tree(), checkout.tip)


def test_saved_work_is_resumed_as_uncommitted_changes_also_on_a_newer_tip(repo):
    saved = saved_work(repo, {"app.txt": "half done\n"})
    for tip in (repo.base, repo.commit({"other.txt": "x"})):
        with repo.checkout(tip, resume=saved, branch="army/issue-1") as checkout:
            assert (checkout.resumed, checkout.head(), checkout.is_clean()) == (True, tip, False)
            assert repo.changed(checkout.tree(), tip) == {"app.txt": "M"}


def test_saved_work_that_conflicts_or_is_gone_is_dropped(repo):
    saved = saved_work(repo, {"app.txt": "half done\n"})
    tip = repo.commit({"app.txt": "rewritten\n"})
    for resume in (saved, "1" * 40):
        with repo.checkout(tip, resume=resume) as checkout:
            assert (checkout.resumed, repo.changed(checkout.tree(), tip)) == (False, {})


@pytest.mark.parametrize("asked_again", [True, False])
def test_a_resolved_conflict_stays_resolved_when_resumed(repo, asked_again):
    tip = repo.commit({"app.txt": "mine\n"}, on=repo.base)
    target = repo.commit({"app.txt": "theirs\n"})
    saved = saved_work(repo, {"app.txt": "both\n"}, tip, merge=target)
    target = repo.commit({"later.txt": "x"}) if asked_again else target
    with repo.checkout(tip, merge=target if asked_again else None, resume=saved) as checkout:
        assert (checkout.resumed, checkout.merged) == (True, target)
        assert (checkout.path / "app.txt").read_text() == "both\n"
        assert repo.changed(checkout.tree(), target) == {"app.txt": "M"}


def test_a_refused_nested_repository_does_not_stick_to_resumed_work(repo):
    with repo.checkout() as checkout:
        Repo(checkout.path / "nested", {"a": "1"})
        tree = checkout.tree()
    found = inspect(repo.mirror, repo.project, tree=tree, tip=repo.base, target_head=repo.base, merged=None)
    assert "nested is a git repository of its own" in found.refusals[0]
    with repo.checkout(resume=repo.mirror.save(tree, repo.base)) as checkout:
        write(checkout.path, {"nested/a": "1"})
        assert repo.changed(checkout.tree()) == {"nested/a": "A"}


def test_a_checkout_is_clean_once_the_work_is_committed(repo):
    with repo.configure(setup="touch generated; echo x >> app.txt").checkout(branch="work") as checkout:
        checkout.setup(repo.log, never)
        write(checkout.path, {"new.txt": "x", "__pycache__/a.pyc": "x"})
        assert not checkout.is_clean()
        run_git(checkout.path, "add", "new.txt")
        assert not checkout.is_clean()
        run_git(checkout.path, "commit", "-m", "Done")
        assert checkout.is_clean()
        assert checkout.head() == run_git(checkout.path, "rev-parse", "work") != repo.base


def test_only_armys_own_directories_under_worktree_base_are_listed(repo):
    write(repo.path, {"trees/1-run/theirs.txt": "x", "trees/shop/2-run/theirs.txt": "x"})
    repo.configure(worktree_base=repo.path / "trees")
    checkout = repo.checkout()
    assert checkout.path.is_relative_to(repo.path / "trees")
    assert repo.workspace.names() == ["1-run"]
    assert "checkouts" not in repo.git("status", "--porcelain", "-uall")
    repo.workspace.remove("1-run")
    assert len(list(repo.path.glob("trees/**/theirs.txt"))) == 2


def test_a_half_made_checkout_cannot_be_opened_and_is_made_anew(repo):
    checkout = repo.checkout()
    (checkout.path.parent / "start.json").unlink()
    write(checkout.path, {".git/index.lock": "", "stale": ""})
    with pytest.raises(ArmyError, match="is gone"):
        repo.workspace.open("1-run")
    assert repo.changed(repo.checkout().tree()) == {}


def test_tags_and_history_are_there_for_tools_that_read_a_version_from_git(repo):
    repo.git("tag", "-am", "Release", "v1.2")
    assert repo.run("git describe", repo.commit({"a": "1"})).startswith("v1.2-1-g")


def test_a_shallow_repository_works(repo, tmp_path):
    tip = repo.commit({"a": "1"})
    repo.git("clone", "-q", "--depth=1", f"file://{repo.path}", tmp_path / "shallow")
    repo.path = tmp_path / "shallow"
    assert repo.configure().run("git log --format=%H", tip) == tip


def test_lfs_files_are_real_in_a_checkout_and_pointers_in_a_commit(repo):
    repo.git("lfs", "install", "--local")
    tip = repo.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": b"old" * 1000})
    large = b"\0" * 10_500_000
    with repo.checkout(tip) as checkout:
        assert (checkout.path / "old.bin").read_bytes() == b"old" * 1000
        assert all(file.stat().st_nlink == 1 for file in checkout.path.rglob("*") if file.is_file())
        write(checkout.path, {"new.bin": large})
        tree = checkout.tree()
    assert repo.changed(tree, tip) == {"new.bin": "A"}
    assert not inspect(repo.mirror, repo.project, tree=tree, tip=tip, target_head=tip, merged=None).refusals
    sha = repo.mirror.commit(tree, [tip], "Add")
    assert repo.mirror.read(sha, "new.bin").startswith("version https://git-lfs")

    repo.mirror.push(sha, "army/issue-1", expected=None)

    repo.git("checkout", "-q", "army/issue-1")
    assert (repo.path / "new.bin").read_bytes() == large
