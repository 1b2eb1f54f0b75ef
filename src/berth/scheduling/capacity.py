"""How many copies of one pod can run at once.

The answer is an upper bound that holds in whatever order the scheduler places them, so a shortfall is certain. It
is exact unless two constraints over different multi-node topologies interact.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

from berth.model.labels import HOSTNAME
from berth.model.wording import count
from berth.scheduling.constraint import Constraint, Context, meeting
from berth.scheduling.filters.inter_pod_affinity import Apart, Near
from berth.scheduling.filters.node_ports import FreePort
from berth.scheduling.filters.node_resources_fit import Fit
from berth.scheduling.filters.pod_topology_spread import Spread
from berth.scheduling.filters.taint_toleration import Untainted
from berth.scheduling.filters.volume_binding import Claimed
from berth.scheduling.nodes import NodeIndex, NodeSet, members
from berth.scheduling.placement import Shortfall

# A constraint, and the most copies that it lets the node at a position take.
_NodeLimit = tuple[Constraint, Callable[[int], float]]


def usable_nodes(constraints: Sequence[Constraint], nodes: NodeIndex) -> NodeSet:
    """The nodes that some copy may use: a domain that is too full for the first opens up as the others fill."""
    certain, possible = nodes.existing, nodes.all
    for each in constraints:
        passing = each.keyed if isinstance(each, Spread) and each.counts_itself else each.nodes
        certain, possible = certain & passing.certain, possible & passing.possible
    return NodeSet(certain, possible)


def shortfall(constraints: Sequence[Constraint], usable: int, wanted: int, context: Context) -> Shortfall | None:
    """The tightest limit that keeps these nodes from taking `wanted` copies, if there is one."""
    if usable.bit_count() >= wanted and not any(
        isinstance(each, Claimed | Spread | Apart | Near) for each in constraints
    ):
        return None  # each node takes at least one
    return min(_Capacity(constraints, usable, wanted, context).shortfalls(), key=lambda each: each.places, default=None)


class _Capacity:
    def __init__(self, constraints: Sequence[Constraint], usable: int, wanted: int, context: Context) -> None:
        self.constraints, self.usable, self.wanted, self.context = constraints, usable, wanted, context
        self.nodes = context.nodes
        self.node_limits = [limit for each in constraints if (limit := self._node_limit(each))]

    def shortfalls(self) -> Iterator[Shortfall]:
        for each in self.constraints:
            if isinstance(each, Claimed) and each.most_pods is not None and each.most_pods < self.wanted:
                yield Shortfall(each.most_pods, each, f"for the next pod, {each.fact}", each.remedy)
        if self.usable & self.nodes.uncounted:
            return
        if (places := self._room(self.usable)) < self.wanted:
            yield self._nodes_full(places)
        if self.usable & self.nodes.hypothetical:
            return  # new nodes may bring new domains
        # A spread over single nodes comes first, since it limits what each zone can take.
        spreads = [each for each in self.constraints if isinstance(each, Spread) and each.counts_itself]
        for spread in sorted(spreads, key=lambda each: not self.nodes.tells_nodes_apart(each.spread.topology_key)):
            yield from self._spread(spread)
        for each in self.constraints:
            if isinstance(each, Apart) and each.repels_itself:
                yield from self._apart(each)
            elif isinstance(each, Near) and each.first_of_its_kind:
                yield from self._together(each)

    def _node_limit(self, each: Constraint) -> _NodeLimit | None:
        if isinstance(each, FreePort):
            return each, lambda _: 1
        if isinstance(each, Fit) and not each.from_dra:
            room, amount = self.context.obstacles.room(each.resource), each.amount
            return each, lambda position: room.times(position, amount)
        if isinstance(each, Apart) and each.repels_itself:
            keyed = self.nodes.having(each.term.topology_key).certain
            return each, lambda position: 1 if keyed >> position & 1 else math.inf
        return None

    def _room(self, mask: int) -> int:
        """How many copies these nodes take, counting no further than is wanted. Each takes at least one."""
        if mask.bit_count() >= self.wanted and not self._may_take_none:
            return self.wanted
        total: float = 0
        for position in members(mask):
            template = self.nodes.nodes[position].template
            total += min(limit(position) for _, limit in self.node_limits) * ((template and template.count) or 1)
            if total >= self.wanted:
                return self.wanted
        return int(total)

    @property
    def _may_take_none(self) -> bool:
        return isinstance(self.node_limits[-1][0], Spread)

    def _nodes_full(self, places: int) -> Shortfall:
        position = next(members(self.usable))
        limit = min(self.node_limits, key=lambda each: each[1](position))[0]
        among = f"they can use only {count(self.usable.bit_count(), 'node')}"
        cure = limit.cure(self.nodes.nodes[position])
        if isinstance(limit, Fit):
            return Shortfall(
                places, limit, f"each pod needs {limit.need()}, and the nodes have room for {places:,}", cure
            )
        if isinstance(limit, FreePort):
            return Shortfall(places, limit, f"each pod holds {limit.need()} on its node, and {among}", cure)
        return Shortfall(places, limit, f"its pods repel each other, and {among}", cure)

    def _apart(self, each: Apart) -> Iterator[Shortfall]:
        key = each.term.topology_key
        keyed = self.nodes.having(key).certain
        if key == HOSTNAME and self.usable.bit_count() >= self.wanted and self.nodes.tells_nodes_apart(key):
            return
        domains = sum(1 for _ in zip(range(self.wanted), self.nodes.domains(key, self.usable), strict=False))
        if (places := domains + self._room(self.usable & ~keyed)) < self.wanted:
            why = f"its pods repel each other, and their nodes span only {count(domains, 'value')} of {key}"
            yield Shortfall(places, each, why, each.cure(self.nodes.first(self.usable)))

    def _together(self, each: Near) -> Iterator[Shortfall]:
        key = each.term.topology_key
        places = 0
        for _, domain in self.nodes.domains(key, self.usable):
            if (places := max(places, self._room(domain))) >= self.wanted:
                return
        yield Shortfall(
            places, each, f"its pods must share one {key}, and none has room for more", "use a wider topologyKey"
        )

    def _spread(self, each: Spread) -> Iterator[Shortfall]:
        """No domain gets more than maxSkew above the fullest that the weakest domain can become."""
        key, counts, nodes = each.spread.topology_key, each.counts, self.nodes
        per_node = nodes.tells_nodes_apart(key)
        if per_node and (self.usable & each.nodes.certain).bit_count() >= self.wanted and self._alone(each):
            return
        repels = any(isinstance(c, Apart) and c.repels_itself and c.term.topology_key == key for c in self.constraints)
        rooms = {value: 1 if repels else self._room(domain) for value, domain in nodes.domains(key, self.usable)}
        level, weakest = math.inf, ""
        for value, _ in nodes.domains(key, each.eligible):
            if (fullest := counts[value] + rooms.get(value, 0)) < level:
                level, weakest = fullest, value
                if not level:
                    break
        ceiling = (0 if each.too_few_domains else level) + each.spread.max_skew
        places = int(sum(max(0, min(room, ceiling - counts[value])) for value, room in rooms.items()))
        if per_node:
            self.node_limits.append(
                (each, lambda position: max(0, ceiling - counts[nodes.nodes[position].labels[key]]))
            )
        if places < min(self.wanted, sum(rooms.values())):
            yield Shortfall(places, each, *self._explain_spread(each, weakest, weakest in rooms, ceiling))

    def _alone(self, spread: Spread) -> bool:
        return not any(
            isinstance(each, Spread) and each.counts_itself and each is not spread for each in self.constraints
        )

    def _explain_spread(self, each: Spread, weakest: str, usable: bool, ceiling: float) -> tuple[str, str]:
        key, cure = each.spread.topology_key, each.cure(self.nodes.first(self.usable))
        capped = f"which caps each {key} at {count(int(ceiling), 'pod')}"
        if each.too_few_domains:
            return f"there are fewer domains than minDomains, {capped}", cure
        domain = self.nodes.values(key)[weakest] & each.eligible
        untainted = meeting((c for c in self.constraints if isinstance(c, Untainted)), self.nodes).possible
        if not domain & untainted and each.spread.node_taints_policy != "Honor":
            cure = "set `nodeTaintsPolicy: Honor` (Kubernetes 1.26 on), so that tainted nodes do not count"
        state = "runs out of room" if usable else "can take no pod but still counts"
        example = self.nodes.first(domain).name
        return f"{weakest if example == weakest else f'{weakest}, as on {example},'} {state}, {capped}", cure
