"""The table of workloads against versions and distributions, as text, Markdown and JSON."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from berth.model.findings import FAILED_VERDICTS, Finding
from berth.model.wording import count, listing
from berth.report.diagnostics import render_findings
from berth.report.json import SCHEMA, dump, error_data, finding_data, suppressed_data
from berth.report.terminal import PLAIN, Paint, display_width, inert
from berth.report.text import count_suppressed, render_unchecked
from berth.rules.marks import on_version
from berth.rules.matrix import Matrix, Row, spans

_ABSENT = "-"


class _Layout:
    """The table's lines, and the numbered causes that its cells refer to."""

    def __init__(self, matrix: Matrix) -> None:
        self._matrix = matrix
        self._causes: dict[tuple[object, ...], tuple[int, Finding]] = {}
        self.head = ["Workload", "Kubernetes", *matrix.distributions]
        names = Counter((row.kind, row.namespace, row.name) for row in matrix.rows)
        self.lines = [line for row in matrix.rows for line in self._fold(row, names[row.kind, row.namespace, row.name])]

    @property
    def causes(self) -> list[Finding]:
        """Each is told for many versions, so it names none."""
        return [replace(each, message=f"[{number}] {each.message}", cause="") for number, each in self._causes.values()]

    @property
    def diagnostics(self) -> list[Finding]:
        """A line that fails in several ways is drawn once."""
        first: dict[object, Finding] = {}
        for (key, (number, cause)), titled in zip(self._causes.items(), self.causes, strict=True):
            if drawn := first.get(key[:-1]):
                cure = f"; {cause.fix}" if cause.fix not in ("", drawn.fix) else ""
                note = f"[{number}]: {cause.mark.label or cause.summary}{cure}"
                titled = replace(drawn, notes=(*drawn.notes, note))
            first[key[:-1]] = titled
        return list(first.values())

    def _fold(self, row: Row, namesakes: int) -> Iterator[list[str]]:
        versions = self._matrix.versions
        title = f"{row.kind} {row.namespace}/{row.name}"
        if namesakes > 1 and row.source:
            title += f" ({row.source.file})"
        outcomes = {each: [self._cell(row, each, kind) for kind in self._matrix.distributions] for each in versions}
        for cells, run in groupby(versions, outcomes.__getitem__):
            yield [title, spans(list(run), versions), *cells]
            title = ""

    def _cell(self, row: Row, version: str, distribution: str) -> str:
        if not (cell := row.cells.get((version, distribution))):
            return _ABSENT
        numbers, when = set(), on_version(version)
        for found in cell.findings:
            each = replace(found, message=found.message.replace(when, ""))
            key = (id(row), each.rule, each.severity, each.mark.origin.route, each.summary.replace(when, ""))
            numbers.add(self._causes.setdefault(key, (len(self._causes) + 1, each))[0])
        return cell.verdict + (f" [{','.join(map(str, sorted(numbers)))}]" if numbers else "")


def render_text(matrix: Matrix, paint: Paint = PLAIN) -> str:
    layout = _Layout(matrix)
    lines = [[inert(text) for text in line] for line in (layout.head, *layout.lines)]
    widths = [max(map(display_width, column)) for column in zip(*lines, strict=True)]
    table = ""
    for line in lines:
        styles = ["bold" if line is lines[0] else _style(text) if at > 1 else "" for at, text in enumerate(line)]
        cells = zip(line, styles, widths, strict=True)
        padded = (paint(text, style) + " " * (width - display_width(text)) for text, style, width in cells)
        table += "  ".join(padded).rstrip() + "\n"
    return (
        "".join(render_findings([each], paint) for each in (*layout.diagnostics, *matrix.findings))
        + render_unchecked(matrix.unchecked, paint)
        + f"{table}\n"
        + paint(summary(matrix), ("good", "error", "error")[matrix.exit_code()])
        + "\n"
    )


def render_markdown(matrix: Matrix) -> str:
    layout = _Layout(matrix)
    rows = [layout.head, ["---"] * len(layout.head), *([_escaped(title), *rest] for title, *rest in layout.lines)]
    causes = [
        f"{each.summary} ({each.severity} {each.rule}{f', {each.location}' if each.location else ''})."
        + (f" Fix: {each.fix}" if each.fix else "")
        for each in (*layout.causes, *matrix.findings)
    ]
    unchecked = [*matrix.unchecked, *map(str, matrix.errors)]
    parts = [
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        summary(matrix) + ".",
        "\n".join(f"- {_escaped(each)}" for each in causes),
        "Not checked:\n\n" + "\n".join(f"- {_escaped(each)}" for each in unchecked) if unchecked else "",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def render_json(matrix: Matrix) -> str:
    workloads = [
        {
            "kind": row.kind,
            "namespace": row.namespace,
            "name": row.name,
            "source": {"file": row.source and row.source.file, "line": row.source and row.source.line},
            "cells": [
                {
                    "kubeVersion": version,
                    "distribution": distribution,
                    "verdict": cell.verdict,
                    "findings": [finding_data(each) for each in cell.findings],
                }
                for version in matrix.versions
                for distribution in matrix.distributions
                if (cell := row.cells.get((version, distribution)))
            ],
        }
        for row in matrix.rows
    ]
    return dump(
        {
            "schema": SCHEMA,
            "kubeVersions": list(matrix.versions),
            "distributions": list(matrix.distributions),
            "workloads": workloads,
            "findings": [finding_data(each) for each in matrix.findings],
            "suppressed": [suppressed_data(each) for each in matrix.suppressed],
            "unchecked": list(matrix.unchecked),
            "errors": [error_data(each) for each in matrix.errors],
        }
    )


def summary(matrix: Matrix) -> str:
    seen = [{cell.verdict for cell in row.cells.values()} for row in matrix.rows]
    failing = sum(not each.isdisjoint(FAILED_VERDICTS) for each in seen)
    fitting = seen.count({"fits"})
    unknown = len(seen) - failing - fitting
    parts = [
        f"{fitting:,} {'fits' if fitting == 1 else 'fit'} everywhere" if fitting else "",
        f"{failing:,} {'fails' if failing == 1 else 'fail'} somewhere" if failing else "",
        f"{unknown:,} unknown" if unknown else "",
        f"{count(len(matrix.errors), 'input')} unreadable" if matrix.errors else "",
    ]
    where = f"{listing(matrix.distributions, 9)}, Kubernetes {spans(matrix.versions, matrix.versions)}"
    aside = f"; {count_suppressed(matrix.suppressed)}" if matrix.suppressed else ""
    return f"{count(len(seen), 'workload')} on {where}: {', '.join(filter(None, parts))}{aside}"


def _style(cell: str) -> str:
    return "dim" if cell == _ABSENT else cell.split()[0]


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_<>\[\]|&~$@#:])", r"\\\1", inert(text))
