"""Run analyses on a regweave server."""

from regweave.client._client import Client

__all__ = ["Client"]
