"""Commits on their way to another machine and back."""

import os
import shutil
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from unittest.mock import patch

import pytest
from support.cast import USAGE
from support.executor import InThread
from support.repos import Repo, run_git
from support.travel import OtherMachine

from army.core.briefs import Brief
from army.core.errors import Interrupted
from army.core.forge_types import Ref
from army.core.jobs import AgentResult
from army.core.limits import Limits
from army.jobs.base import AgentRun, BaseCheck, CommitCheck, JobLost, Site, Source
from army.jobs.cluster import files, guest
from army.jobs.perform import Machine
from army.jobs.stop import Stop
from army.workspace import lfs
from army.workspace.fetching import fetch_files

REF = Ref("shop", 1)
LFS = {".gitattributes": "*.bin filter=lfs -text\n"}
BIG = 200_000
"""Of random bytes: more than all else that a job is sent."""


class Sender(Repo):
    """The dispatcher's side. `act(checkout)` stands in for the agent."""

    act = None

    def site(self, *shas, name="job"):
        for sha in filter(None, shas):
            fetch_files(self.mirror, self.project, sha)
        return Site(ref=REF, name=name, project=self.project, limits=Limits())

    def on(self, machine, spec, stop=None):
        return machine.executor(self.home, self.workspace.config).run(spec, stop or Stop())

    def check(self, machine, sha, test="true"):
        self.configure(test=test)
        return self.on(machine, BaseCheck(site=self.site(sha), sha=sha))

    def work(self, machine, act, tip=None, **source):
        self.act, source = act, Source(tip=tip or self.base, branch="army/issue-1", **source)
        site, brief = self.site(source.tip, source.merge), Brief(ref=REF, title="A task")
        fixed = {"role": "worker", "model": "opus", "budget_usd": 1, "system": ""}
        return self.on(machine, AgentRun(site=site, brief=brief, source=source, target_head=self.base, **fixed))

    def run(self, job, *_):
        self.act(job.cwd)
        return AgentResult(ending="stopped", usage=USAGE)


@pytest.fixture
def repo(tmp_path):
    repo = Sender(tmp_path / "商店 shop", {"app.txt": "one\n", "noise": os.urandom(BIG)})
    with patch.object(guest, "LocalExecutor", lambda home, config, _: InThread(Machine(home, config, lambda *_: repo))):
        yield repo


@pytest.fixture
def machine(tmp_path):
    return OtherMachine(tmp_path / "one")


def copies(messages):
    """How many big files they held. It empties them."""
    count = sum(map(len, messages)) // BIG
    messages.clear()
    return count


def writes(name, content=b"new\n"):
    return lambda checkout: (checkout / name).write_bytes(content)


@pytest.mark.slow
def test_only_what_is_missing_travels_in_either_direction(repo, machine):
    assert (repo.check(machine, repo.base).outcome, copies(machine.sent)) == ("pass", 1)
    tip = repo.commit({"app.txt": "two\n"})

    saved = repo.work(machine, writes("more", os.urandom(BIG)), tip).work.saved
    assert (repo.changed(saved, tip), copies(machine.sent), copies(machine.received)) == ({"more": "A"}, 0, 1)

    made_here = repo.mirror.commit(repo.mirror.tree(saved), [tip], "The change")
    assert (f"{BIG} more" in repo.check(machine, made_here, "wc -c more").tail, copies(machine.sent)) == (True, 0)


@pytest.mark.slow
def test_tags_travel_so_that_a_version_can_be_told(repo, machine):
    repo.git("tag", "-am", "First", "v1.0")
    assert "\nv1.0\n" in repo.check(machine, repo.base, "git describe").tail
    tip = repo.commit({"app.txt": "two\n"})
    repo.git("tag", "v1.1")
    assert "\nv1.1\n" in repo.check(machine, tip, "git describe --tags").tail


@pytest.mark.slow
def test_unfinished_work_with_a_merge_and_a_large_file_is_resumed_on_another_machine(repo, machine, tmp_path):
    repo.git("lfs", "install", "--local")
    repo.base = repo.commit(LFS | {"old.bin": b"old"})
    tip, target = repo.commit({"app.txt": "mine\n"}, on=repo.base), repo.commit({"theirs.bin": b"theirs"})
    large, found = os.urandom(BIG), {}

    first = repo.work(machine, writes("new.bin", large), tip, merge=target).work
    other = OtherMachine(tmp_path / "two")
    second = repo.work(
        other, lambda at: found.update({f.name: f.read_bytes() for f in at.glob("*.bin")}), tip, resume=first.saved
    ).work

    assert found == {"old.bin": b"old", "theirs.bin": b"theirs", "new.bin": large}
    assert (first.merged, second.merged, copies(other.received)) == (target, target, 0)
    assert lfs.stored(repo.mirror.path, repo.mirror.read(second.saved, "new.bin").encode()).read_bytes() == large


@pytest.mark.slow
def test_submodules_travel_recursively_for_the_change_and_for_its_base(repo, machine, tmp_path):
    inner = Repo(tmp_path / "inner", {"a": "old\n"})
    Repo(tmp_path / "innermost", {"b": "deep\n"})
    for outer, name in ((inner, "innermost"), (repo, "inner")):
        outer.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", f"../{name}", name)
        base = outer.commit({})
    repo.git("update-index", "--cacheinfo", f"160000,{inner.commit({'a': 'new'})},inner")
    repo.git("commit", "-qm", "A newer library")
    sha = repo.commit({"tests/test_it.sh": "grep new inner/a"}, on="HEAD")
    repo.git("reset", "-q", "--hard", base)
    repo.git("rm", "-q", "inner")
    target = repo.commit({})
    repo.configure(test="cat inner/innermost/b && sh tests/test_it.sh")

    result, proof = repo.on(machine, CommitCheck(site=repo.site(sha, target, base), sha=sha, target_head=target))

    assert (result.outcome, "deep\nnew" in result.tail) == ("pass", True)
    with open(proof.without_fix_log) as log:
        assert "deep\n[exit 1]" in log.read()


