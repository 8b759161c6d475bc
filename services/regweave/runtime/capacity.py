"""A replica's cores or memory, lent to the work that needs them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Capacity:
    """An amount of something.

    With `in_turn`, requests are met in order, so a large one is never starved. Without it, one
    that fits passes those that do not, so a small one never waits for a large one.
    """

    def __init__(self, total: float, *, in_turn: bool) -> None:
        self.total = self._free = total
        self._in_turn = in_turn
        self._borrowers = 0
        self._line: list[object] = []
        self._closed = False
        self._changed = threading.Condition()

    @contextmanager
    def lend(
        self, amount: float, still_wanted: Callable[[], None] = lambda: None
    ) -> Iterator[None]:
        """Wait for an amount, and hold it. `still_wanted` may raise to give up the wait."""
        ticket = object()
        with self._changed:
            self._line.append(ticket)
        try:
            while not self._take(amount, ticket):
                still_wanted()
        finally:
            with self._changed:
                self._line.remove(ticket)
                self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._free += amount
                self._borrowers -= 1
                self._changed.notify_all()

    def _take(self, amount: float, ticket: object) -> bool:
        def available() -> bool:
            fits = self._free >= amount or not self._borrowers
            return fits and not self._closed and (not self._in_turn or self._line[0] is ticket)

        with self._changed:
            if taken := self._changed.wait_for(available, timeout=1):
                self._free -= amount
                self._borrowers += 1
        return taken

    def close(self, timeout: float) -> None:
        """Lend no more, and wait for what is out to come back."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._borrowers, timeout)
