"""`no-node` and `daemonset-stranded`."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from berth.admission.pod_node_selector import CLUSTER_DEFAULT, NAMESPACE_SELECTOR
from berth.model.findings import Finding, Severity
from berth.model.labels import ARCH, OS, ROLE_LABELS, STABLE_LABELS, Requirement
from berth.model.pod import NodeAffinity
from berth.model.wording import count
from berth.rules.control_plane import asks_for_control_plane, control_plane_nodes, is_role_requirement
from berth.rules.marks import about, on_version
from berth.rules.nearest import diagnose
from berth.scheduling.constraint import Constraint, meeting
from berth.scheduling.filters.node_affinity import AnyTerm, Labelled
from berth.scheduling.filters.taint_toleration import Untainted
from berth.scheduling.nodes import NodeIndex
from berth.scheduling.placement import Judgement
from berth.scheduling.scheduler import Scheduler

_NEAR, _STRANDED = ("nearest", "others"), ("stranded", "stranded")
NODE_TOPICS = frozenset(_NEAR + _STRANDED)  # of the notes that list nodes


def no_node(judgement: Judgement, scheduler: Scheduler) -> Iterator[Finding]:
    workload, placement, nodes = judgement.workload, judgement.placement, scheduler.nodes
    if placement.verdict != "pending" or placement.stranded:
        return
    version = on_version(scheduler.cluster.version)
    constraints, message = placement.constraints, f"has no node{version}"
    severity: Severity = "error"
    if workload.is_daemonset:
        constraints, message = placement.targeting, f"targets no node{version}"
        severity = _daemonset_severity(constraints, nodes)
    elif workload.idle:
        message = f"will have no node{version} when it is {'resumed' if workload.suspended else 'scaled up'}"
        severity = "warning"
    # A node that an autoscaler could add is the nearest if it is the only kind that the pod is meant for.
    meant = meeting((each for each in constraints if each.expresses_intent), nodes).possible
    found = diagnose(
        workload, constraints, nodes.existing if meant & nodes.existing else nodes.existing | meant, scheduler, _NEAR
    )
    notes, fix = ((), "") if severity == "note" else (found.notes, found.fix)
    yield about(
        workload,
        "no-node",
        message,
        found.mark,
        related=found.related,
        notes=notes,
        fix=fix,
        cause=found.cause,
        severity=severity,
    )


def daemonset_stranded(judgement: Judgement, scheduler: Scheduler) -> Iterator[Finding]:
    workload, placement = judgement.workload, judgement.placement
    if not placement.stranded:
        return
    found = diagnose(workload, placement.constraints, placement.stranded, scheduler, _STRANDED)
    injected = [
        each
        for each in placement.constraints
        if each.expresses_intent and each.origin.via and placement.stranded & ~each.nodes.possible
    ]
    notes, fix, mark = found.notes, found.fix, found.mark
    if injected:
        first = injected[0]
        notes += ("why: the controller picks nodes from the template, before admission adds the selector",)
        if first.origin.via in (CLUSTER_DEFAULT, NAMESPACE_SELECTOR):
            fix += f"; or, if it is meant only for such nodes, add {first.need()} to its own nodeSelector"
        mark = replace(mark, origin=first.origin, label=f"{first.origin.via} adds {first.need()} to each pod")
    pods = count(placement.targets.certain.bit_count(), "pod")
    message = f"leaves {placement.stranded.bit_count():,} of its {pods} Pending"
    cause = f"{workload.namespace}: {injected[0].need()}" if injected else found.cause
    yield about(workload, "daemonset-stranded", message, mark, related=found.related, notes=notes, fix=fix, cause=cause)


def _daemonset_severity(constraints: tuple[Constraint, ...], nodes: NodeIndex) -> Severity:
    """A DaemonSet that targets nothing is often meant to: charts ship one for each OS, or for nodes to come."""
    if any(_asks_for_absent_platform(each, nodes) for each in constraints):
        return "note"
    roles, candidates = [each for each in constraints if asks_for_control_plane(each)], control_plane_nodes(nodes)
    if not roles or meeting(roles, nodes).possible & candidates:
        return "warning"
    for each in constraints:
        if isinstance(each, AnyTerm) and each in roles:
            terms = [
                replace(t, expressions=tuple(r for r in t.expressions if not is_role_requirement(r)))
                for t in each.affinity.terms
            ]
            if all(term.expressions or term.fields for term in terms):
                candidates &= nodes.selected_by(NodeAffinity(tuple(terms))).possible
        elif each not in roles and not (isinstance(each, Untainted) and each.taint.key in ROLE_LABELS):
            candidates &= each.nodes.possible
    return "error" if candidates else "warning"


def _asks_for_absent_platform(constraint: Constraint, nodes: NodeIndex) -> bool:
    if isinstance(constraint, AnyTerm):
        terms = [term.expressions for term in constraint.affinity.terms]
    else:
        terms = [(constraint.requirement,)] if isinstance(constraint, Labelled) else [()]

    def absent(each: Requirement) -> bool:
        key = STABLE_LABELS.get(each.key, each.key)
        return key in (OS, ARCH) and not nodes.matching(replace(each, key=key)).possible

    return all(any(map(absent, term)) for term in terms)
