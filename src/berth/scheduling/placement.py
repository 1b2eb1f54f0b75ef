"""The outcome of placing a workload's pods."""

from __future__ import annotations

from msgspec import Struct

from berth.admission.chain import Admission
from berth.model.findings import Verdict
from berth.model.workload import Doubt, Workload
from berth.scheduling.constraint import Constraint
from berth.scheduling.nodes import NO_NODES, NodeIndex, NodeSet


class Shortfall(Struct, frozen=True):
    """At most `places` pods can run at once, because of `limit`."""

    places: int
    limit: Constraint
    why: str
    cure: str


class Placement(Struct, frozen=True):
    verdict: Verdict
    constraints: tuple[Constraint, ...] = ()  # on its first pod, after admission
    feasible: NodeSet = NO_NODES  # for a DaemonSet, the nodes where its pod runs
    doubt: Doubt | None = None
    shortfall: Shortfall | None = None  # of places for its replicas
    deadlock: Shortfall | None = None  # of places for the surge pod of its next rollout
    # For a DaemonSet: what its controller asks of a node, the nodes that it picks, and those where the pod cannot run.
    targeting: tuple[Constraint, ...] = ()
    targets: NodeSet = NO_NODES
    stranded: int = 0


class Judgement(Struct, frozen=True):
    workload: Workload
    admission: Admission
    placement: Placement
    # Whether the fields that this version drops would have changed the placement.
    dropped_fields_matter: bool = False

    @property
    def verdict(self) -> Verdict:
        return self.placement.verdict


def doubt_about(mask: int, constraints: tuple[Constraint, ...], nodes: NodeIndex) -> Doubt:
    """Why it is open whether these nodes meet the constraints."""
    mask = mask & nodes.existing or mask
    unsettled = [each for each in constraints if mask & each.nodes.possible & ~each.nodes.certain]
    if explained := next((each for each in unsettled if each.doubt()), None):
        return Doubt(explained.doubt(), explained.origin)
    template = nodes.first(mask).template
    unmet = (each for each in constraints if not each.nodes.certain & nodes.existing)
    culprit = next(unmet, None) or next(iter(unsettled), None)
    why = template.why if template else "where the other workloads in the input will run"
    return Doubt(why, culprit.origin, culprit.need()) if culprit else Doubt(why)
