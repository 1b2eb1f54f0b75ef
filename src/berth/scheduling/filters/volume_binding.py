"""VolumeBinding, and VolumeRestrictions' ReadWriteOncePod: where a pod's claims let it run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from berth.model.cluster import PersistentVolume, StorageClass
from berth.model.labels import selects
from berth.model.node import Node
from berth.model.origin import Origin
from berth.model.pod import ClaimSpec, Pod, Volume
from berth.model.version import Feature
from berth.scheduling.constraint import Constraint, Context
from berth.scheduling.filters.volume_zone import zones
from berth.scheduling.nodes import NO_NODES, NodeSet


class Claimed(Constraint, frozen=True):
    plugin = "VolumeBinding"

    claim: str
    fact: str
    remedy: str
    source: Origin | None = None  # the volume or class that has the say
    hinge: str = ""
    most_pods: int | None = None  # of one workload

    def need(self) -> str:
        return f"a node that can mount claim {self.claim}"

    def lack(self, node: Node) -> str:
        return self.fact

    def cure(self, node: Node) -> str:
        return self.remedy

    def doubt(self) -> str:
        return self.hinge


def constraints(pod: Pod, context: Context) -> Iterator[Constraint]:
    claims = [(volume, context.cluster.claims.get((pod.namespace, volume.claim))) for volume in pod.volumes]
    specs = [
        (volume, claim, claim.spec if claim else volume.template or context.siblings.claim(pod.namespace, volume.claim))
        for volume, claim in claims
    ]
    chosen_for: dict[str, dict[str, int]] = defaultdict(dict)  # by volume and claim, the nodes where the two are paired
    for volume, claim, spec in sorted(specs, key=lambda each: each[2].size if each[2] else 0):
        if not spec:
            yield _missing("PersistentVolumeClaim", volume.claim, volume, context)
            continue
        if bound := context.cluster.volumes.get(spec.volume_name):
            yield from _bound(volume, bound, context)
        elif not spec.volume_name:
            yield from _unbound(volume, spec, pod.namespace, chosen_for, bool(claim and claim.selected_node), context)
        elif "PersistentVolume" in context.cluster.shown:
            yield _missing("PersistentVolume", spec.volume_name, volume, context)
        if (
            claim
            and claim.selected_node
            and not spec.volume_name
            and (chosen := context.nodes.named(claim.selected_node)).certain
        ):
            fact = f"its volume is being made for {claim.selected_node}"
            yield Claimed(volume.origin, chosen, volume.claim, fact, "let the pod run there, or make a new claim")
        if (
            not volume.template
            and "ReadWriteOncePod" in spec.access_modes
            and context.cluster.version.has(Feature.READ_WRITE_ONCE_POD)
        ):
            nodes = NO_NODES if context.obstacles.claims[pod.namespace, volume.claim] else context.nodes.everywhere
            fact = f"claim {volume.claim} is ReadWriteOncePod, and another pod uses it"
            yield Claimed(volume.origin, nodes, volume.claim, fact, "give each pod a claim of its own", most_pods=1)


def _missing(kind: str, name: str, volume: Volume, context: Context) -> Constraint:
    certain = kind in context.cluster.shown
    hinge = f"{kind} {name}, which berth was not shown; add it to the PATHs or the cluster input"
    nodes = NO_NODES if certain else NodeSet(0, context.nodes.all)
    return Claimed(
        volume.origin, nodes, volume.claim, f"there is no {kind} {name}", f"create {kind} {name}", hinge=hinge
    )


def _bound(volume: Volume, bound: PersistentVolume, context: Context) -> Iterator[Constraint]:
    places = [(str(each), each.origin, nodes) for each, nodes in zones(bound, context)]
    if affinity := bound.node_affinity:
        places.append((str(affinity), affinity.origin, _reach(bound, context)))
    for place, source, nodes in places:
        fact = f"volume {bound.name} is tied to {place}"
        yield Claimed(
            volume.origin,
            nodes,
            volume.claim,
            fact,
            f"let the pod run on a node with {place}, or move the data",
            source,
        )


def _reach(volume: PersistentVolume, context: Context) -> NodeSet:
    """A volume's affinity is shown only the node's labels, so its `matchFields` always hold."""
    nodes = context.nodes
    if not (affinity := volume.node_affinity) or any(term.fields and not term.expressions for term in affinity.terms):
        return nodes.everywhere
    return nodes.selected_by(replace(affinity, terms=tuple(replace(term, fields=()) for term in affinity.terms)))


def _pair(
    claim: str, matches: list[PersistentVolume], chosen_for: dict[str, dict[str, int]], context: Context
) -> NodeSet:
    """On each node, a claim takes the smallest volume that the pod's smaller claims have left."""
    nodes = NO_NODES
    for each in sorted(matches, key=lambda each: each.size):
        free = _reach(each, context).without(
            sum(mask for other, mask in chosen_for[each.name].items() if other != claim)
        )
        chosen_for[each.name][claim] = free.certain & ~nodes.certain
        nodes = nodes.either(free)
    return nodes


