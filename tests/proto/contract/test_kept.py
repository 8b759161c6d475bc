"""Arrays that wait in a file, or in memory if there is no room."""

import tempfile
import weakref

import numpy as np
import pytest

from regweave.contract import kept
from regweave.contract.kept import Kept, Parking


@pytest.mark.parametrize("has_room", [True, False])
def test_parked_arrays_come_back_and_leave_memory(monkeypatch, tmp_path, has_room):
    monkeypatch.setattr(kept, "_IN_MEMORY_BYTES", 20)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path if has_room else tmp_path / "absent"))
    parking, waiting, originals = Parking(), {}, []
    for k in range(40):
        array = np.full((2, 3 + k % 2), k, np.uint16)
        originals.append(weakref.ref(array))
        waiting[k] = parking.park(Kept(array))
        waiting.pop(k // 2 if k % 3 else -1, None)
    del array
    assert all(each.get().tolist() == [[k] * (3 + k % 2)] * 2 for k, each in waiting.items())
    in_memory = sum(each() is not None for each in originals)
    assert in_memory <= 2 if has_room else in_memory == len(waiting)
