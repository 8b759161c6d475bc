"""Whether the samples lie on a cycle, and what else to beware of."""

import math
from typing import Any

import numpy as np

from regweave.contract.data import Floats
from regweave.contract.ordering import CLUSTERED, SIGNIFICANT, Verdict
from regweave.ordering._circle import TURN, clustering, gaps

_FEW_SAMPLES = 24


def judge(phases: Floats, score: float, backgrounds: Floats) -> dict[str, Any]:
    """The verdict, with the figures behind it."""
    p = None
    if len(backgrounds):
        p = (1 + int((backgrounds >= score).sum())) / (1 + len(backgrounds))
    if (grouped := clustering(phases)) > CLUSTERED:
        verdict = Verdict.CLUSTERED
    elif p is None:
        verdict = Verdict.UNTESTED
    else:
        verdict = Verdict.CYCLE if p <= SIGNIFICANT else Verdict.NO_CYCLE
    return {"verdict": verdict.value, "p": p, "clustering": grouped}


def in_words(verdict: str, p: float | None) -> str:
    """The verdict as a sentence."""
    return {
        Verdict.CYCLE: f"The samples lie on a cycle (p = {p or 0:.2g}).",
        Verdict.NO_CYCLE: f"No cycle was found (p = {p or 0:.2g}): do not rely on the phases.",
        Verdict.CLUSTERED: "The samples are clustered in a few groups, not spread around a cycle: "
        "do not rely on the phases. Look for a batch to give as --covariate, or for an outlier.",
        Verdict.UNTESTED: "The cycle is untested (--backgrounds 0): any data gives phases, with or "
        "without one.",
    }[Verdict(verdict)]


def warnings_about(phases: Floats, hours: Floats, period: float) -> dict[str, str]:
    """Sentences about the design, by a name that programs can test for."""
    found, count = {}, len(phases)
    if count < _FEW_SAMPLES:
        found["few_samples"] = (
            f"With {count} samples, fewer than {_FEW_SAMPLES}, a true cycle is easily missed."
        )
    known = hours[~np.isnan(hours)] * TURN / period
    if empty := _empty_arc(phases) or _empty_arc(known):
        found["partial_cycle"] = (
            f"No sample lies in {empty / TURN:.0%} of the cycle. Samples that cover only part of "
            "one are stretched over more of it, and a trend can look the same: trust their order "
            "more than their distances."
        )
    if count >= _FEW_SAMPLES and np.median(gaps(phases)) < 0.4 * math.log(2) * TURN / count:
        found["grouped"] = (
            "The phases come in tight groups. That is right if samples were taken at a few set "
            "times, but batches look the same: compare the phases with the sheet."
        )
    return found


def _empty_arc(angles: Floats) -> float:
    """The longest empty arc, if it is long, stands alone and is not chance. Otherwise 0."""
    if len(angles) < 3:
        return 0.0
    *_, second, longest = gaps(angles).tolist()
    chance = len(angles) * (1 - longest / TURN) ** (len(angles) - 1)
    return float(longest) if longest > max(TURN / 6, 1.5 * second) and chance < 0.02 else 0.0
