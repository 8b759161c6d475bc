import itertools
import threading
import time

import pytest

from regweave.contract.errors import CancelledError, InputError
from regweave.contract.limits import Estimate, Limits
from regweave.contract.workers import Task, Threads


def test_results_come_in_order_and_progress_reaches_one():
    shares = []
    threads = Threads(4, on_progress=shares.append)
    threads.admit(Estimate(cpu_seconds=20, memory_bytes=0))
    tasks = [Task((k,), 1) for k in range(20)]
    assert list(threads.map(lambda k: time.sleep(k % 3 / 200) or k, tasks)) == list(range(20))
    assert shares == [k / 20 for k in range(1, 21)]


def test_tasks_run_side_by_side():
    meeting = threading.Barrier(3, timeout=30)
    assert sorted(Threads(3).map(meeting.wait, [Task((), 1)] * 3)) == [0, 1, 2]


def test_progress_can_stop_an_endless_map():
    def stop(share):
        raise CancelledError("enough")

    ran = []
    threads = Threads(2, on_progress=stop)
    threads.admit(Estimate(1, 0))
    with pytest.raises(CancelledError):
        list(threads.map(ran.append, (Task((k,), 1) for k in itertools.count())))
    assert 0 < len(ran) <= 16


@pytest.mark.parametrize(
    ("estimate", "words"),
    [
        (Estimate(7200, 0, "Shrink."), "2 CPU-hours.* is 1. Shrink."),
        (Estimate(0, 3e9), "3 GB.* is 2"),
    ],
)
def test_limits(estimate, words):
    with pytest.raises(InputError, match=words):
        Threads(limits=Limits(max_cpu_hours=1, max_memory_gb=2)).admit(estimate)
