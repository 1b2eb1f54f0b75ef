"""One workload in full: its pod, and why each node is in or out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from berth.model.errors import InputError
from berth.model.findings import Finding, Severity, fails
from berth.model.labels import describe_selector
from berth.model.origin import Location, Origin
from berth.model.pod import Pod
from berth.model.quantity import PODS, format_quantity
from berth.rules.cures import cure
from berth.rules.nearest import NodeGroup, nearest_groups
from berth.rules.results import Suppressed, WorkloadResult
from berth.scheduling.constraint import Constraint
from berth.scheduling.nodes import NodeIndex
from berth.scheduling.placement import Judgement

_MOST_CHANGES = 3
Status = Literal["in", "maybe", "stranded", "out"]


class Setting(Struct, frozen=True):
    """One thing that the pod says about its placement. `added_by` is empty if its author wrote it."""

    field: str
    value: str
    location: Location | None
    added_by: str


class Step(Struct, frozen=True):
    """A constraint, and how many nodes are left once it and those before it are met."""

    plugin: str
    need: str
    left: int
    location: Location | None
    added_by: str


class Group(Struct, frozen=True):
    status: Status
    title: str
    nodes: list[str]
    reasons: list[str]  # all that keeps it out, or what it hinges on


class Change(Struct, frozen=True):
    """Edits that, together, would open these nodes to the pod."""

    edits: list[str]
    opens: str
    node_count: int


class Explanation(Struct, frozen=True, kw_only=True):
    workload: WorkloadResult
    kube_version: str
    cluster: str
    node_count: int
    settings: Sequence[Setting]
    funnel: Sequence[Step]
    groups: Sequence[Group]
    changes: Sequence[Change]
    findings: Sequence[Finding]
    unchecked: Sequence[str]
    errors: Sequence[InputError]
    suppressed: Sequence[Suppressed] = ()  # not among `findings`

    def exit_code(self, fail_on: Severity = "error") -> int:
        return 2 if self.errors else int(any(fails(each.severity, fail_on) for each in self.findings))


def settings(pod: Pod) -> Iterator[Setting]:
    def setting(field: str, value: object, origin: Origin) -> Setting:
        return Setting(field, str(value), origin.locate(), origin.via)

    for field, name in (
        ("nodeName", pod.node_name),
        ("schedulerName", pod.scheduler_name),
        ("runtimeClass", pod.runtime_class),
        ("priorityClass", pod.priority_class),
    ):
        if name:
            yield setting(field, name.value, name.origin)
    yield from (setting("nodeSelector", each, each.origin) for each in pod.node_selector)
    for index, term in enumerate(pod.node_affinity.terms if pod.node_affinity else ()):
        yield setting("nodeAffinity", f"or {term}" if index else term, term.origin)
    for field, terms in (("podAffinity", pod.pod_affinity), ("podAntiAffinity", pod.pod_anti_affinity)):
        yield from (
            setting(field, f"{describe_selector(each.selector)} by {each.topology_key}", each.origin) for each in terms
        )
    for each in pod.spread:
        soft = "" if each.when_unsatisfiable == "DoNotSchedule" else " (a preference only)"
        yield setting("spread", f"maxSkew {each.max_skew} over {each.topology_key}{soft}", each.origin)
    yield from (setting("tolerations", each, each.origin) for each in pod.tolerations)
    for resource, amount in pod.requests().items():
        if resource != PODS:
            yield setting("requests", f"{resource} {format_quantity(resource, amount.milli)}", amount.origin)
    yield from (setting("hostPorts", f"{each.host_port}/{each.protocol}", each.origin) for each in pod.host_ports())
    yield from (setting("claims", each.claim or each.name, each.origin) for each in pod.volumes)


def funnel(judgement: Judgement, nodes: NodeIndex) -> Iterator[Step]:
    """Leaves out what the pod did not ask for and costs it no node."""
    left = nodes.existing
    for each in _constraints(judgement):
        before, left = left, left & each.nodes.possible
        if each.expresses_intent or left != before:
            yield Step(each.plugin, each.need(), left.bit_count(), each.origin.locate(), each.origin.via)


def groups(judgement: Judgement, nodes: NodeIndex) -> Iterator[Group]:
    placement = judgement.placement
    if not (constraints := _constraints(judgement)):
        return

    def group(status: Status, found: NodeGroup, reasons: list[str]) -> Group:
        return Group(status, found.title, nodes.names(found.mask), reasons)

    certain, possible = placement.feasible
    if certain:
        yield group("in", NodeGroup(certain, nodes.first(certain), (), nodes), [])
    # Nodes that only might exist are of interest only while the pod has no other.
    open_nodes = possible & ~certain & (nodes.existing if certain or possible & nodes.existing else nodes.all)
    for mask in (
        *(open_nodes & each for each in nodes.templates.values()),
        open_nodes & ~sum(nodes.templates.values()),
    ):
        if mask:
            example = nodes.first(mask)
            unsettled = [f"it needs {each.need()}" for each in constraints if mask & ~each.nodes.certain]
            yield group("maybe", NodeGroup(mask, example, (), nodes), unsettled or ["it does not exist yet"])
    parts: tuple[tuple[Status, int], ...] = (
        ("stranded", placement.stranded),
        ("out", nodes.existing & ~possible & ~placement.stranded),
    )
    for status, mask in parts:
        for found in nearest_groups(constraints, mask, nodes):
            yield group(status, found, list(dict.fromkeys(map(found.lack, found.failed))))


def changes(judgement: Judgement, nodes: NodeIndex) -> list[Change]:
    """What would let it run; or, if it can already, what would give it more nodes."""
    placement, workload = judgement.placement, judgement.workload
    if placement.verdict in ("rejected", "unknown"):
        return []
    closed = placement.stranded or nodes.existing & ~placement.feasible.possible
    found: list[Change] = []
    for group in nearest_groups(_constraints(judgement), closed, nodes):
        # Nodes that a running pod turns down of its own accord are none that it is missing.
        if (
            placement.feasible.certain
            and not placement.stranded
            and any(each.expresses_intent for each in group.failed)
        ):
            continue
        edits = list(dict.fromkeys(cure(each, group.example, workload, nodes) for each in group.failed))
        if edits and not any(set(smaller.edits) <= set(edits) for smaller in found):
            found.append(Change(edits, group.title, group.mask.bit_count()))
        if len(found) == _MOST_CHANGES:
            break
    return found


def _constraints(judgement: Judgement) -> list[Constraint]:
    """A DaemonSet's controller and the scheduler ask much the same, and each demand is told once."""
    placement = judgement.placement
    return list({(each.plugin, each.need()): each for each in (*placement.targeting, *placement.constraints)}.values())
