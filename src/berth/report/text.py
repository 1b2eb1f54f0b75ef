"""The text report of a check."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from berth.model.findings import FAILED_VERDICTS, SEVERITIES, Finding
from berth.model.wording import count
from berth.report.diagnostics import render_findings
from berth.report.terminal import PLAIN, Paint
from berth.rules.results import Report, Suppressed

_MEANS = {"baseline": "the baseline", "annotation": "annotation", "variables": "the variables", "flag": "--ignore"}


def render_text(report: Report, paint: Paint = PLAIN) -> str:
    """Input errors are not in it: they belong on standard error."""
    style = ("good", "error", "error")[report.exit_code()]
    return (
        render_findings(report.findings, paint)
        + render_unchecked(report.unchecked, paint)
        + paint(summary(report), style)
        + "\n"
    )


def render_unchecked(unchecked: Sequence[str], paint: Paint = PLAIN) -> str:
    lines = ["Not checked:", *(f"  - {each}" for each in unchecked)]
    return "".join(paint(line, "dim") + "\n" for line in lines) + "\n" if unchecked else ""


def summary(report: Report) -> str:
    if not report.cluster:
        return "Nothing was checked"
    verdicts = Counter[str](each.verdict for each in report.workloads)
    tally = [
        count(verdicts[name], name, "fit" if name == "fits" else name)
        for name in ("fits", *reversed(FAILED_VERDICTS), "unknown")
        if verdicts[name]
    ]
    parts = [
        ", ".join(tally),
        count_remaining(report),
        count_suppressed(report.suppressed),
        f"{count(len(report.errors), 'input')} unreadable" if report.errors else "",
    ]
    subject = f"{count(len(report.workloads), 'workload')} on {report.cluster}, Kubernetes {report.kube_version}"
    return f"{subject}: {'; '.join(filter(None, parts))}"


def count_remaining(report: Report) -> str:
    return "no new findings" if report.suppressed and not report.findings else count_findings(report.findings)


def count_suppressed(suppressed: Iterable[Suppressed]) -> str:
    means = Counter[str](each.by for each in suppressed)
    parts = [f"{means[name]:,} by {words}" for name, words in _MEANS.items() if means[name]]
    if len(parts) == 1:
        return parts[0].replace(" by ", " suppressed by ")
    return f"{means.total():,} suppressed ({', '.join(parts)})" if parts else ""


def count_findings(findings: Iterable[Finding]) -> str:
    severities = Counter(each.severity for each in findings)
    return ", ".join(count(severities[name], name) for name in SEVERITIES if severities[name]) or "no findings"
