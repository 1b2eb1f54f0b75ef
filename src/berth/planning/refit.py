"""Whether the replacements of the evicted pods fit together on what remains.

Only a packing that was found says yes, and only a bound that holds however they are placed says no.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from berth.admission.chain import admit
from berth.model.cluster import Footprint, RunningPod
from berth.model.labels import selects
from berth.model.pod import Container, Pod, Volume
from berth.model.quantity import PODS, Amount, format_quantity
from berth.model.taints import UNSCHEDULABLE, Taint, tolerated
from berth.model.wording import count, listing
from berth.model.workload import Workload
from berth.planning.results import Refit
from berth.rules.nearest import nearest_groups
from berth.scheduling.capacity import shortfall, usable_nodes
from berth.scheduling.constraint import Constraint, Context, meeting
from berth.scheduling.filters import node_affinity, taint_toleration, volume_binding
from berth.scheduling.filters.inter_pod_affinity import Apart, Near, Repelled
from berth.scheduling.filters.node_ports import FreePort
from berth.scheduling.filters.node_resources_fit import Fit
from berth.scheduling.filters.pod_topology_spread import Spread
from berth.scheduling.framework import constraints_of
from berth.scheduling.nodes import members
from berth.scheduling.occupancy import LabelIndex
from berth.scheduling.placement import doubt_about

_MOST_RETRIES = 5_000  # of a pod on another node, before the search gives up
_MOST_NODE_SETS = 50  # whose room is totalled
_FROM_OTHER_PODS = (Fit, FreePort, Apart, Repelled, Spread, Near)
_NARROWING = (node_affinity.constraints, taint_toleration.constraints, volume_binding.constraints)


class _Batch(Struct, frozen=True):
    """Alike pods of one workload."""

    title: str
    pod: Pod
    placed: RunningPod  # what each becomes, but for its node
    size: int
    choices: int  # how many nodes its selector, tolerations and volumes allow
    constraints: tuple[Constraint, ...] = ()  # before any replacement is placed; only bounds need them


def refit(evicted: Iterable[tuple[Workload, Sequence[RunningPod]]], context: Context) -> Refit | None:
    """The evicted pods must be gone from the context's occupancy. It is left as it was found."""
    owners = list(evicted)
    if not (total := sum(len(pods) for _, pods in owners)):
        return None
    # Pods that are on their way out will leave their room.
    with context.occupancy.without([pod for pod in context.cluster.pods if pod.terminating]):
        batches: list[_Batch] = []
        doubts: list[str] = []
        for workload, pods in owners:
            if refusal := _add_batches(workload, pods, context, batches, doubts):
                return Refit("no", total, refusal)
        return _answer(batches, doubts, total, context)


def _add_batches(
    workload: Workload, pods: Sequence[RunningPod], context: Context, batches: list[_Batch], doubts: list[str]
) -> str:
    """Returns why admission refuses the replacements, if it does."""
    alike: dict[object, list[RunningPod]] = {}
    for each in pods:
        alike.setdefault((id(each.labels), each.claims), []).append(each)
    for group in alike.values():
        old = group[0]
        template = replace(workload.pod, labels=old.labels | workload.pod.labels)
        if workload.claim_templates or workload.custom or workload.inferred:
            fresh = tuple(each for each in template.volumes if each.template)
            template = replace(template, volumes=fresh + tuple(Volume(claim, claim) for claim in old.claims))
        admission = admit(workload, template, context.cluster)
        pod = admission.pod
        if admission.rejected:
            return f"the API server refuses new pods of {workload}"
        # A pod that runs shows that its PriorityClass exists, and what it is worth.
        open_ = [d.why for d in admission.doubts if not (pod.priority_class and d.origin is pod.priority_class.origin)]
        if pod.scheduler_name or pod.scheduling_gates or pod.resource_claims:
            open_.append("a scheduler, gate or resource claim that berth does not model")
        if why := workload.unknown or next(iter(open_), ""):
            doubts.append(f"{why.partition('; ')[0]}, for {workload}")
            continue
        title = f"Pod {old.namespace}/{old.name}" if old.claims and len(group) == 1 else str(workload)
        choices = meeting(constraints_of(pod, context, _NARROWING), context.nodes).certain.bit_count()
        # Operators and webhooks add containers that no template shows, and will again.
        as_running = workload.stored or workload.custom
        for size in Counter(each.footprint if as_running else None for each in group).items():
            batches.append(_batch(title, pod, old, choices, *size))
    return ""