def _unbound(
    volume: Volume,
    spec: ClaimSpec,
    namespace: str,
    chosen_for: dict[str, dict[str, int]],
    being_made: bool,
    context: Context,
) -> Iterator[Constraint]:
    cluster, everywhere = context.cluster, context.nodes.everywhere
    name = spec.storage_class.value if spec.storage_class else _default_class(context)
    storage_class = cluster.storage_classes.get(name)
    if not storage_class and "StorageClass" not in cluster.shown and (name or not spec.storage_class):
        return
    claim = volume.claim or volume.name
    matches = [each for each in cluster.volumes.values() if _can_bind(each, spec, name, (namespace, volume.claim))]
    matches = [] if being_made else [each for each in matches if each.claim] or matches
    nodes = _pair(claim, matches, chosen_for, context)
    if storage_class and storage_class.provisions:
        if allowed := storage_class.allowed_topologies:
            fact, remedy = (
                f"StorageClass {name} makes volumes only for {allowed}",
                "widen its allowedTopologies, or use another class",
            )
            yield Claimed(
                volume.origin, nodes.either(context.nodes.selected_by(allowed)), claim, fact, remedy, allowed.origin
            )
    elif "PersistentVolume" in cluster.shown or (name and not storage_class and not matches):
        # Pods that each make a claim compete for the free volumes, but not for one that is reserved.
        most = len(matches) if volume.template and not any(each.claim for each in matches) else None
        yield Claimed(volume.origin, nodes, claim, *_no_volume(name, storage_class), most_pods=most)
    else:
        hinge = f"the PersistentVolumes that claim {claim} could bind to; add them to the cluster input"
        yield Claimed(
            volume.origin,
            NodeSet(nodes.certain, everywhere.possible),
            claim,
            *_no_volume(name, storage_class),
            hinge=hinge,
        )


def _no_volume(name: str, storage_class: StorageClass | None) -> tuple[str, str]:
    if name and not storage_class:
        return f"there is no StorageClass {name}", "name a StorageClass that exists"
    maker = f"StorageClass {name} makes none" if name else "the claim has no StorageClass to make one"
    return (
        f"no free PersistentVolume there suits the claim, and {maker}",
        "add a PersistentVolume, or use a class that provisions",
    )


def _default_class(context: Context) -> str:
    """Of several, the newest."""
    defaults = sorted(
        (each for each in context.cluster.storage_classes.values() if each.default), key=lambda each: each.name
    )
    return max(defaults, key=lambda each: (not each.created, each.created)).name if defaults else ""


def _can_bind(volume: PersistentVolume, spec: ClaimSpec, class_name: str, claim: tuple[str, str]) -> bool:
    if volume.released or volume.size < spec.size or volume.volume_mode != spec.volume_mode:
        return False
    if volume.claim:
        return volume.claim == claim
    suits = volume.storage_class == class_name and set(spec.access_modes) <= set(volume.access_modes)
    return suits and (spec.selector is None or selects(spec.selector, volume.labels))
