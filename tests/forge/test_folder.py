import os
import threading

import pytest
from support.local_forge import BRANCH, Proposal, files_in, forge_at, git, new_repository, write

from army.core.errors import ConfigError, Moved, Refused
from army.forge.local.folder import QUIET_SECONDS


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "视频 clips").mkdir()
    return path


def snapshot(folder):
    forge = forge_at(folder, worker_type="media")
    head = forge.branch_head("main")
    return git(forge.remote().url, "ls-tree", "-r", "--name-only", head).splitlines()


def test_an_empty_folder_receives_its_first_deliverable(folder):
    proposal = Proposal(folder, {"out/report.md": "Findings"}, worker_type="research")
    new = proposal.merge()
    assert files_in(folder) == {"out/report.md": "Findings"}
    assert os.listdir(folder) == ["out"]
    assert (proposal.forge.pull(BRANCH).state, proposal.forge.branch_head("main")) == ("merged", new)


def test_a_snapshot_is_a_new_commit_only_when_something_changed(folder):
    forge = forge_at(folder, worker_type="media")
    write(folder, {"a.txt": "one", "b.txt": "one"})
    first = forge.branch_head("main")
    (folder / "a.txt").touch()
    assert forge.branch_head("main") == first
    write(folder, {"a.txt": None, "a.txt/inner": "two", "b.txt": None})
    assert snapshot(folder) == ["a.txt/inner"]
    assert git(forge.remote().url, "rev-parse", "main^") == first


@pytest.mark.slow
def test_a_file_that_is_being_written_joins_the_snapshot_once_it_is_finished(folder, monkeypatch):
    monkeypatch.setattr("army.forge.local.folder.QUIET_SECONDS", QUIET_SECONDS)
    write(folder, {"script.md": "Draft"})
    finished = threading.Event()
    with (folder / "take.mov").open("wb", buffering=0) as recording:

        def record():
            while not finished.wait(0.01):
                recording.write(b"frame")

        (recorder := threading.Thread(target=record)).start()
        try:
            assert snapshot(folder) == ["script.md"]
        finally:
            finished.set()
            recorder.join()
    assert snapshot(folder) == ["script.md", "take.mov"]


def test_repositories_in_the_folder_are_plain_files_and_stay_untouched(tmp_path):
    folder = new_repository(tmp_path / "clips", {".gitignore": ".env\n"})
    new_repository(folder / "nested", {"inner.txt": "one"})
    git(folder, "init", "-q", "unborn")
    write(folder, {".env": "SECRET=1", "unborn/draft.txt": "one"})
    os.mkfifo(folder / "pipe")
    before = {path: path.stat().st_mtime_ns for path in folder.glob("**/.git/**/*")}
    Proposal(folder, {"nested/inner.txt": "two"}, worker_type="media").merge()
    assert snapshot(folder) == [".gitignore", "nested/inner.txt", "unborn/draft.txt"]
    assert (folder / "nested/inner.txt").read_text() == "two"
    assert {path: path.stat().st_mtime_ns for path in folder.glob("**/.git/**/*")} == before


def test_armys_own_files_in_the_folder_are_left_out(folder, monkeypatch):
    monkeypatch.setenv("ARMY_HOME", str(folder / "army"))
    write(folder, {"a.txt": "one", "army/runs.jsonl": "{}"})
    assert snapshot(folder) == snapshot(folder) == ["a.txt"]


def test_the_models_credentials_in_the_folder_are_left_out(folder):
    os.environ.update(CLAUDE_CODE_USE_VERTEX="1", GOOGLE_APPLICATION_CREDENTIALS=str(folder / "acme.json"))
    write(folder, {"a.txt": "one", "acme.json": "{}"})
    assert snapshot(folder) == ["a.txt"]


def test_bytes_are_kept_whatever_the_attributes_say(folder):
    write(folder, {".gitattributes": "* text=auto\n"})
    (folder / "a.srt").write_bytes(b"one\r\n")
    forge = forge_at(folder, worker_type="media")
    assert git(forge.remote().url, "cat-file", "-s", "main:a.srt") == "5"


def test_a_file_that_changed_meanwhile_is_never_overwritten(folder):
    write(folder, {"a.txt": "one"})
    proposal = Proposal(folder, {"a.txt": "two", "b.txt": "new"}, worker_type="media")
    write(folder, {"a.txt": "mine"})
    with pytest.raises(Moved):
        proposal.merge()
    with pytest.raises(Refused, match=r"a\.txt"):
        proposal.merge(proposal.forge.branch_head("main"))
    assert files_in(folder) == {"a.txt": "mine"}


def test_nothing_is_written_through_a_link(folder, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    write(folder, {".gitignore": "out\n"})
    (folder / "out").symlink_to(outside)
    with pytest.raises(Refused, match=": out"):
        Proposal(folder, {"out/clip.txt": "new"}, worker_type="media").merge()
    assert os.listdir(outside) == []


def test_a_private_file_stays_private(folder):
    write(folder, {"a.txt": "one"})
    (folder / "a.txt").chmod(0o600)
    Proposal(folder, {"a.txt": "two"}, worker_type="media").merge()
    assert ((folder / "a.txt").read_text(), (folder / "a.txt").stat().st_mode & 0o777) == ("two", 0o600)


@pytest.mark.slow
@pytest.mark.parametrize("looks_again", [False, True])
def test_a_delivery_killed_halfway_is_finished(folder, looks_again):
    proposal = Proposal(folder, {"a.txt": "new", "b.txt": "new"}, worker_type="media")
    next(step for step in proposal.killed_merges() if (folder / "a.txt").exists())
    assert not (folder / "b.txt").exists()
    proposal.merge(proposal.forge.branch_head("main") if looks_again else None)
    assert files_in(folder) == {"a.txt": "new", "b.txt": "new"}
    assert (snapshot(folder), proposal.forge.pull(BRANCH).state) == (["a.txt", "b.txt"], "merged")


def test_a_missing_folder_is_an_error_and_not_an_empty_snapshot(tmp_path):
    with pytest.raises(ConfigError, match="is not a folder"):
        snapshot(tmp_path / "unmounted")
