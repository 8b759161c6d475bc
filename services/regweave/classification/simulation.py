"""A simulated bacterium whose regulations are all known."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regweave.contract.data import Data, Floats, Table

_SEQID = "chromosome"
_GENE, _SPACER, _PROMOTER, _SITE = 450, 30, 700, 14


class Simulation(NamedTuple):
    """What a laboratory might have, with the answer."""

    expression: Table
    """Logs: genes by samples."""
    known: Table
    """`regulator, target`: part of the truth."""
    truth: Table
    genes: Table
    """The annotation of one circular sequence."""
    operons: Table
    sites: Table
    """`regulator, start, end`: the sites behind the known pairs, as a curated source."""
    peaks: dict[str, Table]
    """For every third regulator, and the last: most of its sites, and some false ones."""
    genome: dict[str, str]
    motifs: Table


def simulate(
    *,
    genes: int = 400,
    regulators: int = 12,
    samples: int = 80,
    regulon: float = 10,
    known: float = 0.7,
    noise: float = 1.0,
    seed: int = 0,
) -> Simulation:
    """Simulate operons that follow the hidden activities of the regulators that bind them.

    Args:
        genes: How many genes, in operons of two on average.
        regulators: How many of them regulate. The last has no known target.
        samples: How many samples.
        regulon: How many operons a typical regulator controls.
        known: The share of those that is known.
        noise: Each operon's own variation, in units of a regulator's effect.
        seed: Seed of the random numbers.
    """
    rng = np.random.default_rng(seed)
    operon = np.cumsum(np.append(0, rng.random(genes - 1) < 0.5))
    annotation, members, promoters = _layout(operon, rng)
    names, count = annotation["name"].to_numpy(), len(promoters)
    chosen = np.sort(rng.choice(genes, regulators, replace=False))
    sizes = np.clip(regulon * rng.lognormal(0, 0.5, regulators), 3, count / 3).astype(int)
    by = np.repeat(np.arange(regulators), sizes)
    bound = np.concatenate([rng.choice(count, size, replace=False) for size in sizes])
    starts = promoters[bound] + rng.integers(20, 460, len(bound))
    links = pd.DataFrame({"regulator": names[chosen][by], "operon": bound, "start": starts})
    links = links.assign(
        end=starts + _SITE - 1, known=(rng.random(len(by)) < known) & (by < by[-1])
    )

    activities = rng.normal(size=(regulators, samples))
    levels = noise * rng.normal(size=(count, samples))
    levels += rng.normal(0, 0.4, (count, 3)) @ rng.normal(size=(3, samples))
    effects = rng.choice([-1, 1], regulators)[by] * rng.uniform(0.3, 1.2, len(by))
    np.add.at(levels, bound, effects[:, None] * activities[by])
    logs = levels[operon] + rng.normal(0, 0.5, (genes, samples))
    logs[chosen] += 0.7 * activities
    logs = rng.normal(9, 1, (genes, 1)) + 0.5 * logs

    frequencies = rng.dirichlet(np.full(4, 0.25), (regulators, _SITE))
    bases = rng.integers(0, 4, annotation["length"].iloc[0], np.uint8)
    drawn = (rng.random((len(by), _SITE, 1)) > frequencies[by].cumsum(axis=2)[:, :, :3]).sum(axis=2)
    drawn = np.where(rng.random((len(by), 1)) < 0.5, drawn, 3 - drawn[:, ::-1])
    bases[starts[:, None] - 1 + np.arange(_SITE)] = drawn

    pairs = links.merge(pd.DataFrame({"operon": operon, "target": names}))
    pairs = pairs[pairs["regulator"] != pairs["target"]]
    motifs = pd.DataFrame((30 * frequencies).round().reshape(-1, 4), columns=list("ACGT"))
    return Simulation(
        pd.DataFrame(
            logs.round(3), pd.Index(names, name="gene"), [f"S{k + 1:03}" for k in range(samples)]
        ),
        pairs.loc[pairs["known"], ["regulator", "target"]].reset_index(drop=True),
        pairs[["regulator", "target"]].reset_index(drop=True),
        annotation,
        members,
        links.loc[links["known"], ["regulator", "start", "end"]].reset_index(drop=True),
        {
            names[chosen[k]]: _peaks(starts[by == k], len(bases), rng)
            for k in sorted({*range(0, regulators, 3), regulators - 1})
        },
        {_SEQID: bases.tobytes().translate(bytes.maketrans(bytes(range(4)), b"ACGT")).decode()},
        motifs.assign(regulator=np.repeat(names[chosen], _SITE)),
    )


def _layout(operon: Any, rng: np.random.Generator) -> tuple[Table, Table, Any]:
    """The annotation, the operons, and where the 500 bases before each operon begin."""
    genes, sizes = len(operon), np.bincount(operon)
    forward, first = rng.random(len(sizes)) < 0.5, np.cumsum(sizes) - sizes
    starts = np.arange(genes) * (_GENE + _SPACER) + (2 * operon + 1) * _PROMOTER
    ends, within = starts + _GENE - 1, np.arange(genes) - first[operon]
    annotation = pd.DataFrame(
        {
            "id": [f"SIM_{k + 1:05}" for k in range(genes)],
            "name": [f"g{k + 1:03}" for k in range(genes)],
            "seqid": _SEQID,
            "start": starts,
            "end": ends,
            "strand": np.where(forward[operon], "+", "-"),
            "length": ends[-1] + _PROMOTER,
            "circular": True,
        }
    )
    members = {
        "operon": [f"op{k + 1:03}" for k in operon],
        "gene": annotation["name"],
        "position": np.where(forward[operon], within + 1, sizes[operon] - within),
    }
    promoters = np.where(forward, starts[first] - 500, ends[first + sizes - 1] + 1)
    return annotation, pd.DataFrame(members), promoters


def _peaks(starts: Any, length: int, rng: np.random.Generator) -> Table:
    true = starts[rng.random(len(starts)) < 0.7] + _SITE // 2
    summits = np.append(true, rng.integers(200, length - 200, len(starts)))
    signal: Floats = rng.lognormal(1.5 + (np.arange(len(summits)) < len(true)), 0.5).round(2)
    table = pd.DataFrame({"seqid": _SEQID, "position": summits, "signal": signal})
    return table.sort_values("position", ignore_index=True)


def as_gff(genes: Table) -> str:
    """A simulation's annotation as GFF3."""
    length = genes["length"].iloc[0]
    lines = ["##gff-version 3", f"##sequence-region {_SEQID} 1 {length}"]
    lines.append(f"{_SEQID}\t.\tregion\t1\t{length}\t.\t+\t.\tID={_SEQID};Is_circular=true")
    lines += [
        f"{_SEQID}\t.\tgene\t{g['start']}\t{g['end']}\t.\t{g['strand']}\t.\t"
        f"ID={g['id']};Name={g['name']};locus_tag={g['id']}"
        for g in genes.to_dict("records")
    ]
    return "\n".join(lines) + "\n"


