"""The public function of hCSI."""

import math
from collections.abc import Iterable
from typing import Any

from regweave.contract import convert
from regweave.contract.data import Network, Table
from regweave.contract.errors import counted
from regweave.contract.inference import HYPERNETWORK, INFER, LIKELY, InferenceResult, InferOptions
from regweave.contract.inference_cost import set_count
from regweave.contract.result import Notes
from regweave.contract.scale import on_log_scale
from regweave.contract.workers import Workers, using
from regweave.inference._design import read_design
from regweave.inference._exact import ExactMethod
from regweave.inference._outputs import Outputs, edges_table
from regweave.inference._selection import Selection, select
from regweave.inference._transitions import transitions

_FEW_TRANSITIONS = 10


def infer(
    courses: Any,
    *,
    sheet: Table | None = None,
    id_map: Table | dict[str, str] | None = None,
    targets: Iterable[str] | None = None,
    regulators: Iterable[str] | None = None,
    allowed: Network | Table | list[tuple[str, str]] | None = None,
    workers: Workers | int | None = None,
    **options: Any,
) -> InferenceResult:
    """Infer a network for each condition, and the hypernetwork that they share (hCSI [1]).

    The posterior is computed by quadrature, so there is no sampling error. The result does not
    depend on the order of genes or samples, or on the number of workers.

    Args:
        courses: Expression of genes over time. One of: a DataFrame with genes in rows whose
            columns are (condition, time) or (condition, time, replicate); one with samples in
            columns, with `sheet`; an AnnData with those columns in `obs`; or what
            `regweave.formats.read` returns.
        sheet: One row for each sample: its name, `condition`, `time`, and perhaps `replicate`.
        id_map: Gene ids with their symbols, so that other inputs may use either.
        targets: The genes to explain. By default, all.
        regulators: The genes allowed as parents. By default, all.
        allowed: (regulator, target) pairs. No other edge is considered.
        workers: How many threads to use. By default, one for each core.
        **options: The fields of `regweave.contract.inference.InferOptions`, which are the flags
            of `regweave infer`: `top`, `depth`, `prior`, `normalise`, `replicates` and others.

    Returns:
        Each edge's posterior probability in each network, with the tables that go with it.

    Raises:
        InputError: The data or an option cannot be used, or the job is past the limits.

    Example:
        >>> from regweave.inference.simulation import simulate
        >>> result = infer(simulate(genes=8, seed=1).courses)
        >>> result.hypernetwork.shape
        (8, 8)
        >>> list(result.edges.columns)
        ['network', 'regulator', 'target', 'probability', 'sign']

    References:
        [1] Penfold, Buchanan-Wollaston, Denby and Wild (2012), Bioinformatics 28, i233.
    """
    settings = InferOptions.of(options)
    given = {"sheet": sheet, "id_map": id_map, "targets": targets, "regulators": regulators}
    inputs = convert.accept(INFER, {"courses": courses, "allowed": allowed, **given})
    notes = Notes()
    for name in ("courses", "allowed"):
        if name in inputs:
            notes.extend(inputs[name].notes)

    matrix, design = read_design(inputs["courses"], inputs.get("sheet"), settings, notes)
    logs = on_log_scale(matrix, settings.input_scale, notes)
    genes = select(logs, design, inputs, settings.top, notes)
    conditions = transitions(logs, genes.rows, design, settings, notes)
    if (longest := max(condition.count for condition in conditions.values())) < _FEW_TRANSITIONS:
        notes.say(
            f"No condition has more than {longest} steps in time, which is little evidence: "
            "expect low probabilities, and treat their order as a shortlist."
        )

    method = ExactMethod(genes, list(conditions.values()), settings)
    with using(workers) as pool:
        pool.admit(method.cost.estimate())
        pairs = genes.pairs()
        outputs = Outputs(method.run(pairs, pool), genes, pairs, conditions, list(design.series))

    networks = outputs.networks()
    summary = _summarise(genes, networks, settings.depth)
    summary["input_scale"] = logs.scale
    if (chance := summary["prior_edge_probability"]) > LIKELY / 2:
        notes.say(
            f"With so few regulators, an edge has a probability of {chance:.2g} before any data. "
            "Trust only those far above that."
        )
    return InferenceResult(
        analysis=INFER.name,
        headline=_headline(summary, networks[HYPERNETWORK]),
        options=settings.as_dict(),
        inputs=convert.digests(inputs),
        summary=summary,
        notices=tuple(notes.notices),
        networks=networks,
        tables={
            "edges": edges_table(networks),
            "parent_sets": outputs.parent_sets(),
            "conditions": outputs.conditions(),
            "genes": outputs.genes(),
            "dropped": notes.dropped_table(),
            **({"chains": outputs.chains(settings.depth)} if settings.chains else {}),
        },
    )


def _summarise(genes: Selection, networks: dict[str, Network], depth: int) -> dict[str, Any]:
    counts = [count for count in genes.candidate_counts.tolist() if count]
    # With no data the hypernetwork's sets are equally likely, and this many parents are expected.
    parents = math.fsum(n * set_count(n - 1, depth - 1) / set_count(n, depth) for n in counts)
    likely = {name: n.edges["weight"][n.edges["weight"] >= LIKELY] for name, n in networks.items()}
    return {
        "genes": len(genes.names),
        "targets": int(genes.is_target.sum()),
        "regulators": int(genes.is_regulator.sum()),
        "conditions": len(networks) - 1,
        "possible_edges": sum(counts),
        "prior_edge_probability": parents / sum(counts),
        "likely_edges": {name: len(weights) for name, weights in likely.items()},
        "expected_false_edges": {name: math.fsum(1 - weights) for name, weights in likely.items()},
    }


def _headline(summary: dict[str, Any], shared: Network) -> str:
    *ends, weight, _ = shared.edges.iloc[0]
    regulator, target = (shared.nodes["symbol"][gene] or gene for gene in ends)
    return (
        f"hCSI on {counted(summary['genes'], 'gene')} in "
        f"{counted(summary['conditions'], 'condition')}. The hypernetwork has "
        f"{counted(summary['likely_edges'][HYPERNETWORK], 'edge')} of probability {LIKELY} or "
        f"more. Its best is {regulator} -> {target}, at {weight:.2f}, where chance is "
        f"{summary['prior_edge_probability']:.2g}."
    )
