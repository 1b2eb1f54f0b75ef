"""The running pods, indexed once, so that no filter has to walk through them."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Generic, TypeVar

from msgspec import Struct

from berth.model.cluster import RunningPod
from berth.model.labels import LabelSelector, selects
from berth.model.node import Node
from berth.model.pod import PodAffinityTerm
from berth.model.quantity import PODS, is_extended
from berth.model.workload import WorkloadKey
from berth.scheduling.nodes import NodeIndex
from berth.scheduling.room import Room

_T = TypeVar("_T")


class PodGroup(Struct, eq=False):
    """Pods with one namespace and one set of labels, as the position of each one's node."""

    namespace: str
    labels: Mapping[str, str]
    running: list[int] = []
    terminating: list[int] = []


class Repeller(Struct, eq=False):
    """A required anti-affinity term, and the position of the node of each pod that has it."""

    term: PodAffinityTerm
    owner: WorkloadKey
    positions: list[int] = []


class LabelIndex(Generic[_T]):
    """Finds the few labelled things that a selector might match."""

    def __init__(self) -> None:
        self._all: list[_T] = []
        self._by_label: dict[tuple[str, str], list[_T]] = defaultdict(list)

    def add(self, labels: Mapping[str, str], thing: _T) -> None:
        self._all.append(thing)
        for label in labels.items():
            self._by_label[label].append(thing)

    def candidates(self, selector: LabelSelector | None) -> Iterable[_T]:
        if selector is None:
            return ()
        choices = [
            [self._by_label.get((each.key, value), ()) for value in set(each.values)]
            for each in selector
            if each.operator == "In"
        ]
        fewest = min(choices, key=lambda lists: sum(map(len, lists)), default=[self._all])
        return (thing for things in fewest for thing in things)


class Occupancy:
    """Pods can be taken out and put in, at a cost that does not grow with the cluster."""

    def __init__(self, nodes: NodeIndex, pods: Iterable[RunningPod]) -> None:
        self.nodes = nodes
        # By protocol and port: the address, whether a sidecar holds it, and the position.
        self.ports: dict[tuple[str, int], Counter[tuple[str, bool, int]]] = defaultdict(Counter)
        self.claims: Counter[tuple[str, str]] = Counter()
        self.namespaces: set[str] = set()
        self._used: dict[str, list[int]] = defaultdict(lambda: [0] * len(nodes.nodes))
        self._rooms: dict[str, Room] = {}
        self._groups: dict[tuple[str, int], PodGroup] = {}
        self._groups_by_label: LabelIndex[PodGroup] = LabelIndex()
        self._repellers: dict[tuple[WorkloadKey, int], list[Repeller]] = {}
        self._repellers_by_label: dict[tuple[str, str] | None, list[Repeller]] = defaultdict(list)
        self.add(pods)

    def add(self, pods: Iterable[RunningPod]) -> None:
        self._record(pods, 1)

    def remove(self, pods: Iterable[RunningPod]) -> None:
        self._record(pods, -1)

    @contextmanager
    def without(self, pods: Sequence[RunningPod]) -> Iterator[None]:
        self.remove(pods)
        try:
            yield
        finally:
            self.add(pods)

    def room(self, resource: str) -> Room:
        if resource not in self._rooms:
            sizes = (_allocatable(node, resource) for node in self.nodes.nodes)
            self._rooms[resource] = Room([size - used for size, used in zip(sizes, self._used[resource], strict=True)])
        return self._rooms[resource]

    def groups(self, selector: LabelSelector | None) -> list[PodGroup]:
        """In any namespace."""
        return [group for group in self._groups_by_label.candidates(selector) if selects(selector, group.labels)]

    def repellers(self, labels: Mapping[str, str]) -> list[Repeller]:
        """The terms whose selectors match these labels, in any namespace."""
        candidates = (each for label in (None, *labels.items()) for each in self._repellers_by_label.get(label, ()))
        return [each for each in candidates if each.positions and selects(each.term.selector, labels)]

    def _record(self, pods: Iterable[RunningPod], sign: int) -> None:
        positions, used, rooms, groups = self.nodes.positions, self._used, self._rooms, self._groups
        update = list.append if sign > 0 else list.remove
        for pod in pods:
            if (position := positions.get(pod.node)) is None:
                continue
            footprint = pod.footprint
            for resource, amount in footprint.requests:
                used[resource][position] += sign * amount
                if resource in rooms:
                    rooms[resource].take(position, sign * amount)
            # Alike pods share one labels object, so its identity is a key that costs nothing to make.
            group = groups.get((pod.namespace, id(pod.labels))) or self._new_group(pod)
            update(group.terminating if pod.terminating else group.running, position)
            if footprint.anti_affinity:
                for repeller in self._repellers.get((pod.owner, id(footprint.anti_affinity))) or self._new_repellers(
                    pod
                ):
                    update(repeller.positions, position)
            for port in footprint.host_ports:
                self.ports[port.protocol, port.host_port][port.host_ip, port.of_sidecar, position] += sign
            for claim in pod.claims:
                self.claims[pod.namespace, claim] += sign

    def _new_group(self, pod: RunningPod) -> PodGroup:
        group = self._groups[pod.namespace, id(pod.labels)] = PodGroup(pod.namespace, pod.labels)
        self._groups_by_label.add(pod.labels, group)
        self.namespaces.add(pod.namespace)
        return group

    def _new_repellers(self, pod: RunningPod) -> list[Repeller]:
        terms = pod.footprint.anti_affinity
        repellers = self._repellers[pod.owner, id(terms)] = [Repeller(term, pod.owner) for term in terms]
        for repeller in repellers:
            needed = next((each for each in repeller.term.selector or () if each.operator == "In"), None)
            for label in {(needed.key, value) for value in needed.values} if needed else [None]:
                self._repellers_by_label[label].append(repeller)
        return repellers


def _allocatable(node: Node, resource: str) -> float:
    if node.allocatable is None:
        return math.inf
    # Every kubelet reports `pods`, so a node without it was written by hand, as is a template's size.
    unstated = resource == PODS or (node.template is not None and not is_extended(resource))
    return node.allocatable.get(resource, math.inf if unstated else 0)
