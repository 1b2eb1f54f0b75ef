"""Why no node takes a pod: the nodes that come nearest, what they lack, and the least that would let them."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from berth.model.cluster import Cluster
from berth.model.distributions import control_plane_era
from berth.model.findings import Mark
from berth.model.labels import MASTER, ROLE_LABELS, Label
from berth.model.node import Node
from berth.model.wording import listing
from berth.model.workload import Workload
from berth.rules.control_plane import asks_for_control_plane, control_plane_nodes, is_role_requirement
from berth.rules.cures import cure
from berth.scheduling.constraint import Constraint, by_failures
from berth.scheduling.filters.node_affinity import AnyTerm, Labelled
from berth.scheduling.filters.taint_toleration import Untainted, repeats_cordon
from berth.scheduling.filters.volume_binding import Claimed
from berth.scheduling.nodes import NodeIndex
from berth.scheduling.scheduler import Scheduler

_MOST_GROUPS = 3


class NodeGroup(Struct, frozen=True):
    """Nodes that the same constraints keep out."""

    mask: int
    example: Node
    failed: tuple[Constraint, ...]
    nodes: NodeIndex

    @property
    def title(self) -> str:
        size = self.mask.bit_count()
        return listing(self.nodes.names(self.mask)) if size <= 2 else f"{self.example.name} and {size - 1:,} like it"

    @property
    def lacks(self) -> str:
        return "; ".join(dict.fromkeys(map(self.lack, self.failed)))

    def lack(self, constraint: Constraint) -> str:
        """In the example's terms, unless the others fail it with other values."""
        if isinstance(constraint, Labelled):
            key = constraint.requirement.key
            value = self.example.labels.get(key)
            alike = ~self.nodes.having(key).certain if value is None else self.nodes.values(key)[value]
            if self.mask & ~alike:
                return f"no match for {constraint.need()}"
        return constraint.lack(self.example)


class Diagnosis(Struct, frozen=True):
    mark: Mark
    related: tuple[Mark, ...]
    notes: tuple[str, ...]
    fix: str
    cause: str


def nearest_groups(constraints: Sequence[Constraint], mask: int, nodes: NodeIndex) -> list[NodeGroup]:
    """Nodes that the pod is meant for come first, then those with the least in their way."""
    wants_control_plane, control_plane = any(map(asks_for_control_plane, constraints)), control_plane_nodes(nodes)
    # For a pod that asks for a control-plane node, a node with the other role label is the one that it meant.
    parts = [mask & control_plane, mask & ~control_plane] if wants_control_plane else [mask]
    ranked = []
    for rank, part in enumerate(parts):
        for members, failed in by_failures(constraints, part):
            example = nodes.first(members)
            failed = tuple(each for each in failed if not repeats_cordon(each, example))
            unasked = not wants_control_plane and not members & ~control_plane
            distance = (
                rank,
                sum(each.expresses_intent and not members & each.nodes.certain for each in constraints),
                unasked,
                len(failed),
                -members.bit_count(),
            )
            ranked.append((distance, NodeGroup(members, example, failed, nodes)))
    return [group for _, group in sorted(ranked, key=lambda each: each[0])]


def diagnose(
    workload: Workload,
    constraints: Sequence[Constraint],
    mask: int,
    scheduler: Scheduler,
    topics: tuple[str, str] = ("nearest", "others"),
) -> Diagnosis:
    """Why none of these nodes meets the constraints. `topics` head the notes on the nearest nodes and on the rest."""
    cluster, nodes = scheduler.cluster, scheduler.nodes
    groups = [each for each in nearest_groups(constraints, mask, nodes) if each.failed]
    if not groups:
        return Diagnosis(Mark(workload.origin, "the cluster has no nodes"), (), (), "add a node", "no nodes")
    best = groups[0]
    node = best.example
    culprit = min(best.failed, key=lambda each: bool(each.nodes.possible & nodes.existing))
    label, fix = _label(culprit, node, cluster, nodes), cure(culprit, node, workload, nodes)
    others = [cure(each, node, workload, nodes) for each in best.failed if each is not culprit]
    related = [
        Mark(each.origin, f"{each.origin.via} adds {each.need()}")
        for each in best.failed
        if each is not culprit and each.origin.via and each.origin.document
    ]
    if isinstance(culprit, Claimed) and culprit.source:
        related.append(Mark(culprit.source, "the nodes that can mount it"))
    if culprit.origin.via:
        label = f"{culprit.origin.via} asks for {culprit.need()}; {label}"
    notes = [f"{topics[0]}: {best.title} ({_contrast(best, culprit)})"]
    notes += [f"{topics[1]}: {each.title} ({each.lacks})" for each in groups[1:_MOST_GROUPS]]
    if rest := sum(each.mask.bit_count() for each in groups[_MOST_GROUPS:]):
        notes.append(f"{topics[1]}: {rest:,} more, which berth explain lists")
    origin = culprit.origin
    if isinstance(culprit, Untainted) or not origin.document:
        # The obstacle is on the node, so point at the tolerations that fall short, or at what sends the pod there.
        pod, tolerates = workload.pod, isinstance(culprit, Untainted) and workload.pod.tolerations
        intents = (each.origin for each in reversed(constraints) if each.expresses_intent and not each.origin.via)
        origin = pod.origin.at("tolerations") if tolerates else next(intents, pod.origin)
    fix = "; then ".join(dict.fromkeys([fix, *others]))
    return Diagnosis(Mark(origin, label), tuple(related), tuple(notes), fix, f"{culprit.need()}: {best.lacks}")


def _label(culprit: Constraint, node: Node, cluster: Cluster, nodes: NodeIndex) -> str:
    if isinstance(culprit, Untainted):
        return f"the pod does not tolerate the taint {culprit.taint}"
    if culprit.nodes.possible & nodes.existing:
        return f"on {node.name}: {culprit.lack(node)}"
    if isinstance(culprit, AnyTerm):
        return "no node matches any of these terms"
    if not isinstance(culprit, Labelled):
        return culprit.lack(node) if isinstance(culprit, Claimed) else f"it needs {culprit.need()}; no node offers that"
    key = culprit.requirement.key
    if values := nodes.values(key):
        spelt = [f'"{value}"' for value in sorted(values)]
        return f"no node matches; the nodes have {listing(spelt, 5, 'or')}"
    if (
        key == MASTER
        and cluster.distribution in (None, "kubeadm")
        and (era := control_plane_era("kubeadm", cluster.version))
        and MASTER not in era.labels
    ):
        return "no node has this label; kubeadm dropped it in 1.24"
    if is_role_requirement(culprit.requirement) and not control_plane_nodes(nodes):
        return "no node has this label; the cluster shows no control-plane nodes"
    return "no node has this label"


def _contrast(group: NodeGroup, culprit: Constraint) -> str:
    roles = [str(Label(key, value)) for key in ROLE_LABELS if (value := group.example.labels.get(key)) is not None]
    if not (roles and asks_for_control_plane(culprit)):
        return group.lacks
    return "; ".join([f"has {listing(roles)}", *(group.lack(each) for each in group.failed if each is not culprit)])
