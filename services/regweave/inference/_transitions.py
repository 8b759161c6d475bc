"""Time courses as the model sees them: pairs of a state and the state one step later."""

from dataclasses import dataclass

import numpy as np

from regweave.contract.data import Floats, Indices, Mask
from regweave.contract.errors import counted
from regweave.contract.inference import InferOptions
from regweave.contract.result import Notes
from regweave.contract.scale import LogMatrix
from regweave.inference._design import Design, Series
from regweave.inference._profiles import by_series, profiles, varies


@dataclass(frozen=True)
class Transitions:
    """One condition's transitions, as genes by transitions."""

    before: Floats
    after: Floats
    """NaN where the transition says nothing of that gene: it is missing, or never changes."""
    log_steps: Floats

    @property
    def count(self) -> int:
        """The number of transitions."""
        return len(self.log_steps)

    @property
    def observed(self) -> Mask:
        """Which transitions each gene is a response in."""
        return ~np.isnan(self.after)


def transitions(
    logs: LogMatrix, rows: Indices, design: Design, options: InferOptions, notes: Notes
) -> dict[str, Transitions]:
    """Each condition's transitions, in order of condition name."""
    found, missing = {}, 0
    for name in sorted(design.series):
        runs = design.series[name]
        means = profiles(logs, rows, runs).means
        missing += int(np.isnan(means).sum())
        # Ordered by content, so that a replicate's label cannot change even the rounding.
        parts = sorted(
            zip(runs, by_series(means, runs), strict=True),
            key=lambda part: (part[0].times.tolist(), np.nan_to_num(part[1]).tobytes()),
        )
        values = _normalise(np.hstack([part[1] for part in parts]), options.normalise)
        found[name] = _pair_up(values, [part[0] for part in parts], options.steps)
    if missing:
        notes.say(
            f"{counted(missing, 'value')} missing in every replicate: interpolated as inputs, "
            "and left out as responses."
        )
    return found


def _normalise(values: Floats, how: str) -> Floats:
    """Normalise each gene. One that does not vary becomes missing throughout."""
    result = np.full(values.shape, np.nan)
    varied = varies(values)
    kept = np.ascontiguousarray(values[varied])
    if how != "none":
        kept = kept - np.nanmean(kept, axis=1, keepdims=True)
    if how == "standardise":
        kept = kept / abs(np.nan_to_num(kept)).max(axis=1, keepdims=True)  # Squares cannot vanish.
        kept = kept / np.nanstd(kept, axis=1, ddof=1, keepdims=True)
    result[varied] = kept
    return result


def _pair_up(values: Floats, runs: list[Series], steps: str) -> Transitions:
    level = np.nansum(values, axis=1) / np.maximum((~np.isnan(values)).sum(axis=1), 1)
    before, after = [], []
    for run, part in zip(runs, by_series(values, runs), strict=True):
        filled = part.copy()
        for gene in np.flatnonzero(np.isnan(part).any(axis=1)):
            seen = ~np.isnan(part[gene])
            filled[gene] = (
                np.interp(run.times, run.times[seen], part[gene, seen])
                if seen.any()
                else level[gene]
            )
        before.append(filled[:, :-1])
        after.append(part[:, 1:])
    lengths = np.concatenate([np.diff(run.times) for run in runs])
    log_steps = np.log(lengths) if steps == "real" else np.zeros(len(lengths))
    return Transitions(np.hstack(before), np.hstack(after), log_steps)


def slopes(condition: Transitions, pairs: Indices) -> Floats:
    """For each (target, regulator), the covariance of the regulator with the target's next value,
    with the target's own past held fixed. Its sign is that of the regression slope."""
    observed = condition.observed
    weight = np.maximum(observed.sum(axis=1, keepdims=True), 1)

    def centred(values: Floats) -> Floats:
        values = np.where(observed, values, 0.0)
        return np.where(observed, values - values.sum(axis=1, keepdims=True) / weight, 0.0)

    past, future = centred(condition.before), centred(condition.after)
    spread = np.square(past).sum(axis=1, keepdims=True)
    residual = future - past * (past * future).sum(axis=1, keepdims=True) / spread.clip(1e-300)
    found = np.zeros(len(pairs))
    for step in range(condition.count):
        found += residual[:, step][pairs[:, 0]] * condition.before[:, step][pairs[:, 1]]
    sizes = np.linalg.norm(future, axis=1), np.linalg.norm(condition.before, axis=1)
    return np.where(abs(found) > 1e-10 * sizes[0][pairs[:, 0]] * sizes[1][pairs[:, 1]], found, 0.0)
