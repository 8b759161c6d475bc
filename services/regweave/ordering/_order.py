"""The public function that orders samples."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from regweave.contract import convert
from regweave.contract.data import Floats, Table
from regweave.contract.errors import InputError, counted
from regweave.contract.names import Genes
from regweave.contract.ordering import ORDER, OrderOptions, OrderResult, Verdict
from regweave.contract.ordering_cost import OrderCost
from regweave.contract.result import Notes
from regweave.contract.scale import on_linear_scale
from regweave.contract.workers import Workers, using
from regweave.ordering import _tables
from regweave.ordering._anchor import Anchor
from regweave.ordering._circle import TURN, Turn, best_turn, ranks, wrapped
from regweave.ordering._clock import clock_named
from regweave.ordering._model import Model, model_genes
from regweave.ordering._ring import Ring
from regweave.ordering._samples import Samples, choose_terms, design_of, independent_rows
from regweave.ordering._seeds import listed_names, select
from regweave.ordering._verdict import in_words, judge, warnings_about
from regweave.ordering._work import Ordering, Work

_FEWEST_SAMPLES = 10


def order(
    expression: Any,
    *,
    seeds: Iterable[str] | str,
    sheet: Table | None = None,
    id_map: Table | dict[str, str] | None = None,
    acrophases: Table | str | None = None,
    workers: Workers | int | None = None,
    **options: Any,
) -> OrderResult:
    """Place unlabelled samples on a cycle, say whether there is one, and find the rhythmic genes.

    Any data gives phases: rely on them only where `verdict` is "cycle". The result does not depend
    on the order of genes or samples, or on the number of workers.

    Args:
        expression: A DataFrame with genes in rows and samples in columns, an AnnData, or what
            `regweave.formats.read` returns. Values are linear or counts, unless `input_scale`
            says otherwise.
        seeds: Genes that are expected to cycle, or "clock-human" or "clock-mouse".
        sheet: One row for each sample, with its name and any covariates and known hours.
        id_map: Gene ids with their symbols, so that other inputs may use either.
        acrophases: Genes with the times of their peaks, or the name of a built-in list, to set the
            circle's origin and direction. Built-in seeds bring their own.
        workers: How many threads to use. By default, one for each core.
        **options: The fields of `regweave.contract.ordering.OrderOptions`, which are the flags of
            `regweave order`: `method` ("ring", or "cyclops" [1]), `covariate`, `hours`,
            `backgrounds` and others.

    Returns:
        The verdict, each sample's phase in radians, each gene's rhythm, and a model for `phase`.

    Raises:
        InputError: The data or an option cannot be used, or the job is past the limits.

    Example:
        >>> from regweave.ordering.simulation import simulate
        >>> result = order(simulate(seed=1).expression, seeds="clock-mouse")
        >>> result.summary["verdict"]
        'cycle'
        >>> list(result.samples.columns[:3])
        ['sample', 'phase', 'hour']

    References:
        [1] Anafi, Francey, Hogenesch and Kim (2017), PNAS 114, 5312.
    """
    settings = OrderOptions.of(options)
    given = {"seeds": seeds, "sheet": sheet, "id_map": id_map, "acrophases": acrophases}
    inputs = convert.accept(ORDER, {"expression": expression, **given})
    notes = Notes()
    notes.extend(inputs["expression"].notes)

    samples = Samples.choose(inputs["expression"], inputs.get("sheet"), settings, notes)
    matrix, columns = samples.matrix, samples.columns
    genes = Genes(matrix.genes, inputs.get("id_map"), notes)
    listed = listed_names(inputs["seeds"], genes)
    found = genes.find(list(listed), "the seeds", matrix.samples)
    if len(columns) < _FEWEST_SAMPLES:
        raise InputError(
            f"An ordering needs at least {_FEWEST_SAMPLES} samples, and there are {len(columns)}.",
            "TOO_FEW_SAMPLES",
        )
    terms = choose_terms(samples.sheet, settings.covariate, notes)
    independent = independent_rows(all_terms := design_of(samples.sheet, terms), terms)
    design = all_terms[independent]
    linear = on_linear_scale(matrix, settings.input_scale, notes)
    kept = select(linear, columns, listed, found, design, settings, notes)
    anchor = Anchor(samples.hours if settings.hours else None, settings.period)
    if "acrophases" in inputs:
        anchor.add_peaks(inputs["acrophases"], genes, notes)
    elif clock_named(inputs["seeds"]) and not settings.hours:
        anchor.add_peaks(inputs["seeds"], genes, Notes())

    def spaced(phases: Floats) -> Floats:
        return phases if settings.spacing == "fitted" else ranks(phases) * TURN / len(phases)

    cost = OrderCost(len(matrix.genes), len(kept.rows), len(columns), len(design), settings)
    with using(workers) as pool:
        pool.admit(cost.estimate())
        work = Work(linear, columns, kept, design, cost, pool)
        ordering = work.order()
        fitted = wrapped(ordering.places[0])
        unaligned = spaced(fitted)
        alignment = anchor.align(unaligned, kept.rows, lambda rows: work.rhythms((rows, unaligned)))
        phases = alignment.turn(unaligned)
        backgrounds = work.backgrounds(ordering)
        fits = work.rhythms((linear.expressed, phases))
        folds = [(rows, spaced(own)) for rows, own in work.folds()]
        held_out = work.rhythms(*((rows, best_turn(own, phases)[0](own)) for rows, own in folds))
    tests = ["pval", "cosinor_pval"]
    fits.loc[kept.rows.tolist(), tests] = held_out.reindex(kept.rows)[tests]
    if untested := len(kept.rows) - len(held_out):
        notes.say(
            f"Too few other seeds could order the samples to test {counted(untested, 'seed')}."
        )

    summary = judge(fitted, ordering.score, backgrounds)
    warnings = warnings_about(fitted, samples.hours, settings.period)
    if alignment.is_ambiguous:
        warnings["direction_ambiguous"] = (
            "The anchor fits nearly as well with time reversed, so the direction may be wrong."
        )
    period = None if alignment.anchor == "none" else settings.period
    placed = _tables.samples_table(samples, np.vstack([phases, ordering.places[1:]]), period)
    names = pd.DataFrame({"gene": matrix.genes.index, "symbol": genes.symbols}, dtype=object)
    rhythms = _tables.genes_table(
        fits, names, kept.rows, summary["verdict"] == Verdict.CYCLE, period
    )
    summary |= {
        "method": settings.method,
        "input_scale": linear.scale,
        "samples": len(columns),
        "genes": len(rhythms),
        "seeds": len(kept.rows),
        "rhythmic_genes": int(rhythms["rhythmic"].sum()),
        "period": settings.period,
        "filters": {
            k: v if np.isfinite(v) else None for k, v in settings.filters._asdict().items()
        },
        "covariates": list(dict.fromkeys(term.column for term in terms)),
        **_fit_figures(ordering, settings.method),
        "alignment": alignment.summary(),
        **_tables.accuracy(placed, settings.period),
        "warnings": list(warnings),
    }

    effects = np.zeros((len(kept.rows), len(all_terms)))
    effects[:, independent] = ordering.fit.effects
    turn: Turn = alignment.turn if settings.spacing == "fitted" else best_turn(fitted, phases)[0]
    model = Model(
        settings.method,
        summary["verdict"],
        settings.period,
        alignment.anchor,
        turn,
        terms,
        model_genes(linear, columns, genes.symbols, kept.rows, kept.values),
        ordering.fit._replace(effects=effects),
    )
    statistic = {"loss": -backgrounds} if "loss" in summary else {"evidence": backgrounds}
    return OrderResult(
        analysis=ORDER.name,
        headline=_headline(summary),
        options=settings.as_dict(),
        inputs=convert.digests(inputs),
        summary=summary,
        notices=(*notes.notices, *warnings.values()),
        networks={},
        tables={
            "samples": placed,
            "genes": rhythms.reset_index(drop=True),
            "seeds": kept.table,
            "model": model.to_table(),
            "backgrounds": pd.DataFrame(statistic),
            "profiles": _tables.profiles_table(rhythms, linear, samples),
            "annotations": samples.in_given_order(samples.sheet),
            "dropped": notes.dropped_table(),
        },
    )


def _fit_figures(ordering: Ordering, method: str) -> dict[str, Any]:
    figures = {"eigengenes": ordering.dimensions, "smoothness": ordering.smoothness}
    if method == "ring":
        factors = ordering.fit.weights.shape[1] - len(Ring.WAVES)
        return figures | {"factors": factors, "evidence": ordering.score}
    loss, each = -ordering.score, 100 / (ordering.places.shape[1] - 1)
    return figures | {
        "loss": loss,
        "metric_total": 1 - each * ordering.dimensions / max(loss, 1e-12),
        "metric_linear": 1 - each * (ordering.dimensions - 1) / max(loss, 1e-12),
    }


def _headline(summary: dict[str, Any]) -> str:
    words = [
        in_words(summary["verdict"], summary["p"]),
        f"{counted(summary['samples'], 'sample')} were ordered by {summary['method']} on "
        f"{counted(summary['seeds'], 'seed')}.",
    ]
    if summary["verdict"] == Verdict.CYCLE:
        words.append(f"Rhythmic genes: {summary['rhythmic_genes']:,} of {summary['genes']:,}.")
    if "median_error_hours" in summary:
        words.append(f"The median error is {summary['median_error_hours']:.2g} h.")
    return " ".join(words)
