"""Telling a pod that wants the control plane, and the nodes that it means, whichever label either uses."""

from __future__ import annotations

from berth.model.labels import ROLE_LABELS, Requirement
from berth.scheduling.constraint import Constraint
from berth.scheduling.filters.node_affinity import AnyTerm, Labelled
from berth.scheduling.nodes import NodeIndex

# Labels that mark a control-plane node somewhere, beyond the two that berth migrates between.
_OTHER_ROLE_LABELS = ("node-role.kubernetes.io/controlplane",)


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
