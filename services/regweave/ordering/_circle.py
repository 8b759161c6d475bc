"""Statistics of angles, in radians."""

import math
from typing import Any, NamedTuple

import numpy as np

from regweave.contract.data import Floats

TURN = 2 * math.pi


def wrapped(angles: Any, period: float = TURN) -> Floats:
    """Angles from 0 up to, and never at, one period."""
    inside: Floats = np.mod(np.mod(angles, period), period)  # A tiny negative rounds up to it.
    return inside


def difference(a: Floats, b: Floats) -> Floats:
    """The shorter way from b to a, with its sign."""
    return wrapped(a - b + math.pi) - math.pi


def resultant(angles: Floats) -> complex:
    """The mean of the unit vectors."""
    return complex(np.exp(1j * angles).mean())


def clustering(angles: Floats) -> float:
    """From 0 to 1: how nearly the angles are two or three evenly spaced groups, or one."""
    return max(abs(resultant(groups * angles)) for groups in (2, 3))


def gaps(angles: Floats) -> Floats:
    """The arcs between neighbours, smallest first."""
    ordered = np.sort(wrapped(angles))
    return np.sort(np.diff(ordered, append=ordered[0] + TURN))


def ranks(angles: Floats) -> Any:
    """Each angle's place from 0, ties in the order given."""
    return np.argsort(np.argsort(angles, kind="stable"))


def fisher_lee(a: Floats, b: Floats) -> float | None:
    """Fisher and Lee's circular correlation, in linear time. None if either side has no spread."""

    def agreement(x: Floats, y: Floats) -> float:
        return abs(resultant(x - y)) ** 2 - abs(resultant(x + y)) ** 2

    spread = agreement(a, a) * agreement(b, b)
    return agreement(a, b) / math.sqrt(spread) if spread > 1e-12 else None


class Turn(NamedTuple):
    """A reflection or none, and then a rotation."""

    direction: int
    origin: float

    def __call__(self, angles: Floats) -> Floats:
        return wrapped(self.direction * angles + self.origin)


def best_turn(angles: Floats, targets: Floats) -> tuple[Turn, float, float]:
    """The turn that brings angles nearest their targets, its agreement, and the other way's."""
    both = {direction: resultant(targets - direction * angles) for direction in (1, -1)}
    direction = max(both, key=lambda each: abs(both[each]))
    turn = Turn(direction, float(np.angle(both[direction])))
    return turn, abs(both[direction]), abs(both[-direction])


def step_ratios(points: Floats, phases: Floats, line: Floats) -> tuple[float, float]:
    """The mean step around the circle over that along a line; and the same for squared steps.

    Points are in columns. A ratio below 1 favours the circle.
    """
    around = np.argsort(phases, kind="stable")
    circular, linear = (
        (np.diff(points[:, order], axis=1) ** 2).sum(axis=0)
        for order in (np.append(around, around[0]), np.argsort(line, kind="stable"))
    )
    return (
        float(np.sqrt(circular).mean() / np.sqrt(linear).mean()),
        float(circular.mean() / linear.mean()),
    )
