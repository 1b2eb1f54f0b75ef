"""The formats of a check. Each is imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module

from berth.model.errors import InputError
from berth.model.findings import Severity
from berth.report.json import render_json
from berth.report.terminal import PLAIN, Paint
from berth.report.text import render_text
from berth.rules.results import Report

# Their readers may never see standard error, so they are written even when nothing could be checked.
CI_FORMATS = ("sarif", "junit", "github", "markdown", "html")
FORMATS = ("text", "json", *CI_FORMATS)


def render_report(
    report: Report, format_: str, *, paint: Paint = PLAIN, all_nodes: bool = False, fail_on: Severity = "error"
) -> str:
    if format_ == "text":
        return render_text(report, paint)
    if format_ == "json":
        return render_json(report, all_nodes)
    render: Callable[..., str] = getattr(import_module(f"berth.report.{format_}"), f"render_{format_}")
    return render(report, fail_on) if format_ == "junit" else render(report)


def failed_report(error: InputError) -> Report:
    """Stands for a check that could not start."""
    return Report(kube_version="", cluster="", workloads=(), findings=(), unchecked=(), errors=[error])