def _batch(title: str, pod: Pod, old: RunningPod, choices: int, like: Footprint | None, size: int) -> _Batch:
    """With `like`, the pods take as much as that one."""
    if like:
        whole = Container(
            requests={name: Amount(n) for name, n in like.requests if name != PODS}, ports=like.host_ports
        )
        pod = replace(pod, containers=(whole,), init_containers=(), resources=None, overhead={})
    requests = like.requests if like else tuple((name, amount.milli) for name, amount in pod.requests().items())
    priority = max(pod.priority or 0, old.footprint.priority)
    footprint = Footprint(requests, pod.host_ports(), pod.pod_anti_affinity, priority)
    return _Batch(title, pod, replace(old, labels=pod.labels, footprint=footprint), size, choices)


def _answer(batches: list[_Batch], doubts: list[str], total: int, context: Context) -> Refit:
    nodes = context.nodes
    packed = Refit("unknown", total, f"it hinges on {doubts[0]}") if doubts else Refit("yes", total)
    if _search(batches, context, 0):
        return packed
    batches = [replace(each, constraints=constraints_of(each.pod, context)) for each in batches]
    for batch in batches:
        if why := _no_node(
            batch, [each for each in batch.constraints if not isinstance(each, _FROM_OTHER_PODS)], context
        ):
            return Refit("no", total, why)
    # Bounds come before backtracking, since they are quick where a search that must fail is slow.
    proof = next(_bounds(batches, context), "")
    found = False if proof else _search(batches, context, _MOST_RETRIES)
    if found:
        return packed
    if not proof:
        for batch in batches:
            usable = usable_nodes(batch.constraints, nodes)
            if unsettled := usable.possible & ~usable.certain:
                return Refit("unknown", total, f"it hinges on {doubt_about(unsettled, batch.constraints, nodes).why}")
        if found is None or any(_minds_order(each) for each in batches):
            return Refit("unknown", total, "berth found no way to place them all, and no proof that there is none")
        proof = "each has room somewhere, but however they are shared out, one is left over"
    lowest = min((pod.footprint.priority for pod in context.cluster.pods), default=0)
    preempting = (b for b in batches if b.placed.footprint.priority > lowest and b.pod.preemption_policy != "Never")
    if preemptor := next(preempting, None):
        # Preemption only passes a shortage on to other pods, unless there is room for those elsewhere.
        barred = [each for each in batches if not tolerated(Taint(UNSCHEDULABLE), each.pod.tolerations)]
        if shortage := _shortage(
            [each for each in barred if not each.pod.node_name], nodes.all & ~nodes.cordoned, context
        ):
            return Refit("no", total, shortage)
        return Refit("unknown", total, f"{proof}; but {preemptor.title} may preempt other pods, which is not modelled")
    return Refit("no", total, proof)


def _no_node(batch: _Batch, constraints: Sequence[Constraint], context: Context) -> str:
    nodes = context.nodes
    if meeting(constraints, nodes).possible:
        return ""
    # That the drained node would do is no news, unless it is the only one that the pod is meant for.
    meant = meeting((each for each in constraints if each.expresses_intent), nodes).possible & nodes.existing
    groups = nearest_groups(constraints, meant & ~nodes.cordoned or meant or nodes.existing, nodes)
    return f"{batch.title} has no node" + "".join(f" ({each.title}: {each.lacks})" for each in groups[:1])


def _bounds(batches: list[_Batch], context: Context) -> Iterator[str]:
    """Reasons why they cannot all fit, short of preemption."""
    by_label: LabelIndex[_Batch] = LabelIndex()
    for batch in batches:
        by_label.add(batch.pod.labels, batch)
    masks = []
    for batch in batches:
        binding = [each for each in batch.constraints if _stays_binding(each, batch, by_label)]
        if why := _no_node(batch, binding, context):
            yield why
        masks.append(usable_nodes(binding, context.nodes).possible)
        if batch.size > 1 and (short := shortfall(binding, masks[-1], batch.size, context)):
            yield f"{batch.title} has a place for {short.places:,} of its {batch.size:,}: {short.why}"
    union = 0
    for mask in masks:
        union |= mask
    for mask in dict.fromkeys([*sorted(set(masks), key=int.bit_count)[:_MOST_NODE_SETS], union]):
        confined = [batch for batch, own in zip(batches, masks, strict=True) if own | mask == mask]
        if why := _shortage(confined, mask, context):
            yield why


