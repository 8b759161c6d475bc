"""Regression on covariates, and principal components. Samples are in columns."""

from typing import NamedTuple

import numpy as np

from regweave.contract.data import Floats


def basis_of(design: Floats) -> Floats:
    """Orthonormal rows with the span of a design's independent rows, the first being ones."""
    centred = design - design.mean(axis=1, keepdims=True)
    centred[0] = 1
    return np.ascontiguousarray(np.linalg.qr(centred.T).Q.T)


def without(design: Floats, values: Floats) -> Floats:
    """What a regression on the design leaves of each row."""
    basis = basis_of(design)
    residual: Floats = values - (values @ basis.T) @ basis
    return residual


def effects_of(design: Floats, values: Floats) -> Floats:
    """Each row's coefficients in a regression on the design."""
    basis = basis_of(design)
    return np.linalg.solve(basis @ design.T, basis @ values.T).T.astype(np.float64)


class Components(NamedTuple):
    """A matrix as `loadings @ scores`, largest component first, and without those that are zero."""

    loadings: Floats
    scores: Floats
    """Orthonormal rows."""

    @classmethod
    def of(cls, values: Floats) -> "Components":
        """By the eigenvectors of the smaller Gram matrix, which is several times an SVD's speed."""
        is_tall = len(values) > values.shape[1]
        variances, vectors = np.linalg.eigh(values.T @ values if is_tall else values @ values.T)
        rank = int((variances > 1e-10 * variances[-1]).sum())
        sizes, vectors = np.sqrt(variances[::-1][:rank]), vectors[:, ::-1][:, :rank]
        if is_tall:
            return cls(values @ vectors, np.ascontiguousarray(vectors.T))
        return cls(vectors * sizes, (vectors / sizes).T @ values)

    @property
    def variances(self) -> Floats:
        """Each component's sum of squares."""
        variances: Floats = (self.loadings**2).sum(axis=0)
        return variances

    def eigengenes(self, frac_var: float, dfrac_var: float, max_dims: int) -> int:
        """How many eigengenes the original's rule keeps, but at least the two of a circle."""
        shares = self.variances / self.variances.sum()
        by_total = 1 + (np.cumsum(shares) <= frac_var).sum()
        by_gain = 1 + (shares[1:] >= dfrac_var).sum()
        return int(max(2, min(by_total, by_gain, max_dims)))
