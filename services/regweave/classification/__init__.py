"""Which genes a regulator controls: binding-site consensus, the regulon model and GRADIS."""

from regweave.classification._classify import classify
from regweave.classification._consensus import consensus
from regweave.contract.classification import ClassifyResult, ConsensusResult

__all__ = ["ClassifyResult", "ConsensusResult", "classify", "consensus"]
