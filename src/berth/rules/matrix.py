"""The outcome of a check on many versions and distributions."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

from msgspec import Struct

from berth.model.errors import InputError
from berth.model.findings import Finding, Severity, Verdict, fails
from berth.model.origin import Location
from berth.rules.results import Suppressed


class Cell(Struct, frozen=True):
    verdict: Verdict
    findings: Sequence[Finding]
    source: Location | None


class Row(Struct, frozen=True):
    """One workload. `cells` is keyed by version and distribution, and lacks the versions that do not render it."""

    kind: str
    namespace: str
    name: str
    cells: Mapping[tuple[str, str], Cell]

    @property
    def source(self) -> Location | None:
        return next(iter(self.cells.values())).source


class Matrix(Struct, frozen=True, kw_only=True):
    versions: Sequence[str]  # oldest first
    distributions: Sequence[str]
    rows: Sequence[Row]
    findings: Sequence[Finding]  # about values and variables, so in no cell
    unchecked: Sequence[str]
    errors: Sequence[InputError] = ()
    suppressed: Sequence[Suppressed] = ()  # each once, however many cells had it

    def exit_code(self, fail_on: Severity = "error") -> int:
        in_cells = (each for row in self.rows for cell in row.cells.values() for each in cell.findings)
        return 2 if self.errors else int(any(fails(each.severity, fail_on) for each in (*self.findings, *in_cells)))


def spans(some: Collection[str], versions: Sequence[str]) -> str:
    """`1.19-1.23, 1.30`. A range never takes in a version that was not checked."""
    minors = [int(each.partition(".")[2]) for each in versions if each in some]
    runs = [[minor for _, minor in run] for _, run in groupby(enumerate(minors), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"1.{run[0]}-1.{run[-1]}" if len(run) > 1 else f"1.{run[0]}" for run in runs)
