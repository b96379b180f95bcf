"""A job's lease on its machine, by a clock that the test moves."""

import time

import pytest

from army.core.cluster import STOP_SECONDS
from army.core.errors import Interrupted
from army.jobs.cluster.leases import Leases
from army.process import supervise

SILENT = "its machine heard nothing from the dispatcher"


@pytest.fixture
def wait(monkeypatch):
    now = [time.monotonic()]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return lambda seconds: now.insert(0, now[0] + seconds)


@pytest.fixture
def leases(tmp_path, wait):
    leases = Leases(tmp_path / "leases")
    leases.open("one", 3)
    return leases


def test_it_lasts_while_it_is_renewed_and_is_never_revived(leases, wait):
    stop, _ = leases.use("one")
    for _ in range(5):
        wait(2)
        leases.renew("one", 3, None)
    assert stop() is None

    wait(4)
    assert (stop(), leases.are_wanted()) == (SILENT, False)
    leases.renew("one", 3, None)
    assert (stop(), leases.are_wanted()) == (SILENT, True)


def test_a_job_that_is_cut_off_and_ignores_signals_is_killed_in_the_promised_time():
    from army.jobs.cluster.executor import LEASE_SECONDS

    assert (
        LEASE_SECONDS + supervise.POLL_SECONDS + supervise.GRACE_SECONDS + supervise.LAST_GRACE_SECONDS < STOP_SECONDS
    )


def test_a_renewal_carries_the_reason_there_and_the_activity_back_once(leases):
    stop, activity = leases.use("one")
    activity.extend(["first", "second"])

    assert (leases.renew("one", 3, "paused"), leases.renew("one", 3, None), stop()) == (
        ["first", "second"],
        [],
        "paused",
    )
    activity.append("last")
    assert leases.close("one") == ["last"]


@pytest.mark.parametrize("how", ["twice", "late", "after its dispatcher gave it up", "while the machine leaves"])
def test_a_job_does_not_start_if_it_is_delivered(leases, wait, how):
    {
        "twice": lambda: leases.use("one"),
        "late": lambda: wait(4),
        "after its dispatcher gave it up": lambda: leases.close("one"),
        "while the machine leaves": lambda: leases.stop_all("leaving"),
    }[how]()
    with pytest.raises(Interrupted):
        leases.use("one")
