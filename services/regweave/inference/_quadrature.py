"""A trapezoid rule that finds its own range and step, for several log-densities in each lane.

On a smooth bump the trapezoid rule converges faster than any power of the step. The rule walks
outwards from zero until both tails are negligible, and starts again with a shorter step if the
bump is too sharp for the one it used. Each density counts only its own significant nodes, at the
first step that suited it, so it does not matter how long its neighbours kept the walk going.
"""

import math
from collections.abc import Callable
from typing import Any

from regweave.contract.kernels import subroutine
from regweave.contract.lanes import Row, any_above, decay, every, if_above, larger, log

MOST_DENSITIES = 4

_NEGLIGIBLE = 7.0
"""A node this far below the peak, in nats, is left out."""
_SHARPEST = 2.9
"""The largest second difference at the peak. On a Gaussian, this bounds the error at 0.2%."""
_SHRINK = 0.6
_ATTEMPTS = 8
_REACH = 4096
_UNSET = -1e300

_PEAK, _RESULT, _NODES = 0, MOST_DENSITIES, (2 + _REACH) * MOST_DENSITIES
SCRATCH = _NODES + (_REACH + 1) * MOST_DENSITIES
"""The length of the scratch row that an integrator needs."""


@subroutine
def _has_tail(scratch: Row, count: int, edge: int, inner: int, depth: float) -> bool:
    """Whether the node beyond `edge` is within `depth` of the peak, going by the last slope."""
    for k in range(count):
        last = scratch[_NODES + edge * MOST_DENSITIES + k]
        before = scratch[_NODES + inner * MOST_DENSITIES + k]
        if any_above(last + last - before, scratch[_PEAK + k] - depth):
            return True
    return False


@subroutine
def _sum(scratch: Row, count: int, low: int, high: int, step: float, sharpest: float) -> bool:
    """Record each integral that this step resolves. Return whether all are now recorded."""
    complete = True
    for k in range(count):
        peak = scratch[_PEAK + k]
        total, sharpness = every(0.0), every(0.0)
        for node in range(low, high + 1):
            at = _NODES + node * MOST_DENSITIES + k
            drop = scratch[at] - peak
            total += if_above(drop, -_NEGLIGIBLE, decay(drop), 0.0)
            if low < node < high:
                bend = (
                    2.0 * scratch[at] - scratch[at - MOST_DENSITIES] - scratch[at + MOST_DENSITIES]
                )
                sharpness = larger(sharpness, if_above(drop, -5.0, bend + 0.7 * drop, 0.0))
        found = if_above(sharpness, sharpest, _UNSET, peak + log(total * step))
        earlier = scratch[_RESULT + k]
        scratch[_RESULT + k] = if_above(earlier, _UNSET, earlier, found)
        if any_above(0.5 * _UNSET, scratch[_RESULT + k]):
            complete = False
    return complete


def integrator(log_density: Callable[[Any, float, Row, int], None]) -> Any:
    """Return a compiled function that integrates exp(log_density) over [-limit, limit].

    `log_density(problem, x, out, at)` writes `count` values from `out[at]` on. The integrator,
    `integrate(problem, count, step, limit, valley, scratch, out, at)`, writes the logs of their
    integrals in the same way. It walks on `valley` nats below what matters, for a second peak.
    """

    @subroutine
    def integrate(
        problem: Any,
        count: int,
        step: float,
        limit: float,
        valley: float,
        scratch: Row,
        out: Row,
        at: int,
    ) -> None:
        depth = _NEGLIGIBLE + valley
        for k in range(count):
            scratch[_RESULT + k] = every(_UNSET)
        for attempt in range(_ATTEMPTS):
            reach = min(int(limit / step), _REACH)
            for k in range(count):
                scratch[_PEAK + k] = every(_UNSET)
            node = low = high = reach - reach
            while True:
                first = _NODES + node * MOST_DENSITIES
                log_density(problem, node * step, scratch, first)
                for k in range(count):
                    scratch[_PEAK + k] = larger(scratch[_PEAK + k], scratch[first + k])
                if low == 0 or (low > -reach and _has_tail(scratch, count, low, low + 1, depth)):
                    node = low = low - 1
                elif high == 0 or (
                    high < reach and _has_tail(scratch, count, high, high - 1, depth)
                ):
                    node = high = high + 1
                else:
                    break
            sharpest = _SHARPEST if attempt < _ATTEMPTS - 1 else math.inf
            if _sum(scratch, count, low, high, step, sharpest):
                break
            step *= _SHRINK
        for k in range(count):
            out[at + k] = scratch[_RESULT + k]

    return integrate
