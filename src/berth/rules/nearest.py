"""Why no node takes a pod: the nodes that come nearest, what they lack, and the least that would let them."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from berth.admission.pod_node_selector import CLUSTER_DEFAULT, NAMESPACE_SELECTOR
from berth.model.admission import NODE_SELECTOR_ANNOTATION
from berth.model.cluster import Cluster
from berth.model.findings import Mark
from berth.model.labels import CONTROL_PLANE, MASTER, ROLE_LABELS, STABLE_LABELS, Label, Requirement
from berth.model.node import Node
from berth.model.wording import listing, nearest
from berth.model.workload import Workload
from berth.rules.marks import fix_command
from berth.scheduling.constraint import Constraint, by_failures
from berth.scheduling.filters.node_affinity import AnyTerm, Labelled
from berth.scheduling.filters.taint_toleration import Untainted, repeats_cordon
from berth.scheduling.filters.volume_binding import Claimed
from berth.scheduling.nodes import NodeIndex

_MOST_GROUPS = 3
# Labels that mark a control-plane node somewhere, beyond the two that berth migrates between.
_OTHER_ROLE_LABELS = ("node-role.kubernetes.io/controlplane",)


class NodeGroup(Struct, frozen=True):
    """Nodes that the same constraints keep out."""

    mask: int
    example: Node
    failed: tuple[Constraint, ...]

    @property
    def title(self) -> str:
        others = self.mask.bit_count() - 1
        return f"{self.example.name} and {others:,} like it" if others else self.example.name

    @property
    def lacks(self) -> str:
        return "; ".join(dict.fromkeys(each.lack(self.example) for each in self.failed))


class Diagnosis(Struct, frozen=True):
    mark: Mark
    related: tuple[Mark, ...]
    notes: tuple[str, ...]
    fix: str
    cause: str


def nearest_groups(constraints: Sequence[Constraint], mask: int, nodes: NodeIndex) -> list[NodeGroup]:
    """Nodes that the pod is meant for come first, then those with the least in their way."""
    # For a pod that asks for a control-plane node, a node with the other role label is the one that it meant.
    wants_control_plane = any(map(asks_for_control_plane, constraints))
    parts = [mask & (special := control_plane_nodes(nodes)), mask & ~special] if wants_control_plane else [mask]
    ranked = []
    for rank, part in enumerate(parts):
        for members, failed in by_failures(constraints, part):
            example = nodes.first(members)
            failed = tuple(each for each in failed if not repeats_cordon(each, example))
            distance = rank, sum(each.expresses_intent for each in failed), len(failed), -members.bit_count()
            ranked.append((distance, NodeGroup(members, example, failed)))
    return [group for _, group in sorted(ranked, key=lambda each: each[0])]


def diagnose(
    workload: Workload, constraints: Sequence[Constraint], mask: int, cluster: Cluster, nodes: NodeIndex
) -> Diagnosis:
    """Why none of these nodes meets the constraints."""
    groups = [each for each in nearest_groups(constraints, mask, nodes) if each.failed]
    if not groups:
        return Diagnosis(Mark(workload.origin, "the cluster has no nodes"), (), (), "add a node", "no nodes")
    best = groups[0]
    node = best.example
    culprit = min(best.failed, key=lambda each: bool(each.nodes.possible & nodes.existing))
    label, fix = _label(culprit, node, cluster, nodes), _cure(culprit, node, workload, nodes)
    others = [_cure(each, node, workload, nodes) for each in best.failed if each is not culprit]
    related = [
        Mark(each.origin, f"{each.origin.via} adds {each.need()}")
        for each in best.failed
        if each is not culprit and each.origin.via and each.origin.document
    ]
    if isinstance(culprit, Claimed) and culprit.source:
        related.append(Mark(culprit.source, "set here"))
    if culprit.origin.via:
        label = f"{culprit.origin.via} asks for {culprit.need()}; {label}"
    notes = [f"nearest: {best.title} ({_contrast(best, culprit)})"]
    notes += [f"others: {each.title} ({each.lacks})" for each in groups[1:_MOST_GROUPS]]
    if rest := sum(each.mask.bit_count() for each in groups[_MOST_GROUPS:]):
        notes.append(f"others: {rest:,} more; see berth explain {workload.kind.lower()}/{workload.name}")
    origin = culprit.origin
    if isinstance(culprit, Untainted) or not origin.document:
        # The obstacle is on the node, so point at what sends the pod there.
        intents = [each.origin for each in reversed(constraints) if each.expresses_intent and not each.origin.via]
        origin = (
            workload.pod.tolerations[0].origin if workload.pod.tolerations else next(iter(intents), workload.pod.origin)
        )
    cure = "; then ".join(dict.fromkeys([fix, *others]))
    return Diagnosis(Mark(origin, label), tuple(related), tuple(notes), cure, f"{culprit.need()}: {best.lacks}")


def control_plane_nodes(nodes: NodeIndex) -> int:
    mask = 0
    for key in (*ROLE_LABELS, *_OTHER_ROLE_LABELS):
        mask |= nodes.having(key).certain
    return mask


def is_role_requirement(each: Requirement) -> bool:
    role = each.key in (*ROLE_LABELS, *_OTHER_ROLE_LABELS) or (
        each.key == "kubernetes.io/role" and "master" in each.values
    )
    return role and each.operator in ("In", "Exists")


def asks_for_control_plane(constraint: Constraint) -> bool:
    if isinstance(constraint, AnyTerm):
        return all(any(map(is_role_requirement, term.expressions)) for term in constraint.affinity.terms)
    return isinstance(constraint, Labelled) and is_role_requirement(constraint.requirement)


def _label(culprit: Constraint, node: Node, cluster: Cluster, nodes: NodeIndex) -> str:
    if culprit.nodes.possible & nodes.existing:
        if isinstance(culprit, Untainted):
            return f"nothing here tolerates the taint {culprit.taint}"
        return f"on {node.name}: {culprit.lack(node)}"
    if isinstance(culprit, AnyTerm):
        return "no node matches any of these terms"
    if not isinstance(culprit, Labelled):
        return (
            culprit.lack(node)
            if isinstance(culprit, Claimed)
            else f"it needs {culprit.need()}, and the cluster has none"
        )
    key = culprit.requirement.key
    if values := nodes.values(key):
        spelt = [value or '""' for value in sorted(values)]
        return f"no node matches; {key} is {listing(spelt, 5, 'or')}"
    if key == MASTER and cluster.distribution in (None, "kubeadm") and cluster.version.minor >= 24:
        return "no node has this label; kubeadm dropped it in 1.24"
    if is_role_requirement(culprit.requirement) and not control_plane_nodes(nodes):
        return "no node has this label; the cluster shows no control-plane nodes"
    return "no node has this label"


def _contrast(group: NodeGroup, culprit: Constraint) -> str:
    roles = [str(Label(key, value)) for key in ROLE_LABELS if (value := group.example.labels.get(key)) is not None]
    if not (roles and asks_for_control_plane(culprit)):
        return group.lacks
    return "; ".join(
        [f"has {listing(roles)}", *(each.lack(group.example) for each in group.failed if each is not culprit)]
    )


def _cure(constraint: Constraint, node: Node, workload: Workload, nodes: NodeIndex) -> str:
    origin = constraint.origin
    if origin.via == CLUSTER_DEFAULT:
        return (
            f"exempt {workload.namespace} from the default: "
            f'annotate the Namespace with {NODE_SELECTOR_ANNOTATION}: "" '
            f"(in berth.yaml, admission.namespaces.{workload.namespace}.nodeSelector: {{}})"
        )
    if origin.via == NAMESPACE_SELECTOR:
        return f"change the {NODE_SELECTOR_ANNOTATION} annotation of Namespace {workload.namespace}, or use another namespace"
    if isinstance(constraint, Untainted) and constraint.taint.key == CONTROL_PLANE:
        outdated = next((each for each in workload.pod.tolerations if each.key == MASTER), None)
        return fix_command(outdated.origin) if outdated else constraint.cure(node)
    if asks_for_control_plane(constraint):
        if not control_plane_nodes(nodes):
            return "drop the requirement, as this cluster has no control-plane node to run on"
        if isinstance(constraint, AnyTerm) or (
            isinstance(constraint, Labelled) and constraint.requirement.key in ROLE_LABELS
        ):
            return fix_command(origin)
        return f"require that either {CONTROL_PLANE} or {MASTER} exists, in node affinity"
    if isinstance(constraint, Labelled) and not constraint.nodes.possible & nodes.existing:
        wanted = constraint.requirement
        if STABLE_LABELS.get(wanted.key) in node.labels:
            return fix_command(origin)
        if wanted.operator == "In" and (meant := nearest(wanted.values[0], nodes.values(wanted.key))):
            return f"did you mean {Label(wanted.key, meant)}?"
        if not nodes.values(wanted.key) and (meant := nearest(wanted.key, node.labels, 0.85)):
            return f"did you mean the label {meant}?"
    return constraint.cure(node)
