"""PodTopologySpread."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from berth.model.labels import selects
from berth.model.node import Node
from berth.model.pod import Pod, SpreadConstraint
from berth.model.version import Feature
from berth.scheduling.constraint import Constraint, Context, meeting
from berth.scheduling.filters import node_affinity, taint_toleration
from berth.scheduling.nodes import NodeSet
from berth.scheduling.occupancy import Occupancy


class Spread(Constraint, frozen=True):
    plugin = "PodTopologySpread"

    spread: SpreadConstraint
    keyed: NodeSet  # the nodes that have the topology key
    eligible: int  # the nodes whose domains take part
    counts: Counter[str]  # matching pods, by domain
    counts_itself: bool
    too_few_domains: bool  # for minDomains, so the emptiest domain counts as holding none

    def need(self) -> str:
        return f"a skew of at most {self.spread.max_skew} over {self.spread.topology_key}"

    def lack(self, node: Node) -> str:
        key = self.spread.topology_key
        return (
            f"one more pod there would skew {key} by more than {self.spread.max_skew}"
            if key in node.labels
            else f"no label {key}"
        )

    def cure(self, node: Node) -> str:
        if self.spread.topology_key not in node.labels:
            return f"label the nodes with {self.spread.topology_key}, or set `whenUnsatisfiable: ScheduleAnyway`"
        loosen = "lower minDomains" if self.too_few_domains else "raise maxSkew"
        return f"{loosen}, or set `whenUnsatisfiable: ScheduleAnyway`"


def constraints(pod: Pod, context: Context) -> Iterator[Constraint]:
    nodes = context.nodes
    hard = [each for each in pod.spread if each.when_unsatisfiable == "DoNotSchedule"]
    with_every_key = nodes.existing
    for each in hard:
        with_every_key &= nodes.having(each.topology_key).certain
    for each in hard:
        key, eligible = each.topology_key, with_every_key
        if each.node_affinity_policy != "Ignore":
            eligible &= meeting(node_affinity.constraints(pod, context), nodes).certain
        if each.node_taints_policy == "Honor":
            eligible &= meeting(taint_toleration.constraints(pod, context), nodes).certain
        counts = _counts(each, pod, eligible, context.occupancy, context)
        # Counting stops at one more domain than matters, as there may be one for each node.
        enough = max(len(counts) + 1, each.min_domains or 1)
        domains = sum(1 for _ in zip(range(enough), nodes.domains(key, eligible), strict=False))
        too_few = domains < (each.min_domains or 1)
        fewest = 0 if too_few or domains > len(counts) else min(counts.values())
        matches_itself = selects(each.selector, pod.labels)
        if context.survivors:
            counts = _counts(each, pod, eligible, context.survivors, context)
        full = sum(
            nodes.values(key)[value] for value, pods in counts.items() if pods + matches_itself - fewest > each.max_skew
        )
        keyed = nodes.having(key)
        counts_itself = matches_itself and not _counts_nothing(each, context)
        yield Spread(each.origin, keyed.without(full), each, keyed, eligible, counts, counts_itself, too_few)


def _counts(spread: SpreadConstraint, pod: Pod, eligible: int, occupancy: Occupancy, context: Context) -> Counter[str]:
    nodes, key = context.nodes, spread.topology_key
    groups = () if _counts_nothing(spread, context) else occupancy.groups(spread.selector)
    positions = [position for group in groups if group.namespace == pod.namespace for position in group.running]
    if positions and not context.cluster.version.has(Feature.SPREAD_SKIPS_EXCLUDED_NODES):
        # Every node of an eligible domain counts, and one without the key passes for one whose value is empty.
        values = (nodes.nodes[each].labels.get(key, "") for each in positions)
        return Counter(value for value in values if nodes.values(key).get(value, 0) & eligible)
    return Counter(
        value for each in positions if eligible >> each & 1 and (value := nodes.nodes[each].labels.get(key)) is not None
    )


def _counts_nothing(spread: SpreadConstraint, context: Context) -> bool:
    return spread.selector == () and context.cluster.version.has(Feature.SPREAD_EMPTY_SELECTOR_COUNTS_NOTHING)
