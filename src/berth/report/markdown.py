"""Markdown, for a pull request's comment or a job's summary.

Users' text goes in code spans and blocks, the only places where a code host makes no link or mention of it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from berth.model.findings import VERDICTS
from berth.report.diagnostics import by_cause, render_error, render_findings
from berth.report.terminal import inert
from berth.report.text import count_remaining, summary
from berth.rules.results import Report, WorkloadResult

# In characters. Together they stay within the 65,536 of a comment on GitHub.
_ROOM_FOR_FINDINGS, _ROOM_FOR_OTHERS = 36_000, 8_000


def render_markdown(report: Report) -> str:
    title = "the check is incomplete" if report.errors else count_remaining(report)
    blocks = [f"## berth: {title}", _code(summary(report))]
    if report.errors:
        errors = (_fenced(render_error(each)) for each in report.errors)
        blocks += ["### Unreadable inputs", _as_many_as_fit(errors, len(report.errors), _ROOM_FOR_OTHERS)]
    if unfit := [each for verdict in VERDICTS for each in report.workloads if each.verdict == verdict != "fits"]:
        rows = _as_many_as_fit(map(_row, unfit), len(unfit), _ROOM_FOR_OTHERS)
        blocks.append(f"| Workload | Verdict | Nodes | Source |\n| --- | --- | --: | --- |\n{rows}")
    if groups := by_cause(report.findings):
        findings = (_fenced(render_findings(each)) for each in groups)
        blocks += ["### Findings", _as_many_as_fit(findings, len(groups), _ROOM_FOR_FINDINGS)]
    if report.unchecked:
        items = (f"- {_code(each)}" for each in report.unchecked)
        blocks += ["### Not checked", _as_many_as_fit(items, len(report.unchecked), _ROOM_FOR_OTHERS)]
    return "\n\n".join(blocks) + "\n"


def _row(result: WorkloadResult) -> str:
    source = result.source
    cells: Sequence[str] = (
        _code(f"{result.kind} {result.namespace}/{result.name}"),
        result.verdict,
        f"{result.node_count:,}",
        _code(f"{source.file}:{source.line}" if source.line else source.file) if source else "",
    )
    return "| " + " | ".join(each.replace("|", r"\|") for each in cells) + " |"


def _as_many_as_fit(parts: Iterable[str], total: int, room: int) -> str:
    def fitting(room: int) -> Iterator[str]:
        for done, part in enumerate(parts):
            if (room := room - len(part) - 1) < 0:
                yield f"\nAnd {total - done:,} more, which `--format html` and `--format json` list."
                return
            yield part

    return "\n".join(fitting(room))


def _ticks(text: str, least: int) -> str:
    return "`" * max(least, *(len(run) + 1 for run in re.findall("`*", text)))


def _code(text: str) -> str:
    ticks = _ticks(text, 1)
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{inert(text)}{pad}{ticks}"


def _fenced(text: str) -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}text\n{text.rstrip()}\n{ticks}"
