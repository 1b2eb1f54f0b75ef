"""Nodes that an autoscaler may add, as templates among the cluster's nodes."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from berth.model.cluster import Cluster
from berth.model.distributions import any_value, autoscaled_label
from berth.model.labels import HOSTNAME, ROLE_LABELS
from berth.model.node import Node, OtherLabels, Template
from berth.model.workload import Workload

_TAINTS = ("ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler")


def with_growth(cluster: Cluster, declared: tuple[Node, ...] | None, workloads: Iterable[Workload] = ()) -> Cluster:
    """Declared node groups are all the growth that there is. Without them, a sign of an autoscaler allows any node."""
    if declared is not None:
        return cluster.applying(filter(None, (_headroom(group, cluster) for group in declared)))
    if not (sign := _sign(cluster, workloads)):
        return cluster
    why = f"whether an autoscaler adds a node ({sign}); declare what it can add under nodeGroups in berth.yaml"
    template = Template(
        why, any_value(HOSTNAME), OtherLabels.ASSUMED_NONE, frozenset(ROLE_LABELS), exists=False, count=None
    )
    return cluster.applying([Node("a new node", template=template)])


def _headroom(group: Node, cluster: Cluster) -> Node | None:
    """The group, less the nodes that it has already."""
    if not group.template or group.template.count is None:
        return group
    members = [
        node
        for node in cluster.nodes
        if group.labels and not node.template and group.labels.items() <= node.labels.items()
    ]
    left = group.template.count - len(members)
    return replace(group, template=replace(group.template, count=left)) if left > 0 else None


def _sign(cluster: Cluster, workloads: Iterable[Workload]) -> str:
    if cluster.autoscaler:
        return cluster.autoscaler
    for node in cluster.nodes:
        if (
            not node.template
            and (key := autoscaled_label(node))
            and not (key.startswith("karpenter") and "NodePool" in cluster.shown)
        ):
            return f"node {node.name} has the label {key}"
        if any(taint.key in _TAINTS for taint in node.taints):
            return f"Cluster Autoscaler has tainted node {node.name}"
    return next((f"{each} is in the input" for each in workloads if "cluster-autoscaler" in each.name), "")
