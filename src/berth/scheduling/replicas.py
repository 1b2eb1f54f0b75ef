"""Places the pods of every kind of workload but a DaemonSet."""

from __future__ import annotations

from collections import Counter

from msgspec.structs import replace

from berth.model.pod import Pod, Volume
from berth.model.version import Feature
from berth.model.workload import Workload
from berth.scheduling.capacity import shortfall, usable_nodes
from berth.scheduling.constraint import Constraint, Context, by_failures, meeting
from berth.scheduling.filters import volume_binding
from berth.scheduling.filters.pod_topology_spread import Spread
from berth.scheduling.filters.volume_binding import Claimed
from berth.scheduling.framework import constraints_of
from berth.scheduling.placement import Placement, Shortfall, doubt_about


def place_replicas(workload: Workload, pod: Pod, context: Context) -> Placement:
    nodes = context.nodes
    first = workload.first_ordinal if context.cluster.version.has(Feature.START_ORDINAL) else 0
    constraints = constraints_of(_with_claims(pod, workload, first), context)
    feasible = meeting(constraints, nodes)
    by_claims = _ordinals(workload, pod, first, constraints, context) if workload.claim_templates else None
    if not feasible.possible:
        # Under the Parallel policy, the other pods do not wait for the first.
        partly = by_claims if by_claims and by_claims.places else None
        return Placement("partial" if partly else "pending", constraints, feasible, shortfall=partly)
    if not feasible.certain:
        return Placement("unknown", constraints, feasible, doubt_about(feasible.possible, constraints, nodes))
    if workload.replicas <= 1:
        return Placement("fits", constraints, feasible)

    # Each ordinal has claims of its own, so those of the first do not bind the others.
    shared = tuple(each for each in constraints if not _is_per_ordinal(each, workload, first, context))
    usable = usable_nodes(shared, nodes)
    short = shortfall(shared, usable.certain, workload.replicas, context)
    if short and usable.possible != usable.certain:
        short = shortfall(shared, usable.possible, workload.replicas, context)
        if not (short or by_claims):
            return Placement(
                "unknown", constraints, feasible, doubt_about(usable.possible & ~usable.certain, shared, nodes)
            )
    short = min(filter(None, (short, by_claims)), key=lambda each: each.places, default=None)
    return Placement("partial" if short else "fits", constraints, feasible, shortfall=short)


def _claims(workload: Workload, ordinal: int) -> tuple[Volume, ...]:
    return tuple(replace(each, claim=f"{each.name}-{workload.name}-{ordinal}") for each in workload.claim_templates)


def _with_claims(pod: Pod, workload: Workload, ordinal: int) -> Pod:
    """A StatefulSet's claims displace the template's volumes of the same names."""
    if not (claims := _claims(workload, ordinal)):
        return pod
    names = {each.name for each in claims}
    return replace(pod, volumes=tuple(each for each in pod.volumes if each.name not in names) + claims)


def _is_per_ordinal(constraint: Constraint, workload: Workload, ordinal: int, context: Context) -> bool:
    if not isinstance(constraint, Claimed) or all(
        constraint.claim != each.claim for each in _claims(workload, ordinal)
    ):
        return False
    claims, reserved = context.cluster.claims, {each.claim for each in context.cluster.volumes.values()}
    return any(
        (key := (workload.namespace, each.claim)) in claims or key in reserved
        for n in _range(workload, ordinal, context)
        for each in _claims(workload, n)
    )


def _range(workload: Workload, first: int, context: Context) -> range:
    """Enough ordinals to take in every claim and volume that there is, and one without."""
    return range(first, first + min(workload.replicas, len(context.cluster.claims) + len(context.cluster.volumes) + 1))


def _ordinals(
    workload: Workload, pod: Pod, first: int, constraints: tuple[Constraint, ...], context: Context
) -> Shortfall | None:
    """The pods of a StatefulSet that their own claims keep from running."""
    nodes = context.nodes
    shared = tuple(each for each in constraints if not _is_per_ordinal(each, workload, first, context))
    if not (context.cluster.claims or context.cluster.volumes) or pod.node_name or pod.scheduler_name:
        return None
    usable = usable_nodes(shared, nodes).possible
    crowding = [each for each in shared if not isinstance(each, Spread)]
    placed: Counter[int] = Counter()  # the pods so far, by the nodes that their claims leave them
    confined: dict[int, int] = {}  # for each of those sets of nodes, how many pods cannot go outside it
    stuck: list[Shortfall] = []
    takers: Counter[str] = Counter()  # of free volumes, by claim template
    for ordinal in _range(workload, first, context) if usable else ():
        own = tuple(volume_binding.constraints(replace(pod, volumes=_claims(workload, ordinal)), context))
        if not (mask := usable & meeting(own, nodes).possible):
            limit = next(by_failures(own, usable))[1][0]
            node = nodes.first(usable & ~limit.nodes.possible)
            why = f"for {workload.name}-{ordinal}, {limit.lack(node)}"
            stuck.append(Shortfall(ordinal - first, limit, why, limit.cure(node)))
            continue
        scarce = {
            each.claim.rpartition("-")[0]: each
            for each in own
            if isinstance(each, Claimed) and each.most_pods is not None
        }
        takers.update(scarce.keys())
        if spent := next((each for name, each in scarce.items() if takers[name] > (each.most_pods or 0)), None):
            stuck.append(
                Shortfall(ordinal - first, spent, f"for {workload.name}-{ordinal}, {spent.fact}", spent.remedy)
            )
            continue
        if mask not in confined:
            confined[mask] = sum(pods for other, pods in placed.items() if other & mask == other)
        around = [other for other in confined if other & mask == mask]
        shorts = (shortfall(crowding, other, confined[other] + 1, context) for other in around if confined[other])
        if short := next(filter(None, shorts), None):
            why = f"the volumes of {workload.name}-{ordinal} and an earlier pod need the same nodes, but {short.why}"
            # If its claims leave it every node, they are not the cause.
            stuck.append(replace(short, places=ordinal - first, why=short.why if mask == usable else why))
            continue
        placed[mask] += 1
        for other in around:
            confined[other] += 1
    if not stuck:
        return None
    return stuck[0] if workload.ordered else replace(stuck[0], places=workload.replicas - len(stuck))
