"""`berth plan`."""

from __future__ import annotations

import sys
from typing import Any

import click

from berth.api.plan import plan
from berth.cli.destinations import check_destinations, choose_format
from berth.cli.options import FILE, cluster_options, fail_on_option, format_option, output_option, path_options
from berth.cli.output import emit, print_error, progress_line, result_paint
from berth.model.findings import Severity
from berth.report.plan import render_plan, render_plan_json

_FORMATS = ("text", "json", "html")


@click.command("plan", short_help="What would a change to the cluster do to the workloads?")
@click.argument("paths", nargs=-1, type=FILE, metavar="[PATH]...")
@click.option("--upgrade", metavar="VERSION", help="Upgrade Kubernetes, minor by minor.")
@click.option("--drain", multiple=True, metavar="NODES", help="Cordon these nodes and evict their pods.")
@click.option("--label", nargs=2, multiple=True, metavar="NODES KEY=VALUE|KEY-", help="Set or remove a label.")
@click.option("--taint", nargs=2, multiple=True, metavar="NODES KEY[=VALUE]:EFFECT|KEY-", help="Set or remove a taint.")
@click.option("--default-node-selector", metavar="SELECTOR", help="Set the API server's default node selector.")
@click.option("--to-vars", type=FILE, metavar="FILE", help="Switch to these variables.")
@click.option("--to-inventory", type=FILE, metavar="PATH", help="Switch to this Kubespray inventory.")
@cluster_options
@path_options
@format_option(_FORMATS)
@output_option()
@fail_on_option
@click.option("--all-nodes", is_flag=True, help="List every gained and lost node in JSON, not the first 20.")
def command(
    paths: tuple[str, ...], format_: str | None, output: str | None, all_nodes: bool, fail_on: Severity, **options: Any
) -> None:
    """What would a change to the cluster do to the workloads?

    Judges the PATHs and the cluster's own workloads before and after, and shows what differs. Changes combine.
    NODES is a node's name or a label selector. Nothing in the cluster is changed.

    Exits 1 if a verdict gets worse, or the evicted pods cannot all be placed.
    """
    check_destinations([output], paths, options)
    format_ = choose_format(format_, output, _FORMATS)
    with progress_line() as progress:
        result = plan(paths, progress=progress, **options)
    for error in result.errors:
        print_error(error)
    if format_ == "html":
        from berth.report.html import render_plan_html

        emit(render_plan_html(result), output)
    else:
        emit(
            render_plan_json(result, all_nodes) if format_ == "json" else render_plan(result, result_paint(output)),
            output,
        )
    sys.exit(result.exit_code(fail_on))
