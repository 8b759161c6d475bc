"""Run analyses on a regweave server."""

from regweave.client._client import Client
from regweave.contract.job import Artifact

__all__ = ["Artifact", "Client"]
