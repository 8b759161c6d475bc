"""Networks from time courses: hierarchical causal structure identification (hCSI)."""

from regweave.contract.inference import InferenceResult
from regweave.inference._infer import infer
from regweave.inference._threshold import threshold

__all__ = ["InferenceResult", "infer", "threshold"]
