"""GRADIS as one would first write it, with scikit-learn."""

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def features(profiles, regulators, pairs):
    """The distances between a pair's points, one point for each centroid."""
    rows, genes = np.divmod(pairs, len(profiles))
    x, y = profiles[regulators[rows]], profiles[genes]
    i, j = np.triu_indices(profiles.shape[1], 1)
    return np.hypot(x[:, i] - x[:, j], y[:, i] - y[:, j])


def plain_svm(positives, negatives, scaler=None):
    """A function that gives decision values. By default it has a scaler of its own."""
    rows = np.vstack([positives, negatives])
    scaler = scaler or StandardScaler().fit(rows)
    labels = np.arange(len(rows)) < len(positives)
    machine = SVC(C=1, gamma=1 / rows.shape[1], tol=1e-3).fit(scaler.transform(rows), labels)
    return make_pipeline(scaler, machine).decision_function
