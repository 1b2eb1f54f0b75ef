"""One self-contained page. Python works out what there is to say; the page's script draws a screenful at a time."""

from __future__ import annotations

import json
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING, Any

from berth import __version__
from berth.model.errors import InputError
from berth.model.findings import VERDICTS, Finding
from berth.model.origin import Location
from berth.model.wording import count, listing
from berth.report.diagnostics import by_cause
from berth.report.html.grid import Grid
from berth.report.terminal import inert
from berth.report.text import count_findings, count_remaining, count_suppressed, summary
from berth.rules.results import Report, WorkloadResult

if TYPE_CHECKING:
    from berth.planning.results import Change, Plan

_DIRECTIONS = {"worse": "worse", "unknown": "unknown", "better": "better", "same": "same verdict"}
_REFIT = {"yes": "fit", "no": "cannot all fit", "unknown": "may or may not fit"}


def render_html(report: Report) -> str:
    results = sorted(report.workloads, key=lambda each: (VERDICTS.index(each.verdict), not each.findings))
    grid = Grid(results)
    verdicts = Counter[str](each.verdict for each in results)
    if failing := len(results) - verdicts["fits"] - verdicts["unknown"]:
        headline = f"{failing:,} of {count(len(results), 'workload')} will not run in full"
    elif verdicts["unknown"]:
        headline = f"{verdicts['unknown']:,} of {count(len(results), 'workload')} could not be verified"
    elif results:
        headline = "The workload fits" if len(results) == 1 else f"All {len(results):,} workloads fit"
    else:
        headline = "Nothing was checked"
    facts = (f"On {report.cluster}", f"Kubernetes {report.kube_version}", count_remaining(report))
    page = {
        "command": "check",
        "headline": headline,
        "facts": [each for each in (*facts, count_suppressed(report.suppressed)) if each and report.cluster],
        "steps": [],
        "classes": [[name, name] for name in VERDICTS],
        "rows": [{**_row(each, grid), "class": each.verdict} for each in results],
    }
    return _page(page, grid, summary(report), report.findings, report.unchecked, report.errors)


def render_plan_html(plan: Plan) -> str:
    grid = Grid([each.after for each in plan.changes], [each.before for each in plan.changes])
    total = count(plan.workload_count, "workload")
    if worse := sum(each.direction == "worse" for each in plan.changes):
        headline = f"The change leaves {worse:,} of {total} worse off"
    elif plan.refit and plan.refit.answer == "no":
        headline = "The evicted pods cannot all fit"
    else:
        headline = f"The change touches {f'{len(plan.changes):,}' if plan.changes else 'none'} of {total}"
    version = " → ".join(dict.fromkeys((plan.kube_version, plan.kube_version_after)))
    facts = [f"On {plan.cluster}", f"Kubernetes {version}", count_findings(plan.findings)]
    if refit := plan.refit:
        facts.append(f"replacements for {count(refit.pods, 'evicted pod')} {_REFIT[refit.answer]}")
        facts[-1] += f": {refit.why}" if refit.why else ""
    page = {
        "command": "plan",
        "headline": headline,
        "facts": facts,
        "steps": list(plan.steps),
        "classes": list(_DIRECTIONS.items()),
        "rows": [_change(each, grid) for each in plan.changes],
    }
    return _page(page, grid, headline, plan.findings, plan.unchecked, plan.errors)


def _row(result: WorkloadResult, grid: Grid) -> dict[str, Any]:
    return {
        "id": result.id,
        "kind": result.kind,
        "name": f"{result.namespace}/{result.name}",
        "source": str(result.source or ""),
        "now": grid.state(result),
    }


def _change(change: Change, grid: Grid) -> dict[str, Any]:
    notes = [
        f"{verb} {count(len(nodes), 'node')}: {listing(nodes)}"
        for verb, nodes in (("Loses", change.lost), ("Gains", change.gained))
        if nodes
    ]
    fates = {"replaced": "to be replaced", "lost": "never replaced", "dropped": "no longer wanted there"}
    notes += [f"{count(len(x.nodes), 'pod')} evicted by {x.cause}, {fates[x.fate]}" for x in change.evictions]
    return {**_row(change.after, grid), "class": change.direction, "before": grid.state(change.before), "notes": notes}


def _finding(finding: Finding) -> dict[str, Any]:
    places = []
    notes = list(finding.notes)
    for mark in (finding.mark, *finding.related):
        if location := mark.origin.locate():
            places.append(_place(location, mark.label))
            places += [_place(location.set_at, "the value is set here")] if location.set_at else []
        elif mark.label:
            notes.insert(0, f"cause: {mark.label}")
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "workload": finding.workload,
        "places": places,
        "notes": notes + ([f"fix: {finding.fix}"] if finding.fix else []),
    }


def _error(error: InputError) -> dict[str, Any]:
    return {
        "rule": "unreadable input",
        "severity": "error",
        "message": error.message,
        "workload": None,
        "places": [_place(error.location, "")] if error.location else [],
        "notes": [f"hint: {error.hint}"] if error.hint else [],
    }


def _place(location: Location, label: str) -> dict[str, Any]:
    """`code` is the line before, within and after the mark, cut short: JSON may be all on one line."""
    start = (location.column or 1) - 1
    text, end = location.text, start + location.width
    code = [text[max(start - 40, 0) : start].lstrip(), text[start:end][:160], text[end : end + 40]] if text else None
    return {"at": str(location), "label": label, "code": code}


def _page(
    page: dict[str, Any],
    grid: Grid,
    in_brief: str,
    findings: Sequence[Finding],
    unchecked: Sequence[str],
    errors: Sequence[InputError],
) -> str:
    page |= grid.tables()
    page["findings"] = [*map(_error, errors), *(_finding(each) for group in by_cause(findings) for each in group)]
    page["unchecked"] = list(unchecked)
    if errors:
        page["headline"] = f"Incomplete: {count(len(errors), 'input')} could not be read"
    template, style, script = (
        files(__name__).joinpath(name).read_text(encoding="utf-8") for name in ("page.html", "page.css", "page.js")
    )
    return Template(template).substitute(
        title=escape(f"berth {page['command']}: {page['headline']}"),
        summary=escape(inert(in_brief)),
        version=__version__,
        style=style,
        script=script,
        # The page's policy lets these two run, and nothing be fetched.
        style_hash=_hash(style),
        script_hash=_hash(script),
        data=json.dumps(_inert(page), separators=(",", ":")).replace("<", r"\u003c"),
    )


def _inert(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _inert(each) for key, each in value.items()}
    if isinstance(value, list):  # tuples hold only numbers
        return [_inert(each) for each in value]
    return inert(value) if isinstance(value, str) else value


def _hash(text: str) -> str:
    return "sha256-" + b64encode(sha256(text.encode()).digest()).decode()
