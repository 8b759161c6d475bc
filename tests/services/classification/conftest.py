import pytest

from regweave.classification.simulation import simulate


@pytest.fixture(scope="session")
def data():
    return simulate(genes=200, regulators=8, samples=40, seed=1)
