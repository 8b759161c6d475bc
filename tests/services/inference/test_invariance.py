"""What must not change a result, down to the last bit."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from regweave.inference import _exact, infer
from regweave.inference.simulation import as_counts, simulate

COURSES = simulate(genes=9, conditions=3, times=8, replicates=3, seed=1).courses
GAPPY = COURSES.mask(np.random.default_rng(0).random(COURSES.shape) < 0.15)


def values(result):
    return result.edges.sort_values(["network", "regulator", "target"], ignore_index=True)


def assert_same(first, second):
    pd.testing.assert_frame_equal(values(first), values(second), check_exact=True)


@pytest.mark.parametrize("replicates", ["independent", "series"])
@settings(max_examples=8)
@given(seed=st.integers(0, 1000))
def test_order_of_rows_and_columns_and_labels_of_replicates(replicates, seed):
    rng = np.random.default_rng(seed)
    shuffled = GAPPY.iloc[rng.permutation(9), rng.permutation(GAPPY.shape[1])]
    shuffled = shuffled.rename(columns=dict(enumerate(rng.permutation(list("xyz")), 1)), level=2)
    options = {"replicates": replicates, "chains": True, "samples": 2520}
    first, second = infer(GAPPY, **options), infer(shuffled, **options)
    assert_same(first, second)
    assert (
        list(second.hypernetwork.index) == list(second.hypernetwork.columns) == list(shuffled.index)
    )
    draws = [
        r.tables["chains"].astype(str).query("target == 'G03'").to_numpy() for r in (first, second)
    ]
    assert (draws[0] == draws[1]).all()


def test_replicates_swapped_at_each_time():
    rng = np.random.default_rng(0)
    swapped = COURSES.copy()
    swapped.iloc[:] = rng.permuted(COURSES.to_numpy().reshape(9, -1, 3), axis=2).reshape(9, -1)
    assert_same(infer(COURSES), infer(swapped))
    assert not values(infer(COURSES, replicates="series")).equals(
        values(infer(swapped, replicates="series"))
    )


@pytest.mark.parametrize("workers", [1, 2, 7])
def test_workers_and_the_size_of_tasks_and_blocks(workers, monkeypatch):
    whole = infer(GAPPY, depth=3)
    monkeypatch.setattr(_exact, "TASK_SECONDS", 1e-6 * workers)
    monkeypatch.setattr(_exact, "BLOCK_VALUES", 300 * workers)
    assert_same(whole, infer(GAPPY, depth=3, workers=workers))


def test_choosing_targets_keeps_their_rows_and_every_column():
    whole, part = infer(COURSES), infer(COURSES, targets=["G07", "G02"])
    pd.testing.assert_frame_equal(
        part.hypernetwork, whole.hypernetwork.loc[["G02", "G07"]], check_exact=True
    )


def test_regulators_are_the_same_as_their_allowed_edges():
    regulators = ["G01", "G04", "G05"]
    pairs = [(regulator, target) for regulator in regulators for target in COURSES.index]
    listed = infer(COURSES, regulators=regulators)
    assert_same(listed, infer(COURSES, allowed=pairs))
    assert list(listed.hypernetwork.columns) == regulators


def test_even_steps_are_the_published_model():
    assert_same(infer(COURSES), infer(COURSES, steps="equal"))


def test_counts_in_any_container_and_order():
    counts, sheet = as_counts(COURSES, quiet_genes=300)
    expected = infer(counts, sheet=sheet, top=9)
    mixed = counts.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    assert_same(expected, infer(mixed, sheet=sheet.iloc[::-1], top=9))
    for store in (np.array, sparse.csr_matrix, sparse.csc_matrix):
        data = AnnData(store(counts.T.to_numpy()), sheet.set_index("sample"), counts[[]])
        assert_same(expected, infer(data, top=9))


def test_the_input_is_left_as_it_was():
    before = GAPPY.copy()
    infer(GAPPY)
    pd.testing.assert_frame_equal(GAPPY, before)
