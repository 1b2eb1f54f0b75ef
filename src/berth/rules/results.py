"""The outcome of a check."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct

from berth.model.errors import InputError
from berth.model.findings import Finding, Severity, Verdict, fails
from berth.model.labels import as_map
from berth.model.origin import Location
from berth.rules.no_node import daemonset_stranded, no_node
from berth.rules.portability import deprecated_label, mixed_os
from berth.rules.rejection import admission_rejected, dropped_field, invalid_placement, misplaced_field
from berth.rules.replicas import replicas_unplaced, rollout_deadlock
from berth.rules.unchecked import unverified
from berth.scheduling.nodes import NodeIndex
from berth.scheduling.placement import Judgement
from berth.scheduling.scheduler import Scheduler

# These account for a verdict other than `fits`. The others stand whatever the verdict.
_VERDICT_RULES = (invalid_placement, admission_rejected, no_node, daemonset_stranded, replicas_unplaced, unverified)
_OTHER_RULES = (misplaced_field, rollout_deadlock, dropped_field, mixed_os, deprecated_label)


class WorkloadResult:
    """One workload's verdict, and its pod as admission leaves it."""

    def __init__(self, judgement: Judgement, scheduler: Scheduler) -> None:
        self._judgement, self._scheduler = judgement, scheduler

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        # A line that an error points at needs no warning as well.
        errors = {each.mark.origin.route for each in self._reasons if each.severity == "error"}
        others = (each for rule in _OTHER_RULES for each in rule(self._judgement, self._scheduler))
        return *self._reasons, *(
            each for each in others if each.severity == "error" or each.mark.origin.route not in errors
        )

    @property
    def message(self) -> str | None:
        """The reason for any verdict but `fits`."""
        return self._reasons[0].summary if self._reasons else None

    @cached_property
    def _reasons(self) -> list[Finding]:
        rules = () if self.verdict == "fits" else _VERDICT_RULES
        return [each for rule in rules for each in rule(self._judgement, self._scheduler)]

    @property
    def id(self) -> str:
        """`Kind/namespace/name`, as in a finding's `workload`."""
        return self._judgement.workload.id

    @property
    def kind(self) -> str:
        return self._judgement.workload.kind

    @property
    def namespace(self) -> str:
        return self._judgement.workload.namespace

    @property
    def name(self) -> str:
        return self._judgement.workload.name

    @property
    def source(self) -> Location | None:
        return self._judgement.workload.origin.locate()

    @property
    def verdict(self) -> Verdict:
        return self._judgement.verdict

    @property
    def node_selector(self) -> dict[str, str]:
        return as_map(self._judgement.admission.pod.node_selector)

    @property
    def tolerations(self) -> list[dict[str, str | int]]:
        return [each.as_api() for each in self._judgement.admission.pod.tolerations]

    @property
    def node_count(self) -> int:
        return self._judgement.placement.feasible.certain.bit_count()

    @property
    def nodes(self) -> list[str]:
        """Those that its first pod could go to; for a DaemonSet, those where its pod runs. Sorted."""
        return self._scheduler.nodes.names(self._judgement.placement.feasible.certain)

    def __repr__(self) -> str:
        return f"<{self._judgement.workload}: {self.verdict}>"


def internals(result: WorkloadResult) -> tuple[Judgement, NodeIndex]:
    """What reports draw on beyond the public attributes."""
    return result._judgement, result._scheduler.nodes


Means = Literal["flag", "variables", "annotation", "baseline"]


class Suppressed(Struct, frozen=True):
    """A finding that is counted, but is not shown and fails nothing."""

    finding: Finding
    by: Means


class Report(Struct, frozen=True, kw_only=True):
    kube_version: str
    cluster: str  # what the workloads were judged against, in words
    workloads: Sequence[WorkloadResult]
    findings: Sequence[Finding]
    unchecked: Sequence[str]
    errors: Sequence[InputError] = ()  # inputs that could not be read; the rest were checked
    suppressed: Sequence[Suppressed] = ()  # not among `findings`

    def exit_code(self, fail_on: Severity = "error") -> int:
        return 2 if self.errors else int(any(fails(each.severity, fail_on) for each in self.findings))

    def owned_findings(self) -> Iterator[tuple[Finding, WorkloadResult | None]]:
        """Each finding with the workload that it is about, if any. Two inputs may hold workloads of one name."""
        owners = {id(finding): each for each in self.workloads for finding in each.findings}
        named = {each.id: each for each in self.workloads}
        return ((each, owners.get(id(each)) or named.get(each.workload or "")) for each in self.findings)
