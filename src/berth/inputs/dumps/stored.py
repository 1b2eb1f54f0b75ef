"""The workloads in a cluster: its controllers, and what its pods reveal of those that it does not show."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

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


def stored_controllers(objects: Iterable[Field], namespace: str, bare_blocks: BareBlocks) -> list[Workload]:
    found: list[Workload] = []
    for root in objects:
        if not is_builtin_workload(root["apiVersion"].text(), root["kind"].text()):
            found += decode_custom(root, namespace, bare_blocks)
        elif not is_finished(root):
            found.append(decode_workload(root, namespace))
    distinct = {each.key: replace(each, stored=True, misplaced=()) for each in found}
    return list(distinct.values())


def from_pod(root: Field, owner: WorkloadKey, replicas: int, namespace: str) -> Workload:
    """The owner of a pod, as one that would make the same pod again."""
    example = decode_workload(root, namespace)
    pod, (kind, _, name) = example.pod, owner
    # The scheduler and admission set these, and would do so anew.
    pod = replace(pod, node_name=None, priority=None, preemption_policy=None, overhead={})

    pod = replace(
        pod,
        pod_affinity=_unmerged(pod.pod_affinity),
        pod_anti_affinity=_unmerged(pod.pod_anti_affinity),
        spread=_unmerged(pod.spread),
    )
    # Pods that have claims each have their own, and a Job's take turns.
    alike = replicas if not pod.volumes and kind not in ("Job", "CronJob") else 1
    unknown = _HIDDEN_AFFINITY if kind == "DaemonSet" else ""
    return replace(
        example,
        kind=kind,
        name=name,
        pod=pod,
        replicas=alike,
        controller=None,
        stored=True,
        misplaced=(),
        unknown=unknown,
    )


def _unmerged(holders: tuple[_Selecting, ...]) -> tuple[_Selecting, ...]:
    """Without the revision that the API server folded into each selector."""
    return tuple(
        replace(each, selector=tuple(r for r in each.selector if r.key != POD_TEMPLATE_HASH))
        if each.selector and POD_TEMPLATE_HASH in each.match_label_keys
        else each
        for each in holders
    )
