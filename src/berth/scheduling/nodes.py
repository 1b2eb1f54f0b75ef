"""The nodes, indexed once. A set of nodes is an int with one bit for each, in the order of their names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from berth.model.labels import HOSTNAME, Requirement, value_problem
from berth.model.node import Node, OtherLabels, Template
from berth.model.pod import NodeAffinity, NodeSelectorTerm
from berth.model.taints import PREFER_NO_SCHEDULE, Taint


class NodeSet(NamedTuple):
    """The nodes that certainly pass a test, and those that may. They differ only where a node is a template."""

    certain: int
    possible: int

    def both(self, other: NodeSet) -> NodeSet:
        return NodeSet(self.certain & other.certain, self.possible & other.possible)

    def either(self, other: NodeSet) -> NodeSet:
        return NodeSet(self.certain | other.certain, self.possible | other.possible)

    def without(self, mask: int) -> NodeSet:
        return NodeSet(self.certain & ~mask, self.possible & ~mask)


NO_NODES = NodeSet(0, 0)


def members(mask: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    digits = bin(mask)
    last = at = len(digits)
    while (at := digits.rfind("1", 0, at)) >= 0:
        yield last - 1 - at


def mask_of(positions: Iterable[int]) -> int:
    mask = 0
    for position in positions:
        mask |= 1 << position
    return mask


class NodeIndex:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = sorted(nodes, key=lambda node: node.name)
        self.positions = {node.name: position for position, node in enumerate(self.nodes)}
        self.all = (1 << len(self.nodes)) - 1
        self.everywhere = NodeSet(self.all, self.all)
        self.cordoned = mask_of(position for position, node in enumerate(self.nodes) if node.unschedulable)
        self.taints: dict[Taint, int] = defaultdict(int)
        self.templates: dict[Template, int] = defaultdict(int)
        for position, node in enumerate(self.nodes):
            for taint in node.taints:
                if taint.effect != PREFER_NO_SCHEDULE:
                    self.taints[taint] |= 1 << position
            if node.template:
                self.templates[node.template] |= 1 << position
        self.hypothetical = sum(mask for each, mask in self.templates.items() if not each.exists)
        self.existing = self.all & ~self.hypothetical
        self.uncounted = sum(mask for each, mask in self.templates.items() if each.count is None)
        self.unknown_taints = sum(mask for each, mask in self.templates.items() if each.unknown_taints)
        self._values: dict[str, dict[str, int]] = {}
        self._matches: dict[tuple[str, str, tuple[str, ...]], NodeSet] = {}

    def names(self, mask: int, most: int | None = None) -> list[str]:
        return [self.nodes[position].name for position in islice(members(mask), most)]

    def first(self, mask: int) -> Node:
        return self.nodes[next(members(mask))]

    def values(self, key: str) -> dict[str, int]:
        """The nodes with each known value of a label."""
        if key not in self._values:
            masks = self._values[key] = {}
            for position, node in enumerate(self.nodes):
                if (value := node.labels.get(key)) is not None:
                    masks[value] = masks.get(value, 0) | 1 << position
        return self._values[key]

    def having(self, key: str) -> NodeSet:
        return self.matching(Requirement(key, "Exists"))

    def matching(self, requirement: Requirement) -> NodeSet:
        cache_key = requirement.key, requirement.operator, requirement.values
        if cache_key not in self._matches:
            self._matches[cache_key] = self._match(requirement)
        return self._matches[cache_key]

    def named(self, name: str) -> NodeSet:
        position = self.positions.get(name)
        if position is not None and (mask := 1 << position & self.existing & ~self.uncounted):
            return NodeSet(mask, mask)
        return NodeSet(0, self.uncounted & self.existing)

    def selected_by(self, affinity: NodeAffinity) -> NodeSet:
        nodes = NO_NODES
        for term in affinity.terms:
            nodes = nodes.either(self.matching_term(term))
        return nodes

    def matching_term(self, term: NodeSelectorTerm) -> NodeSet:
        nodes = self.everywhere if term.expressions or term.fields else NO_NODES
        for each in term.expressions:
            # Older API servers admit a value that the scheduler cannot parse, and it then passes over the term.
            nodes = NO_NODES if any(map(value_problem, each.values)) else nodes.both(self.matching(each))
        for each in term.fields:
            named = self.named(each.values[0]) if each.values else NO_NODES
            nodes = nodes.both(named) if each.operator == "In" else nodes.without(named.certain)
        return nodes

    def tells_nodes_apart(self, key: str) -> bool:
        """Whether each node that has this topology key is a domain of its own."""
        return len(self.values(key)) == self.having(key).certain.bit_count()

    def domains(self, key: str, mask: int) -> Iterator[tuple[str, int]]:
        """Each value of a topology key among these nodes, and those of them that have it."""
        if self.tells_nodes_apart(key):
            labelled = members(mask & self.having(key).certain)
            return ((self.nodes[position].labels[key], 1 << position) for position in labelled)
        return ((value, nodes & mask) for value, nodes in self.values(key).items() if nodes & mask)

    def around(self, key: str, positions: Iterable[int]) -> int:
        """The nodes that share a domain with any of these."""
        values = self.values(key)
        return sum(
            values[value] for value in {self.nodes[each].labels.get(key) for each in positions} if value is not None
        )

    def _match(self, requirement: Requirement) -> NodeSet:
        key, values = requirement.key, self.values(requirement.key)
        if requirement.operator == "In":
            known = sum(values.get(value, 0) for value in set(requirement.values))
        elif requirement.operator == "NotIn":
            known = self.all & ~sum(values.get(value, 0) for value in set(requirement.values))
        else:
            known = sum(mask for value, mask in values.items() if requirement.accepts(value))
            known |= self.all & ~sum(values.values()) if requirement.accepts(None) else 0
        certain = possible = known
        unlabelled = ~sum(values.values()) if self.templates else 0
        for template, mask in self.templates.items():
            mask &= unlabelled
            if (
                key == HOSTNAME
                and not template.exists
                and requirement.operator == "In"
                and values.keys() >= set(requirement.values)
            ):
                continue  # a new node does not take the name of one that is there
            if choice := next((each for each in template.choices if each.key == key), None):
                outcomes = choice.outcomes(requirement)
                certain = certain | mask if outcomes == {True} else certain & ~mask
                possible = possible | mask if True in outcomes else possible & ~mask
            elif (
                template.other_labels is not OtherLabels.NONE
                and key not in template.settled_keys
                and key.startswith(template.open_prefixes)
            ):
                possible |= mask
                certain &= ~mask if template.other_labels is OtherLabels.UNKNOWN else self.all
        return NodeSet(certain, possible)
