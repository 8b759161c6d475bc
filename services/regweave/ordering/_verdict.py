"""Whether the samples lie on a cycle, and what else to beware of."""

from dataclasses import dataclass

import numpy as np

from regweave.contract.data import Floats
from regweave.contract.ordering import CLUSTERED, SIGNIFICANT, Verdict
from regweave.ordering._circle import TURN, clustering, gaps

_FEW_SAMPLES = 24
_ON_RING = 0.8
_WIDE_ARC, _OPEN_ARC = (TURN / 6, 1.5), (0.3 * TURN, 2.5)
"""The least length of an empty arc, and how many times the next longest it must be."""

_DISTRUST = "do not rely on the phases"


@dataclass(frozen=True)
class Judgement:
    """The verdict, with the figures behind it."""

    verdict: Verdict
    p: float | None
    clustering: float
    sentence: str


def judge(phases: Floats, score: float, backgrounds: Floats, on_ring: float) -> Judgement:
    """`on_ring` is from `share_on_ring`."""
    p = None
    if len(backgrounds):
        p = (1 + int((backgrounds >= score).sum())) / (1 + len(backgrounds))
    grouped = clustering(phases)
    if grouped > CLUSTERED or on_ring < _ON_RING:
        verdict = Verdict.CLUSTERED
        sentence = (
            f"The samples are clustered in groups, not spread around a cycle: {_DISTRUST}. Give "
            "a batch as --covariate, average technical replicates, or drop an outlier."
        )
    elif p is None:
        verdict = Verdict.UNTESTED
        sentence = "The cycle is untested (--backgrounds 0): any data gives phases."
    elif p > SIGNIFICANT:
        verdict, sentence = Verdict.NO_CYCLE, f"No cycle was found (p = {p:.2g}): {_DISTRUST}."
    elif _empty_arc(phases, *_OPEN_ARC):
        verdict = Verdict.NO_CYCLE
        sentence = (
            f"No whole cycle was found: the samples lie on an open arc (p = {p:.2g}), which is "
            f"part of a cycle or a trend. Their order may hold, but {_DISTRUST}."
        )
    else:
        verdict, sentence = Verdict.CYCLE, f"The samples lie on a cycle (p = {p:.2g})."
    return Judgement(verdict, p, grouped, sentence)


def warnings_about(phases: Floats, known: Floats, on_ring: float) -> dict[str, str]:
    """Sentences about the design, by a name that programs can test for. `known` are angles too."""
    found = {}
    if len(phases) < _FEW_SAMPLES:
        found["few_samples"] = (
            f"With {len(phases)} samples, fewer than {_FEW_SAMPLES}, a true cycle is easily missed."
        )
    if empty := _empty_arc(phases, *_WIDE_ARC) or _empty_arc(known[~np.isnan(known)], *_WIDE_ARC):
        found["partial_cycle"] = (
            f"No sample lies in {empty / TURN:.0%} of the cycle. Samples that cover only part of "
            "one are stretched over more of it: trust their order more than their distances."
        )
    if on_ring >= _ON_RING:
        found["grouped"] = (
            "The samples come in tight groups. That is right if they were taken at a few set "
            "times, but batches can look the same: compare the phases with the sheet."
        )
    return found


def _empty_arc(angles: Floats, least: float, times: float) -> float:
    """The longest empty arc, if it is long, stands alone and is not chance. Otherwise 0."""
    if len(angles) < 3:
        return 0.0
    *_, second, longest = gaps(angles).tolist()
    chance = len(angles) * (1 - longest / TURN) ** (len(angles) - 1)
    return float(longest) if longest > max(least, times * second) and chance < 0.02 else 0.0
