"""What `order` returns: the summary, its sentence, and the tables."""

from typing import Any

import numpy as np
import pandas as pd

from regweave.contract.data import Table
from regweave.contract.errors import counted
from regweave.contract.ordering import SIGNIFICANT, Verdict
from regweave.contract.result import Notes
from regweave.ordering import _tables
from regweave.ordering._circle import TURN, best_turn
from regweave.ordering._model import Model, model_genes
from regweave.ordering._problem import Problem
from regweave.ordering._ring import Ring
from regweave.ordering._verdict import judge, warnings_about
from regweave.ordering._work import Findings


class Outputs:
    """Making one adds the run's warnings to the notes."""

    def __init__(self, problem: Problem, found: Findings, notes: Notes) -> None:
        self._problem, self._found = problem, found
        options, ordering, seeds = problem.options, found.ordering, problem.seeds.rows
        self._judged = judged = judge(
            ordering.places[0], ordering.score, found.backgrounds, ordering.on_ring
        )
        period = None if found.alignment.anchor == "none" else options.period
        places = np.vstack([found.phases, ordering.places[1:]])
        self._samples = _tables.samples_table(problem.samples, places, period)
        names = {"gene": problem.linear.matrix.genes.index, "symbol": problem.symbols}
        self._genes = genes = _tables.genes_table(
            found.rhythms,
            pd.DataFrame(names, dtype=object),
            seeds,
            judged.verdict == Verdict.CYCLE,
            period,
        )
        if untested := int((genes["is_seed"] & genes["cosinor_pval"].isna()).sum()):
            notes.say(f"Too few other seeds hold a circle to test {counted(untested, 'seed')}.")
        doubtful = int((genes["qval"] <= SIGNIFICANT).sum() - genes["rhythmic"].sum())
        if doubtful and judged.verdict == Verdict.CYCLE:
            notes.say(
                f"Not called rhythmic: {counted(doubtful, 'gene')} that may follow the phase only "
                "through variation that many genes share (adjusted_qval)."
            )
        warnings = self._warnings()
        notes.notices += warnings.values()
        filters = options.filters._asdict()
        self.summary: dict[str, Any] = {
            "verdict": judged.verdict.value,
            "p": judged.p,
            "clustering": judged.clustering,
            "method": options.method,
            "input_scale": problem.linear.scale,
            "samples": len(self._samples),
            "genes": len(genes),
            "seeds": len(seeds),
            "rhythmic_genes": int(genes["rhythmic"].sum()),
            "confounders": found.confounders,
            "period": options.period,
            "filters": {name: v if np.isfinite(v) else None for name, v in filters.items()},
            "covariates": list(dict.fromkeys(term.column for term in problem.terms)),
            **self._fit_figures(),
            "alignment": found.alignment.summary(),
            **_tables.accuracy(self._samples, options.period),
            "warnings": list(warnings),
        }

    def _warnings(self) -> dict[str, str]:
        options, ordering = self._problem.options, self._found.ordering
        known = self._problem.samples.hours * TURN / options.period
        warnings = warnings_about(ordering.places[0], known, ordering.on_ring)
        if self._found.alignment.is_ambiguous:
            warnings["direction_ambiguous"] = (
                "The anchor fits nearly as well with time reversed, so the direction may be wrong."
            )
        if (self._found.alignment.agreement or 1) < 0.4:
            warnings["anchor_disagrees"] = (
                "The phases hardly follow the known hours or acrophases, so the hours mean little. "
                "Check their unit, and --period."
            )
        if options.method == "cyclops" and self._judged.verdict == Verdict.CYCLE:
            warnings["lenient_test"] = (
                "The published test also passes some trends. --method ring has a stricter one."
            )
        return warnings

    def _fit_figures(self) -> dict[str, Any]:
        ordering = self._found.ordering
        figures = {"eigengenes": ordering.dimensions, "smoothness": ordering.smoothness}
        if self._problem.options.method == "ring":
            factors = ordering.fit.weights.shape[1] - len(Ring.WAVES)
            return figures | {"factors": factors, "evidence": ordering.score}
        loss, each = -ordering.score, 100 / (len(self._samples) - 1)
        return figures | {
            "loss": loss,
            "metric_total": 1 - each * ordering.dimensions / max(loss, 1e-12),
            "metric_linear": 1 - each * (ordering.dimensions - 1) / max(loss, 1e-12),
        }

    def headline(self) -> str:
        """The verdict first."""
        summary = self.summary
        words = [
            self._judged.sentence,
            f"{counted(summary['samples'], 'sample')} were ordered by {summary['method']} on "
            f"{counted(summary['seeds'], 'seed')}.",
        ]
        if summary["verdict"] == Verdict.CYCLE:
            words.append(f"Rhythmic genes: {summary['rhythmic_genes']:,} of {summary['genes']:,}.")
        return " ".join(words + _tables.accuracy_in_words(summary))

    def _model(self) -> Model:
        problem, found, options = self._problem, self._found, self._problem.options
        fit, seeds, turn = found.ordering.fit, problem.seeds, found.alignment.turn
        effects = np.zeros((len(seeds.rows), 1 + len(problem.terms)))
        effects[:, problem.independent] = fit.effects
        if options.spacing != "fitted":
            turn = best_turn(found.ordering.places[0], found.phases)[0]
        genes = model_genes(
            problem.linear, problem.samples.columns, problem.symbols, seeds.rows, seeds.values
        )
        return Model(
            options.method,
            self._judged.verdict.value,
            problem.linear.scale,
            options.period,
            found.alignment.anchor,
            turn,
            problem.terms,
            genes,
            fit._replace(effects=effects),
        )

    def tables(self) -> dict[str, Table]:
        """All but the dropped genes."""
        problem, scores = self._problem, self._found.backgrounds
        statistic = {"loss": -scores} if "loss" in self.summary else {"evidence": scores}
        return {
            "samples": self._samples,
            "genes": self._genes.reset_index(drop=True),
            "seeds": problem.seeds.table,
            "model": self._model().to_table(),
            "backgrounds": pd.DataFrame(statistic),
            "profiles": _tables.profiles_table(self._genes, problem.linear, problem.samples),
            "annotations": problem.samples.in_given_order(problem.samples.sheet),
        }