def _stays_binding(constraint: Constraint, batch: _Batch, batches: LabelIndex[_Batch]) -> bool:
    """Whether no other replacement could open a node that it closes."""
    if isinstance(constraint, Spread):
        selector = constraint.spread.selector
        others = (each.pod for each in batches.candidates(selector) if each is not batch)
        return not any(each.namespace == batch.pod.namespace and selects(selector, each.labels) for each in others)
    return not isinstance(constraint, Near)


def _shortage(batches: list[_Batch], mask: int, context: Context) -> str:
    """The resource of which these pods need more than these nodes have free."""
    nodes = context.nodes
    if mask & (nodes.hypothetical | nodes.uncounted):
        return ""
    needs: dict[str, int] = {}
    for batch in batches:
        for resource, amount in batch.placed.footprint.requests:
            needs[resource] = needs.get(resource, 0) + amount * batch.size
    for resource, need in needs.items():
        room, free = context.occupancy.room(resource).free, 0.0
        for position in members(mask):
            if (free := free + max(room[position], 0)) >= need:
                break
        if free < need and resource not in context.cluster.dra_resources:
            pods, where = count(sum(each.size for each in batches), "pod"), listing(nodes.names(mask), 3) or "no node"
            left = format_quantity(resource, int(free))
            if resource == PODS:
                return f"{pods} must go to {where}, with room for {left}"
            return (
                f"{pods} must go to {where}, with {left} of {resource} free, and need {format_quantity(resource, need)}"
            )
    return ""


def _minds_order(batch: _Batch) -> bool:
    return bool(batch.pod.pod_affinity) or any(each.when_unsatisfiable == "DoNotSchedule" for each in batch.pod.spread)


def _search(batches: list[_Batch], context: Context, retries: int) -> bool | None:
    """First fit, the hardest pods first, with backtracking. None if it gives up."""
    nodes, occupancy = context.nodes, context.occupancy

    def hardness(batch: _Batch) -> tuple[bool, int, list[int]]:
        sizes = [-amount for _, amount in sorted(batch.placed.footprint.requests)]
        return bool(batch.pod.pod_affinity), batch.choices, sizes

    queue = [batch for batch in sorted(batches, key=hardness) for _ in range(batch.size)]
    trail: list[tuple[RunningPod, int]] = []  # each pod as placed, and the nodes not yet tried for it
    try:
        while len(trail) < len(queue):
            batch = queue[len(trail)]
            options = _options(batch, trail[-1] if trail and queue[len(trail) - 1] is batch else None, context)
            while not options:
                if not trail or (retries := retries - 1) < 0:
                    return None if trail else False
                undone, options = trail.pop()
                occupancy.remove([undone])
            chosen = options & -options
            placed = replace(queue[len(trail)].placed, node=nodes.nodes[chosen.bit_length() - 1].name)
            occupancy.add([placed])
            trail.append((placed, options ^ chosen))
        return True
    finally:
        occupancy.remove([pod for pod, _ in trail])


def _options(batch: _Batch, twin: tuple[RunningPod, int] | None, context: Context) -> int:
    """The nodes to try for a pod. `twin` is the pod before it, if that is of the same batch."""
    if not twin or _minds_order(batch):
        return meeting(constraints_of(batch.pod, context), context.nodes).certain
    # To swap alike pods changes nothing, so each starts from its twin's node.
    (placed, untried), pod = twin, batch.pod
    position = context.nodes.positions[placed.node]
    if pod.pod_anti_affinity or pod.volumes or placed.footprint.host_ports:
        return meeting(constraints_of(pod, context), context.nodes).certain & -1 << position
    has_room = all(context.occupancy.room(name).free[position] >= need for name, need in placed.footprint.requests)
    return untried | has_room << position
