"""The runtime's small parts, on their own."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from regweave.contract.errors import CancelledError, DamagedError
from regweave.runtime import payload, shared_arrays
from regweave.runtime.capacity import Capacity
from regweave.runtime.store import Store
from tests.support import eventually


@pytest.mark.parametrize("in_turn", [True, False])
def test_what_fits_passes_a_waiting_request_unless_in_turn(in_turn):
    capacity, order, waits = Capacity(8, in_turn=in_turn), [], []

    def borrow(amount):
        with capacity.lend(amount, lambda: waits.append(amount)):
            order.append(amount)

    with ThreadPoolExecutor(2) as pool, capacity.lend(5):
        pool.submit(borrow, 8)
        eventually(lambda: waits)
        pool.submit(borrow, 1)
        eventually(lambda: order or 1 in waits)
    assert order == ([8, 1] if in_turn else [1, 8])


def test_a_wait_can_be_given_up():
    def cancelled():
        raise CancelledError("no more")

    capacity = Capacity(2, in_turn=True)
    with capacity.lend(1):
        with pytest.raises(CancelledError), capacity.lend(2, cancelled):
            pass
        with capacity.lend(1, cancelled):
            pass


def test_arguments_travel_with_their_shared_arrays_by_name(tmp_path):
    store, large, small = Store(str(tmp_path)), np.arange(1e5).reshape(-1, 4), np.array([True])
    store.put_checked("large", shared_arrays.encode(large))
    packed = payload.pack([(large, small, np.int64(3), 0.1, "x")] * 2, {id(large): "large"})
    assert len(packed) < 400
    first, second = payload.unpack(packed, shared_arrays.SharedArrays(store).get)
    assert first[0] is second[0]
    assert (first[0] == large).all() and first[0].flags.writeable
    assert (first[1].dtype, first[2:]) == (bool, [3, 0.1, "x"])

    (tmp_path / "large").write_bytes((tmp_path / "large").read_bytes()[:-1] + b"?")
    with pytest.raises(DamagedError):
        store.get_checked("large")
    with pytest.raises(ValueError, match="pickle"):
        payload.pack([np.array([object()])], {})
