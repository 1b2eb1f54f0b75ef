"""An explanation as text or JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from berth.model.origin import Location
from berth.model.wording import count
from berth.report.diagnostics import fix_steps, render_findings
from berth.report.json import MOST_NODES, SCHEMA, dump, error_data, finding_data, suppressed_data, workload_data
from berth.report.terminal import PLAIN, Paint, display_width
from berth.report.text import count_suppressed, render_unchecked
from berth.rules.explanation import Explanation
from berth.rules.no_node import NODE_TOPICS

_MOST_GROUPS = 12
_WIDEST_PADDED = 90
_STATUS_STYLES = {"in": "fits", "maybe": "unknown", "stranded": "pending", "out": "dim"}

# Each cell is a text and its style.
_Row = Sequence[tuple[str, str]]


def render_explanation(explanation: Explanation, paint: Paint = PLAIN) -> str:
    workload = explanation.workload
    head = paint(f"{workload.kind} {workload.namespace}/{workload.name}: ", "bold") + paint(
        workload.verdict, workload.verdict
    )
    where = f"{workload.source}, on " if workload.source else "on "
    sections = {
        "The pod as far as admission got" if workload.verdict == "rejected" else "The pod after admission": list(
            _settings(explanation)
        ),
        "From all nodes to the feasible ones": list(_funnel(explanation)),
        "Nodes": list(_groups(explanation)),
        "To use more nodes"
        if workload.verdict in ("fits", "partial")
        else "The smallest changes that let it run": list(_changes(explanation)),
    }
    blocks = [f"{head}\n{paint(f'{where}{explanation.cluster}, Kubernetes {explanation.kube_version}', 'dim')}\n"]
    blocks += [f"{paint(title, 'bold')}\n{_table(rows, paint)}" for title, rows in sections.items() if rows]
    # The sections above say all that a finding would about the nodes.
    findings = (
        replace(each, notes=tuple(n for n in each.notes if n.partition(":")[0] not in NODE_TOPICS))
        for each in explanation.findings
    )
    tail = render_findings(findings, paint) + render_unchecked(explanation.unchecked, paint)
    if explanation.suppressed:
        tail += paint(f"Findings: {count_suppressed(explanation.suppressed)}", "dim")
    return "\n".join([*blocks, tail]).rstrip("\n") + "\n"


def render_explanation_json(explanation: Explanation, all_nodes: bool = False) -> str:
    def origin(location: Location | None, added_by: str) -> dict[str, Any]:
        return {"file": location and location.file, "line": location and location.line, "addedBy": added_by or None}

    most = None if all_nodes else MOST_NODES
    return dump(
        {
            "schema": SCHEMA,
            "kubeVersion": explanation.kube_version,
            "workloads": [workload_data(explanation.workload, all_nodes)],
            "pod": [
                {"field": each.field, "value": each.value, **origin(each.location, each.added_by)}
                for each in explanation.settings
            ],
            "funnel": [
                {
                    "plugin": each.plugin,
                    "need": each.need,
                    "nodeCount": each.left,
                    **origin(each.location, each.added_by),
                }
                for each in explanation.funnel
            ],
            "groups": [
                {
                    "status": each.status,
                    "nodeCount": len(each.nodes),
                    "nodes": each.nodes[:most],
                    "reasons": each.reasons,
                }
                for each in explanation.groups
            ],
            "cures": [{"edits": each.edits, "nodeCount": each.node_count} for each in explanation.changes],
            "findings": [finding_data(each) for each in explanation.findings],
            "suppressed": [suppressed_data(each) for each in explanation.suppressed],
            "unchecked": list(explanation.unchecked),
            "errors": [error_data(each) for each in explanation.errors],
        }
    )


def _settings(explanation: Explanation) -> Iterator[_Row]:
    previous = ""
    for each in explanation.settings:
        yield (
            ("" if each.field == previous else each.field, ""),
            (each.value, ""),
            (_origin(each.location, each.added_by), "dim"),
        )
        previous = each.field


def _funnel(explanation: Explanation) -> Iterator[_Row]:
    before = explanation.node_count
    width = len(f"{before:,}")
    if explanation.groups:
        yield (f"{before:,}", "bold"), ("", ""), ("all nodes", "")
    for each in explanation.funnel:
        lost = f"-{before - each.left:,}" if each.left < before else ""
        yield (
            (f"{each.left:>{width},}", "bold"),
            (lost, "removed"),
            (each.need, ""),
            (_origin(each.location, each.added_by), "dim"),
        )
        before = each.left


def _groups(explanation: Explanation) -> Iterator[_Row]:
    for each in explanation.groups[:_MOST_GROUPS]:
        first, *others = each.reasons or [""]
        yield (each.status, _STATUS_STYLES[each.status]), (each.title, ""), (first, "")
        yield from ((("", ""), ("", ""), (reason, "")) for reason in others)
    if rest := explanation.groups[_MOST_GROUPS:]:
        nodes = count(sum(len(each.nodes) for each in rest), "more node")
        yield ("", ""), (nodes, "dim"), (f"in {count(len(rest), 'group')}, which --format json lists", "dim")


def _changes(explanation: Explanation) -> Iterator[_Row]:
    for number, each in enumerate(explanation.changes, 1):
        yield (f"{number}.", "bold"), (f"for {each.opens}:", "")
        yield from ((("", ""), (f"  {step}", "")) for edit in each.edits for step in fix_steps(edit))


def _origin(location: Location | None, added_by: str) -> str:
    place = location and (location.set_at or location)
    return ", ".join(filter(None, (added_by and f"added by {added_by}", str(place or ""))))


def _table(rows: Sequence[_Row], paint: Paint) -> str:
    def width(column: int) -> int:
        widths = (display_width(PLAIN(row[column][0])) for row in rows if column < len(row))
        return max((each for each in widths if each <= _WIDEST_PADDED), default=0)

    widths = [width(column) for column in range(max(map(len, rows)))]
    cells = (
        [
            paint(text, style) + " " * (size - display_width(PLAIN(text)))
            for (text, style), size in zip(row, widths, strict=False)
        ]
        for row in rows
    )
    return "".join(f"  {'  '.join(row)}".rstrip() + "\n" for row in cells)
