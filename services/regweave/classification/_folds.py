"""Groups of genes that must stay together, and their folds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from regweave.classification._arrays import Singles, pieces
from regweave.classification._evidence import Evidence
from regweave.classification._operons import Operons
from regweave.classification._problem import Problem
from regweave.classification._similarity import nearest
from regweave.contract.classification_cost import FOLDS
from regweave.contract.data import Indices
from regweave.contract.workers import Task, Workers

_NEIGHBOURS = 3
_LARGEST_CLUSTER = 20
"""About the longest operon. A larger cluster would be a whole regulon."""


@dataclass(frozen=True)
class Folds:
    """Folds of genes, by whole groups, and folds of regulators."""

    basis: str
    """What the groups are: operons, inferred operons, or co-expression clusters."""
    groups: Indices
    """For each gene. Groups are numbered in order of name."""
    group_names: list[str]
    genes: Indices
    regulators: Indices
    """-1 for one with no known target."""

    @classmethod
    def of(cls, problem: Problem, evidence: Evidence, embedding: Singles, pool: Workers) -> "Folds":
        """Group the genes by the best means that the inputs give, and deal the groups."""
        names = pd.Series(problem.names)
        basis, operons = _operons(problem, evidence, embedding, pool)
        everyone = operons.groups(len(evidence.lexicon.labels))
        groups = everyone[problem.genes]
        titles = names.groupby(groups).min()
        if evidence.operons:
            members = evidence.operons.members
            titles.update(members["operon"].groupby(everyone[members["gene"]]).min())
        table = titles.to_frame("title").assign(first=names.groupby(groups).min())
        table = table.sort_values(["title", "first"])
        groups = table.index.get_indexer(pd.Index(groups)).astype(np.int64)
        degrees = problem.known.sum(axis=1)
        return cls(
            basis,
            groups,
            table["title"].tolist(),
            deal(np.bincount(groups, problem.known.sum(axis=0)))[groups],
            np.where(degrees > 0, deal(degrees), -1),
        )

    def blocks(self, genes: Indices, size: float) -> list[Indices]:
        """Some genes in order of group, in blocks of about this size that split no group."""
        genes = genes[np.argsort(self.groups[genes], kind="stable")]
        opens = np.flatnonzero(np.diff(self.groups[genes], prepend=-1))
        cuts = opens[1:][np.diff(opens // max(int(size), 1)) > 0]
        return np.split(genes, cuts) if len(genes) else []


def _operons(
    problem: Problem, evidence: Evidence, embedding: Singles, pool: Workers
) -> tuple[str, Operons]:
    """The genes that stay together, and what such groups are called.

    A table that lacks most genes lists some operons only, so groups are found for the other genes.
    """
    given = evidence.operons
    if given and 2 * np.isin(problem.genes, given.members["gene"]).sum() >= len(problem.genes):
        return "operons", given
    if evidence.loci:
        basis, found = "inferred operons", Operons.infer(evidence.loci).members
    else:
        basis = "co-expression clusters"
        found = pd.DataFrame({"operon": _clusters(embedding, pool), "gene": problem.genes})
    if given:
        found = pd.concat([given.members, found[~found["gene"].isin(given.members["gene"])]])
    return basis, Operons(found)


def deal(weights: Indices) -> Indices:
    """Folds for items, heaviest first, going 0 to 4, 4 to 0, and so on."""
    turn = np.argsort(np.argsort(-weights, kind="stable")) % (2 * FOLDS)
    return np.minimum(turn, 2 * FOLDS - 1 - turn)


def _clusters(embedding: Singles, pool: Workers) -> Indices:
    """Join each gene to its nearest, and to those of its nearest few that it is also near to.

    Ranks and not a threshold decide, because the size of correlations depends on the experiment.
    The closest are joined first, until a cluster is full.
    """
    _, count, width = embedding.shape
    genes, shared = np.arange(count), pool.share(embedding)
    tasks = (
        Task((shared, own, _NEIGHBOURS), len(own) * count * (2.5e-11 * width + 2e-9))
        for own in pieces(genes, 8e6 / count)
    )
    others, alike = map(np.concatenate, zip(*pool.map(nearest, tasks), strict=True))
    linked = (others[others] == genes[:, None, None]).any(axis=2)
    linked[:, 0] = True
    first, rank = np.nonzero(linked)
    order = np.argsort(-alike[first, rank], kind="stable")
    clusters, largest = DisjointSet(range(count)), min(_LARGEST_CLUSTER, max(2, count // 20))
    for a, b in np.column_stack([first, others[first, rank]])[order].tolist():
        if clusters.subset_size(a) + clusters.subset_size(b) <= largest:
            clusters.merge(a, b)
    return np.array([clusters[gene] for gene in range(count)])
