"""The DaemonSet controller (pkg/controller/daemon).

It picks nodes from the template alone. Admission comes later, so whatever it adds to a pod cannot widen that choice,
and can strand the pods that were already aimed at a node.
"""

from __future__ import annotations

from msgspec.structs import replace

from berth.model.pod import Pod
from berth.model.workload import Doubt
from berth.scheduling.capacity import shortfall
from berth.scheduling.constraint import Context, meeting
from berth.scheduling.filters.inter_pod_affinity import Apart
from berth.scheduling.filters.pod_topology_spread import Spread
from berth.scheduling.framework import DAEMONSET_CONTROLLER, constraints_of
from berth.scheduling.placement import Placement, doubt_about


def place_daemons(submitted: Pod, admitted: Pod, context: Context) -> Placement:
    nodes = context.nodes
    targeting = constraints_of(submitted, context, DAEMONSET_CONTROLLER)
    targets = meeting(targeting, nodes)
    # Each pod's required node affinity is replaced by its node's name, so a spread sees no other domain.
    spread = tuple(each for each in admitted.spread if each.node_affinity_policy == "Ignore")
    alone = tuple(replace(each, selector=None) for each in admitted.spread if each not in spread)
    constraints = constraints_of(replace(admitted, node_affinity=None, spread=spread + alone), context)
    passing = meeting(constraints, nodes)
    runs, stranded = targets.both(passing), targets.certain & ~passing.possible
    placement = Placement("fits", constraints, runs, targeting=targeting, targets=targets, stranded=stranded)

    if stranded or not targets.possible:
        return replace(placement, verdict="partial" if runs.possible & nodes.existing else "pending")
    if not targets.certain:
        return replace(placement, verdict="unknown", doubt=doubt_about(targets.possible, targeting, nodes))
    if unsettled := targets.certain & ~passing.certain:
        return replace(placement, verdict="unknown", doubt=doubt_about(unsettled, constraints, nodes))
    if maybe_stranded := targets.possible & nodes.existing & ~passing.possible:
        return replace(placement, verdict="unknown", doubt=doubt_about(maybe_stranded, targeting, nodes))
    if any(isinstance(each, Apart | Spread) for each in constraints) and (
        short := shortfall(constraints, runs.certain, runs.certain.bit_count(), context)
    ):
        doubt = Doubt(f"which of its pods the scheduler takes first, as {short.why}", short.limit.origin)
        return replace(placement, verdict="unknown", doubt=doubt)
    return placement
