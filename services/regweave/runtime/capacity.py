"""A replica's cores and memory, lent out in the order in which they are asked for."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager


class Capacity:
    """An amount of something."""

    def __init__(self, total: float) -> None:
        self.total = self._free = total
        self._borrowers = 0
        self._line: deque[object] = deque()
        self._closed = False
        self._changed = threading.Condition()

    @contextmanager
    def lend(self, amount: float) -> Iterator[None]:
        """Wait for an amount, and hold it. After `close`, that wait never ends."""
        ticket = object()
        with self._changed:
            self._line.append(ticket)
            self._changed.wait_for(
                lambda: (
                    not self._closed
                    and self._line[0] is ticket
                    and (self._free >= amount or not self._borrowers)
                )
            )
            self._line.popleft()
            self._free -= amount
            self._borrowers += 1
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._free += amount
                self._borrowers -= 1
                self._changed.notify_all()

    def close(self, timeout: float) -> None:
        """Lend no more, and wait for what is out to come back."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._borrowers, timeout)
