"""One classification: what its models share, and their predictions."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from regweave.classification import _gradis, _similarity
from regweave.classification._arrays import Singles
from regweave.classification._consensus import votes_of
from regweave.classification._evidence import Evidence
from regweave.classification._features import Fixed
from regweave.classification._folds import Folds
from regweave.classification._gradis import Election
from regweave.classification._loci import place
from regweave.classification._motif_scores import MotifScores
from regweave.classification._problem import Problem
from regweave.classification._regulon import Regulon, Setting
from regweave.classification._svm import Space
from regweave.contract.classification import MOTIFS, ClassifyOptions
from regweave.contract.data import Floats, Indices, Mask
from regweave.contract.workers import Task, Workers


class Run:
    """Each part is made when it is first needed, and once."""

    def __init__(
        self,
        problem: Problem,
        evidence: Evidence,
        motifs: MotifScores,
        independent: Sequence[str],
        clusters: int,
        options: ClassifyOptions,
        pool: Workers,
    ) -> None:
        self.problem, self.evidence, self.motifs = problem, evidence, motifs
        self.independent, self.options, self.pool = independent, options, pool
        self._clusters = clusters
        evidence.scan(pool, motifs.vias)
        self._supported = problem.among_candidates(evidence.pairs(evidence.assigned()))
        pairs, self.votes = votes_of(self._supported, len(evidence.sources))
        self.supported: Indices = (
            pairs["regulator"] * len(problem.genes) + pairs["gene"]
        ).to_numpy()
        """The pairs with support, in order. `votes` has the sources of each."""
        self.support = np.zeros(problem.known.shape, np.int16)
        self.support.flat[self.supported] = self.votes.sum(axis=1)
        seconds = 4e-10 * problem.values.size * min(problem.values.shape)
        ((embedding,),) = pool.map(
            _similarity.embed, [Task((pool.share(problem.values),), seconds)]
        )
        self.embedding = pool.share(embedding)
        self.folds = Folds.of(problem, evidence, self.embedding, pool)

    @cached_property
    def places(self) -> Floats:
        """See `Fixed.places`."""
        if not (loci := self.evidence.loci):
            return np.zeros((0, 0))
        middles = place(loci.sequence, (loci.start + loci.end) // 2)
        turns = np.where(loci.circular, loci.lengths, np.inf)[loci.sequence]
        known = np.column_stack([[middles, turns], [np.nan, np.inf]])
        places: Floats = known[:, np.minimum(self.problem.genes, len(loci))]
        return places

    @cached_property
    def setting(self) -> Setting:
        """What the regulon model needs."""
        problem, pool = self.problem, self.pool
        seconds = 5e-11 * len(problem.regulators) * self.embedding[0].size
        (moments,) = pool.map(
            _similarity.moments, [Task((self.embedding, problem.regulators), seconds)]
        )
        fixed = Fixed._make(
            map(pool.share, (self.embedding, problem.regulators, *moments, self.places))
        )
        sources = [name for name in self.independent if name != MOTIFS or not self.motifs.given]
        signals = np.zeros((len(sources), *problem.known.shape), np.uint8)
        for plane, name in zip(signals, sources, strict=True):
            own = self._supported[self._supported["source"] == self.evidence.sources.index(name)]
            # Experiments differ in depth, so a signal counts against its regulator's strongest.
            shares = own["signal"] / own.groupby("regulator")["signal"].transform("max")
            plane[own["regulator"], own["gene"]] = 1 + np.round(254 * shares.fillna(1).clip(0, 1))
        return Setting(problem, self.folds, fixed, signals, self.motifs, pool, self.options.seed)

    @cached_property
    def regulon(self) -> Regulon:
        """The regulon model on all the known pairs."""
        return Regulon(self.setting, self.problem.known, cold=False)

    @cached_property
    def space(self) -> Space:
        """GRADIS's features."""
        return _gradis.profile_space(self.problem, self._clusters, self.options, self.pool)

    def elect(self, pairs: Mask) -> Election:
        """GRADIS's voters, trained on some of the pairs."""
        known = self.problem.known
        unlabelled = pairs & self.problem.candidates & ~known
        return Election(self.pool, self.space, pairs & known, unlabelled, self.options)

    @cached_property
    def election(self) -> Election:
        """The voters on all pairs."""
        election = self.elect(self.problem.candidates)
        if self.options.all_votes:
            election.vote(
                np.flatnonzero(self.problem.candidates & ~self.problem.known), lazily=False
            )
        return election

    def classes(self, election: Election, least: int) -> tuple[Indices, Indices]:
        """The final machine's classes, where this much support rescues a pair. 0 is no filter."""
        rescues = self.support >= least if least else np.zeros_like(self.support, bool)
        return election.classes(rescues, self.options.rescued == "promote")

    @property
    def min_support(self) -> int:
        """The filter of GRADIS's predictions."""
        return self.options.min_support or min(1, len(self.evidence.sources))

    def predict(self) -> Singles:
        """Every pair's score."""
        known = self.problem.known
        if self.options.model == "gradis":
            classes = self.classes(self.election, self.min_support)
            self.election.vote(self.supported[~known.ravel()[self.supported]])
            ((space, machine),) = _gradis.fit(self.pool, self.space, [classes])
            return _gradis.decide(self.pool, space, machine, np.arange(known.size)).reshape(
                known.shape
            )
        scores = np.zeros(known.shape, np.float32)
        self.regulon.predict(scores)
        del self.regulon
        if not known.any(axis=1).all():
            Regulon(self.setting, known, cold=True).predict(scores)
        return scores
