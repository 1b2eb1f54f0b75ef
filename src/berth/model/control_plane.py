"""What `runOnControlPlane` stands for."""

from __future__ import annotations

from berth.model.labels import ROLE_LABELS, Requirement
from berth.model.pod import NodeAffinity, NodeSelectorTerm
from berth.model.taints import NO_SCHEDULE, Toleration

RUN_ON_MASTER, RUN_ON_CONTROL_PLANE = "runOnMaster", "runOnControlPlane"

# Which role label a node has, and whether its value is "" or "true", depends on version and distribution.
# A nodeSelector can say neither "or" nor "any value", so only affinity works everywhere.
CONTROL_PLANE_AFFINITY = NodeAffinity(tuple(NodeSelectorTerm((Requirement(key, "Exists"),)) for key in ROLE_LABELS))
CONTROL_PLANE_TOLERATIONS = tuple(Toleration(key, "Exists", effect=NO_SCHEDULE) for key in ROLE_LABELS)

# kubeadm's, and that of k3s and RKE2. Any other value is the owner's own.
ROLE_VALUES = ("", "true")


def requires_role(each: Requirement) -> bool:
    """Whether it asks for a control-plane node in a way that CONTROL_PLANE_AFFINITY can stand in for."""
    selects = each.operator == "In" and any(value in ROLE_VALUES for value in each.values)
    return each.key in ROLE_LABELS and (each.operator == "Exists" or selects)
