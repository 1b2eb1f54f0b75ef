"""`berth check`."""

from __future__ import annotations

import sys
from typing import Any

import click

from berth.api.check import check
from berth.cli.options import FILE, cluster_options, output_option, path_options
from berth.cli.output import emit, print_error, progress_line, result_paint
from berth.model.findings import SEVERITIES, Severity
from berth.report.json import render_json
from berth.report.text import render_text


@click.command("check", short_help="Will each workload be admitted, and where can it run?")
@click.argument("paths", nargs=-1, type=FILE, metavar="[PATH]...")
@cluster_options
@path_options
@click.option("--matrix", is_flag=True, help="One table of workloads against versions and distributions.")
@click.option("--format", "format_", type=click.Choice(["text", "json"]), default="text", show_default=True)
@output_option()
@click.option("--all-nodes", is_flag=True, help="List every feasible node in JSON, not the first 20.")
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES),
    default="error",
    show_default=True,
    help="The least severity that exits 1.",
)
def command(
    paths: tuple[str, ...],
    matrix: bool,
    format_: str,
    output: str | None,
    all_nodes: bool,
    fail_on: Severity,
    **options: Any,
) -> None:
    """Will each workload be admitted, and where can it run?

    PATH is a manifest, a folder, a Helm chart, a kustomization, or - for standard input. With no PATH, the
    cluster's own workloads are checked. With no cluster, a built-in reference cluster stands in.
    """
    if matrix:
        from berth.cli.matrix import run_matrix

        sys.exit(run_matrix(paths, options, format_, output, fail_on))
    with progress_line() as progress:
        report = check(paths, progress=progress, **options)
    for error in report.errors:
        print_error(error)
    emit(render_json(report, all_nodes) if format_ == "json" else render_text(report, result_paint(output)), output)
    sys.exit(report.exit_code(fail_on))
