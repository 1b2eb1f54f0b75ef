"""The map's cells. Thousands of workloads say the same few things, so each distinct value is stored once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

from berth.model.node import Node
from berth.model.origin import Origin, Route
from berth.report.html.groups import group_nodes
from berth.rules.nearest import NodeGroup
from berth.rules.results import WorkloadResult, internals
from berth.scheduling.constraint import Constraint
from berth.scheduling.filters.node_resources_fit import Fit
from berth.scheduling.filters.taint_toleration import repeats_cordon
from berth.scheduling.nodes import NodeIndex, mask_of

_Value = TypeVar("_Value", bound=Hashable)

# What fits in a cell.
_WORDS = {
    "NodeAffinity": "label",
    "NodeName": "name",
    "NodePorts": "port",
    "NodeUnschedulable": "cordon",
    "InterPodAffinity": "affinity",
    "PodTopologySpread": "spread",
    "TaintToleration": "taint",
    "VolumeBinding": "volume",
}


class _Table(Generic[_Value]):
    def __init__(self, *first: _Value) -> None:
        self.numbers = {value: number for number, value in enumerate(first)}

    def __call__(self, value: _Value) -> int:
        return self.numbers.setdefault(value, len(self.numbers))


class Grid:
    """A state refers by number to `texts`, to `vectors` of one number for each group, and to `lists` of `obstacles`."""

    def __init__(self, results: Sequence[WorkloadResult], before: Sequence[WorkloadResult] = ()) -> None:
        now, earlier = _nodes(results), _nodes(before)
        fates = {name: fate for name in earlier | now if (fate := _fate(earlier.get(name), now.get(name)))}
        pods = [internals(each)[0].admission.pod for each in (*results, *before)]
        self._groups = group_nodes(list((earlier | now).values()), pods, fates if before else {})
        self._text = _Table("")
        self._vector = _Table((0,) * len(self._groups))
        self._obstacle = _Table[tuple[int, ...]]()
        self._list = _Table[tuple[tuple[int, int, int], ...]](())
        self._listed: dict[tuple[Constraint, ...], int] = {}
        self._masks: dict[NodeIndex, list[int]] = {}
        self._counted: dict[tuple[NodeIndex, int], int] = {}
        self._places: dict[tuple[int, Route], int] = {}
        self._explained: dict[tuple[object, ...], int] = {}

    def state(self, result: WorkloadResult) -> dict[str, Any]:
        judgement, index = internals(result)
        placement = judgement.placement
        certain, possible = placement.feasible
        by_plugin: dict[str, list[Constraint]] = defaultdict(list)
        for each in (*placement.constraints, *placement.targeting):
            by_plugin[each.plugin].append(each)
        return {
            "verdict": result.verdict,
            "message": result.message,
            "size": self._count(index.all, index),
            "in": self._count(certain, index),
            "maybe": self._count(possible & ~certain, index),
            "stranded": self._count(placement.stranded, index),
            "why": [number for each in by_plugin.values() if (number := self._demands(tuple(each), index))],
        }

    def tables(self) -> dict[str, Any]:
        groups = [
            {
                "title": each.title,
                "traits": each.traits,
                "nodes": [node.name for node in each.nodes],
                "unseen": next((node.template.why for node in each.nodes if node.template), ""),
            }
            for each in self._groups
        ]
        return {
            "groups": groups,
            "texts": list(self._text.numbers),
            "vectors": list(self._vector.numbers),
            "lists": list(self._list.numbers),
            "obstacles": list(self._obstacle.numbers),
        }

    def _demands(self, constraints: tuple[Constraint, ...], index: NodeIndex) -> int:
        """Those of one plugin that not every node meets. All workloads may share one long list of taints."""
        if constraints not in self._listed:
            # A DaemonSet's controller and the scheduler ask much the same, which is told once.
            origins = {
                self._explain(each, index): each.origin
                for each in constraints
                if each.nodes.certain & index.all != index.all and not _repeats_cordon(each, index)
            }
            self._listed[constraints] = self._list(
                tuple((number, self._text(origin.via), self._place(origin)) for number, origin in origins.items())
            )
        return self._listed[constraints]

    def _place(self, origin: Origin) -> int:
        """Finding a line is slow, and every workload meets the same few taints."""
        key = id(origin.document), origin.route
        if key not in self._places:
            place = origin.locate()
            self._places[key] = self._text(str(place.set_at or place) if place else "")
        return self._places[key]

    def _columns(self, index: NodeIndex) -> list[int]:
        if index not in self._masks:
            self._masks[index] = [
                mask_of(index.positions[node.name] for node in group.nodes if node.name in index.positions)
                for group in self._groups
            ]
        return self._masks[index]

    def _count(self, mask: int, index: NodeIndex) -> int:
        if (index, mask) not in self._counted:
            counts = tuple((mask & column).bit_count() for column in self._columns(index))
            self._counted[index, mask] = self._vector(counts)
        return self._counted[index, mask]

    def _explain(self, constraint: Constraint, index: NodeIndex) -> int:
        """Its kind and what it asks; and for each group, how many nodes fail it, why, and how many it leaves open."""
        certain, possible = constraint.nodes
        key = index, constraint.plugin, constraint.need(), certain, possible
        if key not in self._explained:
            lacks = tuple(self._lack(constraint, column & ~possible, index) for column in self._columns(index))
            failing, open_ = self._count(~possible, index), self._count(possible & ~certain, index)
            word = constraint.resource if isinstance(constraint, Fit) else _WORDS.get(constraint.plugin, "out")
            words = self._text(word.rpartition("/")[2]), self._text(constraint.need())
            self._explained[key] = self._obstacle((*words, failing, self._vector(lacks), open_))
        return self._explained[key]

    def _lack(self, constraint: Constraint, mask: int, index: NodeIndex) -> int:
        if not mask:
            return 0
        return self._text(NodeGroup(mask, index.nodes[mask.bit_length() - 1], (), index).lack(constraint))


def _repeats_cordon(constraint: Constraint, index: NodeIndex) -> bool:
    failing = index.all & ~constraint.nodes.possible
    return bool(failing) and not failing & ~index.cordoned and repeats_cordon(constraint, index.first(failing))


def _nodes(results: Sequence[WorkloadResult]) -> dict[str, Node]:
    return {node.name: node for index in dict.fromkeys(internals(each)[1] for each in results) for node in index.nodes}


def _fate(before: Node | None, after: Node | None) -> str:
    if not (before and after):
        return "removed" if before else "added"
    same = (before.labels, before.taints, before.unschedulable) == (after.labels, after.taints, after.unschedulable)
    return "" if same else "changed"
