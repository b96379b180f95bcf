"""`setup` runs once for the same inputs, and no job can spoil what the next one gets."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.cast import FIX, changes, deliver
from support.repos import never, write

from army.workspace import prepared

SETUP = (
    "mkdir -p deps; cat /proc/sys/kernel/random/uuid | tee deps/id ~/id; cp deps.lock deps/; ln -s $PWD/deps/id link"
)


@pytest.fixture
def locked(repo):
    repo.base = repo.commit({"deps.lock": "1\n"})
    return approving(repo, repo.base)


def approving(repo, *shas, **keys):
    repo.configure(**{"setup": SETUP, "setup_inputs": ["*.lock"]} | keys)
    repo.workspace.approved = shas
    return repo


def identity(repo, sha, task=1, then=""):
    """Which run of `setup` a job's files come from. `link` holds an absolute path."""
    with repo.workspace.create(f"{task}-job", sha) as checkout:
        assert checkout.prepare(repo.log, never).outcome == "pass"
        assert (
            checkout.run(
                f"cmp link ~/id && cmp deps.lock deps/deps.lock {then}", repo.log, never, network=False
            ).outcome
            == "pass"
        )
        return (checkout.path / "deps/id").read_text()


def test_jobs_that_start_together_share_one_setup_and_none_of_their_writes(locked):
    other = locked.commit({"app.txt": "unrelated\n"})
    first = identity(locked, locked.base, then="&& echo spoilt | tee -a deps/id ~/id")

    assert first == identity(locked, other, task=2) + "spoilt\n"
    approving(locked, newer := locked.commit({"deps.lock": "2\n"}))
    with ThreadPoolExecutor(3) as pool:
        assert len({first, *pool.map(lambda task: identity(locked, newer, task), (1, 2, 3))}) == 2


def test_what_unapproved_code_prepared_stays_with_its_task_until_that_code_is_approved(locked):
    changed = locked.commit({"deps.lock": "2\n"})
    own = identity(locked, changed, task=1)

    assert identity(locked, locked.commit({"app.txt": "round 2\n"}), task=1) == own
    assert identity(locked, rival := locked.commit({"app.txt": "another task\n"}), task=2) != own
    assert identity(approving(locked, changed), rival, task=3) == own


@pytest.mark.parametrize(
    "change",
    [
        {"setup": f"{SETUP}; true"},
        {"env": {"MODE": "other"}},
        {"copy_files": ["app.txt"]},
        {"setup_inputs": []},
        {"setup_inputs": ["*.lok"]},
    ],
    ids=str,
)
def test_other_settings_get_another_environment(locked, change):
    assert identity(locked, locked.base) != identity(approving(locked, locked.base, **change), locked.base)


def test_a_new_toolchain_gets_another_environment(locked, tmp_path, monkeypatch):
    write(tmp_path, {"bin/node": "#!/bin/sh\n"})
    (tmp_path / "bin/node").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    before = identity(locked, locked.base)
    write(tmp_path, {"bin/node": "#!/bin/sh\n# newer\n"})
    assert identity(locked, locked.base) != before


@pytest.mark.parametrize("files", [{"deps/mine.txt": "x"}, {"app.txt": "mine\n"}, {"lib/util.txt": "mine\n"}], ids=str)
def test_an_environment_never_overwrites_a_change(locked, files):
    approving(locked, locked.base, setup=f"{SETUP}; echo more >> app.txt; rm lib/util.txt")
    first = identity(locked, locked.base)
    assert identity(locked, locked.base, then="&& grep -q more app.txt && test ! -e lib/util.txt") == first
    assert identity(locked, locked.commit(files)) != first


def test_a_link_in_a_change_leads_no_copy_out_of_the_checkout(locked, tmp_path):
    approving(locked, locked.base, setup="touch lib/made || true")
    locked.run("true")
    (tmp_path / "outside").mkdir()
    locked.git("rm", "-qr", "lib")
    (locked.path / "lib").symlink_to(tmp_path / "outside")
    locked.run("true", locked.commit({}))
    assert list((tmp_path / "outside").iterdir()) == []


def test_a_failed_setup_is_not_kept(locked):
    approving(locked, locked.base, setup="touch half; false")
    for _ in range(2):
        with locked.checkout() as checkout:
            assert checkout.prepare(locked.log, never).outcome == "fail"


def test_old_environments_expire(locked, monkeypatch):
    monkeypatch.setattr(prepared, "MOST_PER_PROJECT", 2)
    shas = [locked.commit({"deps.lock": f"{number}\n"}) for number in (2, 3, 4)]
    made = [identity(locked, sha) for sha in shas]
    manifests = sorted(locked.home.cache.glob("prepared/shop/*/*/manifest.json"), key=os.path.getmtime)
    assert len(manifests) == 2
    os.utime(manifests[0], (long_ago := time.time() - 8 * 24 * 3600, long_ago))

    prepared.expire(locked.home)

    assert [identity(locked, sha) == before for sha, before in zip(shas[::-1], made[::-1], strict=True)] == [
        True,
        False,
        False,
    ]


@pytest.mark.slow
def test_setup_runs_once_for_all_tasks_and_once_more_for_a_new_lock_file(world):
    def setups():
        return sum(log.read_text().count("\ninstalled\n") for log in world.home.log.rglob("*.log"))

    world.push("main", {"deps.lock": "1\n"})
    world.configure(project={"setup": "mkdir deps; touch deps/a; echo installed", "setup_inputs": ["deps.lock"]})
    world.open_issue()
    world.ready()
    assert (setups(), "deps/a" in world.files("army/issue-2")) == (1, False)

    world.worker.will(deliver({"deps.lock": "2\n"}), deliver({"totals.py": FIX}))
    world.auditor.will(changes())
    world.approve(world.ready())
    assert setups() == 2

    world.worker.will(deliver({"more.txt": "1\n"}))
    world.ready()
    assert setups() == 3  # The task's own came from its first round, which nobody approved.
