"""The posterior as named networks and tables, in the user's order of genes and conditions."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from regweave.contract.data import Indices, Network, Table, edge_table, join_names, node_table
from regweave.contract.inference import HYPERNETWORK
from regweave.inference._exact import Summary
from regweave.inference._selection import Selection
from regweave.inference._sets import members_of, subset_table
from regweave.inference._transitions import Transitions, slopes


class Outputs:
    """Labels a `Summary`."""

    def __init__(
        self,
        summary: Summary,
        genes: Selection,
        pairs: Indices,
        conditions: Mapping[str, Transitions],
        order: Sequence[str],
    ) -> None:
        self._summary, self._genes, self._pairs, self._conditions = (
            summary,
            genes,
            pairs,
            conditions,
        )
        self._names = np.array(genes.names, dtype=object)
        position = {name: k for k, name in enumerate([*conditions, HYPERNETWORK])}
        self._networks = {name: position[name] for name in [HYPERNETWORK, *order]}
        self._gene_order = np.argsort(genes.rows)
        self._targets = np.flatnonzero(genes.is_target)
        self._target_order = np.argsort(genes.rows[self._targets])
        self._offsets = np.append(0, np.cumsum(genes.candidate_counts))

    def networks(self) -> dict[str, Network]:
        """The hypernetwork, and then each condition's network. Edges come most probable first."""
        genes, order = self._genes, self._gene_order
        nodes = node_table(self._names, genes.symbols, genes.is_regulator, genes.is_target).iloc[
            order
        ]
        each = [slopes(condition, self._pairs) for condition in self._conditions.values()]
        signs = np.sign([*each, np.sum(each, axis=0)])
        found = {}
        for name, k in self._networks.items():
            ranked = np.argsort(-self._summary.edges[k], kind="stable")
            targets, regulators = self._names[self._pairs[ranked]].T
            weights = self._summary.edges[k, ranked]
            found[name] = Network(nodes, edge_table(regulators, targets, weights, signs[k, ranked]))
        return found

    def _set_names(self, target: int, members: Indices) -> list[str]:
        """Name the sets in the rows of `members`, which count the target's candidates."""
        candidates = self._names[self._pairs[self._offsets[target] : self._offsets[target + 1], 1]]
        return [join_names(candidates[k] for k in row if k >= 0) for row in members.tolist()]

    def parent_sets(self) -> Table:
        """Each target's most probable sets."""
        rows = []
        for name, k in self._networks.items():
            for t in self._target_order:
                target, best = self._targets[t], self._summary.best_probabilities[t, k]
                sets = self._set_names(target, self._summary.best_members[t, k][~np.isnan(best)])
                rows += [(name, self._names[target], *row) for row in zip(sets, best, strict=False)]
        return pd.DataFrame(rows, columns=["network", "target", "parents", "probability"])

    def conditions(self) -> Table:
        """Each condition's temperature, averaged over the targets that have candidates."""
        temperatures = self._summary.temperatures[self._genes.candidate_counts[self._targets] > 0]
        rows = [
            (name, temperatures[:, k].mean(), self._conditions[name].count)
            for name, k in self._networks.items()
            if name != HYPERNETWORK
        ]
        return pd.DataFrame(rows, columns=["condition", "temperature", "transitions"])

    def genes(self) -> Table:
        """The genes that were used."""
        genes = self._genes
        roles = np.array(["", "target", "regulator", "both"], dtype=object)
        table = pd.DataFrame(
            {
                "gene": self._names,
                "symbol": genes.symbols,
                "role": roles[genes.is_target + 2 * genes.is_regulator],
                "response": genes.response,
            }
        )
        return table.iloc[self._gene_order].reset_index(drop=True)

    def chains(self, depth: int) -> Table:
        """One row for each target and draw; a column for each condition, then the hypernetwork."""
        drawn = self._summary.draws
        levels: dict[str, int] = {}
        codes = np.empty(drawn.shape, dtype=np.int32)
        for row, t in enumerate(self._target_order):
            target = self._targets[t]
            sets, which = np.unique(drawn[t], return_inverse=True)
            table = subset_table(int(self._offsets[target + 1] - self._offsets[target]), depth)
            names = self._set_names(target, members_of(table, sets))
            codes[row] = np.array([levels.setdefault(name, len(levels)) for name in names])[which]
        targets = pd.Index(self._names[self._targets[self._target_order]], dtype=object)
        repeated = np.repeat(np.arange(len(targets)), drawn.shape[2])
        columns = {"target": pd.Categorical.from_codes(repeated, targets)}
        for k, name in enumerate([*self._conditions, HYPERNETWORK]):
            columns[f"hcsi_{name}"] = pd.Categorical.from_codes(
                codes[:, k].ravel(), pd.Index(list(levels), dtype=object)
            )
        return pd.DataFrame(columns)


def edges_table(networks: Mapping[str, Network]) -> Table:
    """Every network's edges in one table."""
    table = pd.concat([network.edges for network in networks.values()], ignore_index=True)
    counts = [len(network.edges) for network in networks.values()]
    table.insert(0, "network", np.repeat(np.array(list(networks), dtype=object), counts))
    return table.rename(columns={"weight": "probability"})