def as_narrow_peak(regulator: str, peaks: Table) -> str:
    """Peaks as MACS writes them."""
    return "".join(
        f"{seqid}\t{summit - 101}\t{summit + 100}\t{regulator}_peak_{k}\t"
        f"0\t.\t{signal}\t-1\t-1\t100\n"
        for k, (seqid, summit, signal) in enumerate(peaks.itertuples(index=False), 1)
    )


def _as_jaspar(motifs: Table) -> str:
    return "".join(
        f">{name}\n" + "".join(f"{b} [ {' '.join(f'{n:g}' for n in own[b])} ]\n" for b in "ACGT")
        for name, own in motifs.groupby("regulator")
    )


def example(seed: int) -> tuple[dict[str, Data | str], list[str]]:
    """The files of `regweave example classification`, and commands to try in their folder."""
    data = simulate(seed=seed)
    peaks = {name: data.peaks[name] for name in [*data.peaks][-3:]}
    files: dict[str, Data | str] = {
        "expression.csv": data.expression.reset_index(),
        "known.tsv": data.known,
        "genes.gff": as_gff(data.genes),
        "operons.tsv": data.operons,
        "sites.tsv": data.sites,
        **{f"{name}.narrowPeak": as_narrow_peak(name, own) for name, own in peaks.items()},
        "genome.fna": "\n".join([f">{_SEQID}", *re.findall(".{1,80}", data.genome[_SEQID]), ""]),
        "motifs.jaspar": _as_jaspar(data.motifs),
        "truth.tsv": data.truth,
    }
    evidence = "--genes genes.gff --operons operons.tsv --source curated=sites.tsv "
    evidence += (
        "".join(f"--peaks {name}={name}.narrowPeak " for name in peaks) + "--genome genome.fna"
    )
    classify = "regweave classify expression.csv --known known.tsv"
    return files, [
        f"regweave consensus {evidence} --motifs motifs.jaspar -o consensus",
        f"{classify} {evidence} -o results",
        f"{classify} --evidence consensus/consensus.tsv --model gradis --protocol balanced "
        "-o published",
    ]
