"""The JSON report. Its fields are a promise: add to them, never rename."""

from __future__ import annotations

import json
from typing import Any

import msgspec

from berth.model.errors import InputError
from berth.model.findings import Finding
from berth.model.origin import Location
from berth.rules.results import Report, Suppressed, WorkloadResult, internals

SCHEMA = 1
MOST_NODES = 20


def render_json(report: Report, all_nodes: bool = False) -> str:
    return dump(
        {
            "schema": SCHEMA,
            "kubeVersion": report.kube_version,
            "workloads": [workload_data(each, all_nodes) for each in report.workloads],
            "findings": [finding_data(each) for each in report.findings],
            "suppressed": [suppressed_data(each) for each in report.suppressed],
            "unchecked": list(report.unchecked),
            "errors": [error_data(each) for each in report.errors],
        }
    )


def dump(data: Any) -> str:
    try:
        text = msgspec.json.format(msgspec.json.encode(data), indent=2).decode()
    except UnicodeError:
        text = ""
    # Escaping the rest keeps a terminal from acting on it. The standard encoder is too slow to use always.
    return (text if text and text.isascii() and "\x7f" not in text else json.dumps(data, indent=2)) + "\n"


def workload_data(result: WorkloadResult, all_nodes: bool = False) -> dict[str, Any]:
    judgement, nodes = internals(result)
    source = result.source
    return {
        "kind": result.kind,
        "namespace": result.namespace,
        "name": result.name,
        "source": {"file": source.file if source else None, "line": source.line if source else None},
        "verdict": result.verdict,
        "nodeSelector": result.node_selector,
        "tolerations": result.tolerations,
        "nodeCount": result.node_count,
        "nodes": nodes.names(judgement.placement.feasible.certain, None if all_nodes else MOST_NODES),
        "message": result.message,
    }


def finding_data(finding: Finding) -> dict[str, Any]:
    location = finding.location
    related = [(each.origin.locate(), each.label) for each in finding.related]
    if location and location.set_at:
        related.insert(0, (location.set_at, "the value is set here"))
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.summary,
        **_place(location),
        "workload": finding.workload,
        "related": [{"message": label, **_place(place)} for place, label in related],
        "notes": list(finding.notes),
        "fix": finding.fix or None,
    }


def suppressed_data(suppressed: Suppressed) -> dict[str, Any]:
    return {**finding_data(suppressed.finding), "by": suppressed.by}


def error_data(error: InputError) -> dict[str, Any]:
    return {"message": error.message, **_place(error.location), "hint": error.hint or None}


def _place(location: Location | None) -> dict[str, Any]:
    return {name: getattr(location, name, None) for name in ("file", "line", "column")}