@pytest.mark.parametrize("kind", ["--depth=1", "--filter=blob:none"])
@pytest.mark.slow
def test_a_partial_source_works_and_so_does_one_that_is_later_made_whole(repo, machine, tmp_path, kind):
    repo.base, whole = repo.commit({"noise": None}), repo.path
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", kind, f"file://{whole}", tmp_path / "partial")
    repo.path = tmp_path / "partial"
    repo.configure()

    assert repo.changed(repo.work(machine, writes("new")).work.saved) == {"new": "A"}

    shutil.rmtree(repo.mirror.path)
    repo.path = whole
    assert "\n2\n" in repo.check(machine, repo.base, "git rev-list --count HEAD").tail


@pytest.mark.slow
def test_a_repository_with_sha256_works(repo, machine):
    shutil.rmtree(repo.path / ".git")
    repo.git("init", "-q", "--object-format=sha256")
    repo.base = repo.commit({})
    assert repo.changed(repo.work(machine, writes("new")).work.saved) == {"new": "A"}


def spoil(pattern, content):
    def damage(mirror):
        for file in mirror.glob(pattern):
            file.unlink()
            file.write_bytes(content)

    return damage


DAMAGE = {
    "deleted": shutil.rmtree,
    "no objects": lambda mirror: shutil.rmtree(mirror / "objects"),
    "empty objects": spoil("objects/??/*", b""),
    "other objects": spoil("objects/??/*", zlib.compress(b"blob 1\0x")),
    "config": spoil("config", b"[["),
    "refs": spoil("refs/army/*", b"nonsense"),
    "large file": spoil("lfs/objects/*/*/*", b"LARGE\n"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.slow
def test_a_machines_damaged_mirror_is_mended_before_the_job(repo, machine, damage):
    repo.git("lfs", "install", "--local")
    sha = repo.commit(LFS | {"a.bin": b"large\n"})
    repo.check(machine, sha)

    damage(machine.mirror)

    assert "one\nlarge\n[exit 0]" in repo.check(machine, sha, "cat app.txt a.bin").tail


@pytest.mark.slow
def test_work_comes_back_although_the_machines_mirror_was_deleted_under_it(repo, machine):
    result = repo.work(machine, lambda at: (shutil.rmtree(machine.mirror), writes("new")(at)))
    assert repo.changed(result.work.saved) == {"new": "A"}


@pytest.mark.slow
def test_a_transfer_that_is_cut_off_at_any_call_spoils_nothing(repo, tmp_path):
    repo.git("lfs", "install", "--local")
    repo.base = repo.commit(LFS | {"a.bin": b"large\n"})
    cut_at = set()

    def cut(function):
        if (step := (function.__name__, len(machine.sent))) not in cut_at and function.__name__ != "_read_new":
            cut_at.add(step)
            raise JobLost("jobs.job_lost")

    machine, result = OtherMachine(tmp_path / "one"), None
    machine.before_call = cut
    while not result:
        machine.sent.clear()
        with suppress(JobLost):
            result = repo.work(machine, writes("b.bin"))

    assert {name for name, _ in cut_at} >= {"_look", "_write", "_unpack", "_pack", "_read"}
    assert lfs.stored(repo.mirror.path, repo.mirror.read(result.work.saved, "b.bin").encode()).read_bytes() == b"new\n"


def test_jobs_that_start_together_send_the_repository_once_and_in_chunks(repo, machine):
    repo.configure(test="wc -c noise")
    specs = [BaseCheck(site=repo.site(repo.base, name=f"job-{number}"), sha=repo.base) for number in range(3)]

    with patch.object(files, "CHUNK_BYTES", BIG // 10), ThreadPoolExecutor() as threads:
        results = list(threads.map(lambda spec: repo.on(machine, spec), specs))

    assert all(f"{BIG} noise" in each.tail for each in results)
    assert (max(map(len, machine.sent)) < BIG // 5, copies(machine.sent)) == (True, 1)


def test_a_stop_ends_a_transfer_without_waiting_for_the_machine(repo, machine):
    stuck, freed = threading.Event(), threading.Event()
    machine.before_call = lambda function: function.__name__ == "_write" and (stuck.set(), freed.wait())
    repo.configure(test="true")
    spec = BaseCheck(site=repo.site(repo.base), sha=repo.base)

    with pytest.raises(Interrupted, match="paused"):
        repo.on(machine, spec, Stop(asked=lambda: stuck.is_set() and "paused"))
    freed.set()

    assert repo.on(machine, spec).outcome == "pass"
    assert os.listdir(machine.guest.root / "jobs") == []


def test_work_that_git_would_refuse_to_check_out_is_not_taken(repo, machine):
    def with_a_git_directory(*args):
        result = run(*args)
        blob = bytes.fromhex(run_git(machine.mirror, "rev-parse", f"{repo.base}:app.txt"))
        (raw := machine.home.root / "tree").write_bytes(b"100644 .git\0" + blob)
        tree = run_git(machine.mirror, "hash-object", "-w", "--literally", "-t", "tree", raw)
        saved = run_git(machine.mirror, "commit-tree", tree, "-p", repo.base, "-m", "Work")
        return replace(result, work=replace(result.work, saved=saved))

    run = guest.run
    with patch.object(guest, "run", with_a_git_directory):
        result = repo.work(machine, writes("new"))

    assert (result.work, result.unsaved.code, result.agent.usage) == (None, "tree_unusable", USAGE)
    assert "hasDotgit" in result.unsaved.message
