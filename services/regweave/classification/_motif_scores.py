"""Motif features, from given matrices or from matrices built without the held-out genes' sites."""

from collections.abc import Sequence

import numpy as np

from regweave.classification._arrays import Singles, matches
from regweave.classification._evidence import Evidence
from regweave.classification._motifs import NARROWEST, WIDEST, Matrix, build_matrices, scan
from regweave.classification._problem import Problem, positions_in
from regweave.contract.data import Indices, Mask
from regweave.contract.workers import Workers

_MARGIN = 100
"""A site this close to a window could still be the reason for a label."""


class MotifScores:
    """Scores genes by the best hit in any window that feeds them."""

    def __init__(self, problem: Problem, evidence: Evidence, curated: Sequence[int]) -> None:
        self._problem, self._evidence = problem, evidence
        regulators = problem.genes[problem.regulators]
        evidence.matrices = [each for each in evidence.matrices if each.regulator in regulators]
        self.given = len(evidence.matrices)
        genes, links = matches(evidence.feeds[1], problem.genes, problem.genes)
        self.vias, self._windows_of = np.unique(evidence.feeds[0][links], return_inverse=True)
        """The genes whose windows feed an expressed gene."""
        self._fed = genes
        self.buildable = 0
        """How many regulators have enough curated sites for a matrix."""
        if not (evidence.genome and evidence.loci):
            return
        sites = evidence.sites().query("source in @curated and regulator in @regulators")
        sites = sites.assign(width=sites["end"] - sites["start"] + 1)
        keys = ["regulator", "sequence", "start", "width"]
        sites = (
            sites[sites["width"].between(NARROWEST, WIDEST)].drop_duplicates(keys).sort_values(keys)
        )
        self._owners, sequences, starts, self._widths = sites[keys].to_numpy().T
        self._bases = evidence.genome.cut(sequences, starts, WIDEST)
        middles = starts + self._widths // 2
        self._near = evidence.loci.holding(sequences, middles, _MARGIN + WIDEST // 2)[:2]
        self.buildable = len(self._built(np.ones(len(sites), bool)))

    def _built(self, kept: Mask) -> list[Matrix]:
        return build_matrices(self._owners[kept], self._widths[kept], self._bases[kept])

    def z_scores(self, pool: Workers, held: Indices, rebuilt: bool, given: bool) -> Singles:
        """One plane of regulators by these genes, or none if there can be no matrix.

        A rebuilt matrix is preferred, and a regulator with no matrix scores 0.
        """
        problem, evidence = self._problem, self._evidence
        rebuilt, matrices = rebuilt and self.buildable > 0, evidence.matrices if given else []
        scores = np.zeros(
            (int(rebuilt or bool(matrices)), len(problem.regulators), len(held)), np.float32
        )
        columns = positions_in(held, self._fed)
        used, windows = np.unique(self._windows_of[columns >= 0], return_inverse=True)
        if rebuilt:
            kept = np.ones(len(self._owners), bool)
            kept[self._near[0][np.isin(self._near[1], self.vias[used])]] = False
            built = self._built(kept)
            owners = {each.regulator for each in built}
            matrices = built + [each for each in matrices if each.regulator not in owners]
        if not (matrices and len(used) and evidence.genome):
            return scores
        best = scan(pool, evidence.windows(self.vias[used]), matrices, evidence.genome.background)[
            0
        ]
        columns = columns[columns >= 0]
        opens = np.flatnonzero(np.diff(columns, prepend=-1))
        rows = positions_in(
            problem.genes[problem.regulators], np.array([m.regulator for m in matrices])
        )
        filled = set()
        for row, of_windows in zip(rows.tolist(), best, strict=True):
            own = np.maximum.reduceat(of_windows[windows], opens)
            if (finite := np.isfinite(own)).any():
                own[~finite] = own[finite].min()  # The mask or a gap leaves no hit.
                own = (own - own[finite].mean()) / max(own[finite].std(), 0.1)
                earlier = scores[0, row, columns[opens]] if row in filled else own
                scores[0, row, columns[opens]] = np.maximum(own, earlier)
                filled.add(row)
        return scores
