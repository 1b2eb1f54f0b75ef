"""What a filter is given, and what it returns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from msgspec import Struct

from berth.model.cluster import Cluster
from berth.model.node import Node
from berth.model.origin import Origin
from berth.model.taints import Toleration
from berth.scheduling.nodes import NodeIndex, NodeSet
from berth.scheduling.occupancy import Occupancy
from berth.scheduling.siblings import Siblings


class Constraint(Struct, frozen=True, eq=False):
    """One demand of a pod, and the nodes that meet it. Words are made on request, as most are never shown."""

    plugin: ClassVar[str]  # the scheduler's name for the filter
    expresses_intent: ClassVar[bool] = False  # it says where the pod is meant to run, not what is in its way

    origin: Origin
    nodes: NodeSet

    def need(self) -> str:
        """What it asks for, as a noun phrase."""
        raise NotImplementedError

    def lack(self, node: Node) -> str:
        """Why a node that fails it does."""
        raise NotImplementedError

    def cure(self, node: Node) -> str:
        """The smallest change that lets that node pass."""
        raise NotImplementedError

    def doubt(self) -> str:
        """What is missing, if it is something other than a node that leaves the outcome open."""
        return ""


class Context(Struct):
    cluster: Cluster
    nodes: NodeIndex
    occupancy: Occupancy
    siblings: Siblings
    # When asking what preemption could achieve: the pods that it cannot evict.
    survivors: Occupancy | None = None
    taint_cache: dict[tuple[Toleration, ...], tuple[Constraint, ...]] = {}

    @property
    def obstacles(self) -> Occupancy:
        """The pods that are in the way."""
        return self.survivors or self.occupancy


def meeting(constraints: Iterable[Constraint], nodes: NodeIndex) -> NodeSet:
    """The nodes that meet them all. One that does not exist yet is never certain."""
    certain, possible = nodes.existing, nodes.all
    for each in constraints:
        certain &= each.nodes.certain
        possible &= each.nodes.possible
    return NodeSet(certain, possible)


def by_failures(constraints: Sequence[Constraint], mask: int) -> Iterator[tuple[int, tuple[Constraint, ...]]]:
    """Splits a set of nodes into groups that certainly fail the same constraints."""
    groups: list[tuple[int, tuple[Constraint, ...]]] = [(mask, ())] if mask else []
    for each in constraints:
        if mask & ~each.nodes.possible:
            halves = (
                ((nodes & each.nodes.possible, failed), (nodes & ~each.nodes.possible, (*failed, each)))
                for nodes, failed in groups
            )
            groups = [half for pair in halves for half in pair if half[0]]
    return iter(groups)
