"""Measures as an operator would install them."""

from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from regweave.benchmarking import measure, preprocessor


@measure(strength="distance", version="2")
def minkowski(rows, everything, p: float = 1):
    return cdist(rows, everything, "minkowski", p=p)


@measure(strength="signed")
def broken(rows, everything):
    raise ArithmeticError("no luck")


@preprocessor
def differences(values):
    return np.diff(values)


def install(folder, version="1.0"):
    """Make a package of this file in a folder, and return the setting that adds it to a process."""
    record = folder / f"lab_measures-{version}.dist-info"
    record.mkdir(parents=True)
    (folder / "lab_measures.py").write_text(Path(__file__).read_text())
    (record / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: lab-measures\nVersion: {version}\n"
    )
    (record / "entry_points.txt").write_text(
        "[regweave.measures]\nminkowski = lab_measures:minkowski\nbroken = lab_measures:broken\n"
        "[regweave.preprocessors]\ndifferences = lab_measures:differences\n"
    )
    return {"PYTHONPATH": folder}
