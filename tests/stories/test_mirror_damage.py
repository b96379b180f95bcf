"""army's copy of the repository is deleted or damaged, at the worst moments."""

import shutil

import pytest
from support.cast import FIX, deliver
from support.repos import run_git

from army.wording.proof import findings


def mirror_of(world):
    return world.army.project("shop").mirror.path


def overwrite(file, content):
    file.unlink()
    file.write_bytes(content)


def base_object(world, name):
    sha = world.git("rev-parse", name)
    return mirror_of(world) / "objects" / sha[:2] / sha[2:]


def pack_of_the_base(world):
    path = mirror_of(world)
    for ref in (path / "refs/army").iterdir():
        if ref.name != world.head():
            ref.unlink()
    run_git(path, "repack", "-qd")
    (pack,) = path.glob("objects/pack/*.pack")
    return pack


def flip(pack):
    content = bytearray(pack.read_bytes())
    content[-40] ^= 0xFF
    overwrite(pack, content)


DAMAGE = {
    "a missing file": lambda w: base_object(w, "main:tests/test_sums.py").unlink(),
    "a missing commit": lambda w: base_object(w, "main").unlink(),
    "an emptied object": lambda w: overwrite(base_object(w, "main:tests/test_sums.py"), b""),
    "a truncated pack": lambda w: overwrite(pack := pack_of_the_base(w), pack.read_bytes()[:100]),
    "a flipped byte in a pack": lambda w: flip(pack_of_the_base(w)),
    "a pack without its index": lambda w: pack_of_the_base(w).with_suffix(".idx").unlink(),
    "a broken config": lambda w: overwrite(mirror_of(w) / "config", b"[core\n"),
    "no HEAD": lambda w: (mirror_of(w) / "HEAD").unlink(),
    "a broken ref": lambda w: (overwrite(mirror_of(w) / "refs/army" / w.head(), b"\0" * 41), w.push("main", {"a": ""})),
    "broken packed refs": lambda w: (mirror_of(w) / "packed-refs").write_text("nonsense\n"),
}


def unpushed(world):
    """A paid commit that only the mirror has, since it waits for a person's leave to push a workflow."""
    world.worker.will(deliver({"totals.py": FIX, ".github/workflows/ci.yml": "on: schedule\n"}))
    issue = world.open_issue()
    world.tick()
    assert world.view(issue).step.approval == "push"
    return issue, world.status(issue)["sha"]


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_unpushed_work_survives_damage_and_nobody_is_bothered(world, damage):
    issue, sha = unpushed(world)
    world.record_approval(issue)
    damage(world)

    world.tick()

    assert (world.view(issue).step.approval, world.head("army/issue-1")) == ("merge", sha)
    assert world.runs == (1, 1, 1)
    assert not [line for line in world.lines() if line["event"] in ("held", "stalled", "warned", "stopped")]


@pytest.mark.slow
def test_a_deleted_mirror_costs_pushed_work_nothing(world):
    issue = world.ready()
    shutil.rmtree(mirror_of(world))
    world.push("main", {"news.txt": "1\n"})

    world.approve(issue)

    assert (world.state(issue), world.read("main", "totals.py"), world.worker.runs) == ("done", FIX, 1)


@pytest.mark.slow
def test_a_mirror_that_is_deleted_under_a_worker_costs_no_second_run(world):
    world.worker.will(deliver(meanwhile=lambda: shutil.rmtree(mirror_of(world))))

    issue = world.ready()

    assert (world.read(f"army/issue-{issue}", "totals.py"), world.worker.runs) == (FIX, 1)


@pytest.mark.parametrize("approved", [True, False])
def test_a_commit_that_is_gone_is_made_again_and_the_person_is_told_why(world, approved):
    issue, sha = unpushed(world)
    if approved:
        world.record_approval(issue)
    shutil.rmtree(mirror_of(world))

    world.tick()

    (warned,) = world.lines("warned")
    assert f"{sha[:7]} was lost with army's copy of the repository" in warned["reason"]
    assert warned["reason"] in [finding.text for finding in findings(world.view(issue).task)]
    assert (world.view(issue).step.approval, world.worker.runs, world.auditor.runs) == ("merge", 2, 1)
