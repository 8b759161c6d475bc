"""Writes a result, and tells the user about it."""

from collections.abc import Mapping
from functools import partial

import click

from regweave.contract.errors import RegweaveError, some
from regweave.contract.result import Result
from regweave.formats import ResultFolder


def deliver(
    result: Result,
    folder: ResultFolder,
    command: str,
    timings: Mapping[str, float],
    *,
    report: bool,
    archive: bool,
) -> None:
    """Write the files. Notices go to standard error, and the summary to standard output."""
    render = None
    if report:
        from regweave.report import report_files

        render = partial(report_files, result, command)
    details = {"command": command, "timings": {k: round(v, 3) for k, v in timings.items()}}
    files = folder.save(result, report=render, details=details, archive=archive)
    for notice in result.notices:
        click.echo(f"Note: {notice}", err=True)
    click.echo(result.headline)
    pages = [f" Open {folder.path / name}" for name in files if name.endswith("report.html")]
    click.echo(f"Wrote {len(files)} files to {folder.path}.{''.join(pages)}")
    if result.failures:
        raise RegweaveError(f"The results lack what failed: {some(result.failures)}.")
