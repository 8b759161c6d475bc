"""Unlabelled samples on a cycle: the ring model, CYCLOPS, and cosinor tests."""

from regweave.contract.ordering import OrderResult, PhaseResult, Verdict
from regweave.ordering._order import order
from regweave.ordering._phase import phase

__all__ = ["OrderResult", "PhaseResult", "Verdict", "order", "phase"]
