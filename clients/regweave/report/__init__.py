"""Figures, and the HTML report that holds them."""

from regweave.report._frame import report_files

__all__ = ["report_files"]
