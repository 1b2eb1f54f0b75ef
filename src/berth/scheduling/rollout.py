"""Whether the next rolling update can start (pkg/controller/deployment/util, pkg/controller/daemon/update.go).

When no old pod may be stopped first, a new one must find room beside them all.
"""

from __future__ import annotations

from berth.model.pod import Pod
from berth.model.workload import POD_TEMPLATE_HASH, Workload
from berth.scheduling.capacity import shortfall, usable_nodes
from berth.scheduling.constraint import Constraint, Context, by_failures, meeting
from berth.scheduling.filters.inter_pod_affinity import Apart
from berth.scheduling.filters.node_ports import FreePort
from berth.scheduling.filters.node_resources_fit import Fit
from berth.scheduling.filters.pod_topology_spread import Spread
from berth.scheduling.framework import constraints_of
from berth.scheduling.placement import Placement, Shortfall


def must_surge(workload: Workload) -> bool:
    if not (update := workload.rolling_update) or workload.idle:
        return False
    if workload.is_daemonset:
        return update.max_unavailable in (0, "0%")
    surge, unavailable = (_pods(limit, workload.replicas) for limit in (update.max_surge, update.max_unavailable))
    # maxSurge rounds up and maxUnavailable down. If both come to zero, one pod may be stopped.
    return surge > 0 and unavailable < 100


def deadlock(workload: Workload, placement: Placement, context: Context) -> Shortfall | None:
    """With its pods as this template would leave them."""
    nodes = context.nodes
    constraints = [each for each in placement.constraints if not _is_per_revision(each)]
    if not workload.is_daemonset:
        return shortfall(constraints, usable_nodes(constraints, nodes).possible, workload.replicas + 1, context)
    for each in constraints:
        if isinstance(each, FreePort) or (isinstance(each, Apart) and each.repels_itself):
            why = f"the new pod needs {each.need()} while the old one still runs"
            return Shortfall(1, each, why, each.cure(nodes.first(placement.feasible.certain)))
    for each in constraints:
        if isinstance(each, Fit) and not each.from_dra:
            roomy = context.obstacles.room(each.resource).at_least(2 * each.amount)
            if tight := placement.feasible.certain & ~roomy:
                node = nodes.first(tight)
                why = f"on {node.name}, the new pod needs {each.need()} while the old one still runs"
                return Shortfall(1, each, why, each.cure(node))
    return None


def deadlock_beside_running_pods(
    workload: Workload, pod: Pod, placement: Placement, context: Context
) -> Shortfall | None:
    """With its pods as they run now, which may be larger than this template's or placed otherwise."""
    constraints = constraints_of(pod, context)
    if meeting(constraints, context.nodes).possible:
        return None
    mask, failed = next(by_failures(constraints, placement.feasible.certain))
    node = context.nodes.first(mask)
    return Shortfall(
        workload.replicas, failed[0], f"with the old pods running, {failed[0].lack(node)}", failed[0].cure(node)
    )


def _pods(limit: int | str, replicas: int) -> int:
    """In hundredths of a pod."""
    return limit * 100 if isinstance(limit, int) else int(limit.removesuffix("%")) * replicas


def _is_per_revision(constraint: Constraint) -> bool:
    if isinstance(constraint, Apart):
        return POD_TEMPLATE_HASH in constraint.term.match_label_keys
    return isinstance(constraint, Spread) and POD_TEMPLATE_HASH in constraint.spread.match_label_keys
