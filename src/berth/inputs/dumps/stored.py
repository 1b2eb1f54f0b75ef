"""The workloads in a cluster: its controllers, and what its pods reveal of those that it does not show."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from berth.inputs.dumps.owners import Owners
from berth.inputs.dumps.running import Brood
from berth.inputs.fields import Field
from berth.inputs.objects.custom import decode_custom
from berth.inputs.objects.workloads import decode_workload, is_builtin_workload, is_finished
from berth.model.pod import PodAffinityTerm, SpreadConstraint
from berth.model.variables import BareBlocks
from berth.model.workload import POD_TEMPLATE_HASH, Workload, WorkloadKey

_Selecting = TypeVar("_Selecting", PodAffinityTerm, SpreadConstraint)
_HIDDEN_AFFINITY = (
    "its template, since a DaemonSet's pods do not show its node affinity; add DaemonSets to the cluster input"
)
_ALIKE_PODS = ("Deployment", "Rollout", "ReplicaSet", "ReplicationController", "StatefulSet")


def stored_workloads(
    owners: Owners, broods: Mapping[WorkloadKey, Brood], namespace: str, bare_blocks: BareBlocks
) -> list[Workload]:
    """Each top-level owner once, from the best sign of it: itself, else a controller under it, else a pod."""
    found: dict[WorkloadKey, Workload] = {}
    settled = set()  # shown, so its pods add nothing, even if it will make no more
    for key, again in sorted(owners.objects.items(), key=lambda item: owners.top(item[0]) != item[0]):
        if (top := owners.top(key)) in settled:
            continue
        root = again()
        ending = root["metadata"]["deletionTimestamp"].present
        if not is_builtin_workload(root["apiVersion"].text(), key[0]):
            made = [] if ending else decode_custom(root, namespace, bare_blocks)
        elif ending or is_finished(root):
            made = []
            settled.add(key)
        elif top == key:
            made = [decode_workload(root, namespace)]
        else:
            part = decode_workload(root, namespace)
            made = [] if part.idle else [replace(part, kind=top[0], name=top[2], controller=None)]
        found |= {each.key: replace(each, stored=True, misplaced=()) for each in made}
        if made:
            settled.add(top)
    # During a rollout there are more pods than replicas, so the largest revision speaks for its owner.
    for key, brood in sorted(broods.items(), key=lambda item: -item[1].size):
        if brood.example and settled.isdisjoint((key, top := owners.top(key, brood.guess))):
            found[top] = from_pod(brood.example(), top, brood.size, namespace)
            settled.add(top)
    return list(found.values())


def from_pod(root: Field, owner: WorkloadKey, replicas: int, namespace: str) -> Workload:
    """The owner of a pod, as one that would make the same pod again."""
    example = decode_workload(root, namespace)
    pod, (kind, _, name) = example.pod, owner
    # The scheduler and admission set these, and would do so anew.
    pod = replace(
        pod,
        node_name=None,
        priority=None,
        preemption_policy=None,
        overhead={},
        pod_affinity=_unmerged(pod.pod_affinity),
        pod_anti_affinity=_unmerged(pod.pod_anti_affinity),
        spread=_unmerged(pod.spread),
    )
    return replace(
        example,
        kind=kind,
        name=name,
        pod=pod,
        # Pods that have claims each have their own, a Job's take turns, and an operator's may all differ.
        replicas=replicas if kind in _ALIKE_PODS and not pod.volumes else 1,
        controller=None,
        stored=True,
        misplaced=(),
        unknown=_HIDDEN_AFFINITY if kind == "DaemonSet" else "",
    )


def _unmerged(holders: tuple[_Selecting, ...]) -> tuple[_Selecting, ...]:
    """Without the revision that the API server folded into each selector."""
    return tuple(
        replace(each, selector=tuple(r for r in each.selector if r.key != POD_TEMPLATE_HASH))
        if each.selector and POD_TEMPLATE_HASH in each.match_label_keys
        else each
        for each in holders
    )
