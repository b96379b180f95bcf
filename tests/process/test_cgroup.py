"""Which cgroup army divides. A directory stands in for the kernel's, since tests may not change the machine's."""

import os

import pytest

from army.process import cgroup
from army.process.cgroup import Cgroup


@pytest.fixture
def unit(tmp_path, monkeypatch):
    (unit := tmp_path / "army.service").mkdir()
    (unit / "cgroup.procs").write_text("7\n")
    monkeypatch.setattr(cgroup, "_ROOT", tmp_path)
    monkeypatch.setattr(cgroup, "_MEMBERSHIP", tmp_path / "membership")
    (tmp_path / "membership").write_text("4:memory:/other\n0::/army.service\n")
    return unit


def test_a_cgroup_that_was_not_delegated_is_left_alone(unit):
    assert Cgroup.create(2**30, 100) is None
    assert os.listdir(unit) == ["cgroup.procs"]


def test_in_a_delegated_one_army_steps_aside_and_each_job_gets_limits(unit, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "listxattr", lambda path: ["user.delegate"] * (path == unit))
    first = Cgroup.create(2**30, 100)
    (tmp_path / "membership").write_text("0::/army.service/army\n")
    second = Cgroup.create(2**30, 100)

    assert (unit / "army/cgroup.procs").read_text() == "7"
    assert first.path.parent == second.path.parent == unit
    assert [(second.path / name).read_text() for name in ("memory.max", "pids.max")] == [str(2**30), "100"]
