"""Workloads known only by a running pod, which already carries whatever selector the old admission gave it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import replace

from berth.admission.chain import admit
from berth.model.admission import POD_NODE_SELECTOR, AdmissionSetup
from berth.model.cluster import Cluster
from berth.model.labels import Label
from berth.model.pod import Pod
from berth.model.wording import listing
from berth.model.workload import Workload


class Templates:
    """Recovers what it can of the templates behind the pods of a cluster."""

    def __init__(self, cluster: Cluster, workloads: Iterable[Workload]) -> None:
        self._workloads, self._admission_shown = workloads, cluster.admission is not None
        # An annotation that a pod obeys is sign enough that the plugin is on.
        self._cluster = replace(cluster, admission=cluster.admission or AdmissionSetup(frozenset([POD_NODE_SELECTOR])))
        self._injected: dict[str, frozenset[Label]] = {}

    def as_written(self, workload: Workload) -> Workload:
        """Without the selector that admission is known to have added."""
        if not (workload.pod.node_selector and workload.inferred):
            return workload
        if (namespace := workload.namespace) not in self._injected:
            bare = Workload("Pod", "", Pod(namespace), stored=True)
            self._injected[namespace] = frozenset(admit(bare, bare.pod, self._cluster).pod.node_selector)
        return _without(workload, self._injected[namespace])

    def resubmitted(self, workload: Workload, changed: Cluster) -> Workload:
        """As other admission would see it. A refusal is not certain if it is for a label that may have been added."""
        workload = self.as_written(workload)
        if self._admission_shown or not (workload.pod.node_selector and workload.inferred):
            return workload
        trimmed = _without(workload, self._shared[workload.namespace])
        if trimmed is workload or not admit(workload, workload.pod, changed).rejected:
            return workload
        suspects = listing([str(each) for each in workload.pod.node_selector if each not in trimmed.pod.node_selector])
        why = (
            f"whether its pods have {suspects} from their template or from admission; "
            "add their controller to the cluster input, or give today's --admission-config"
        )
        return replace(trimmed, unknown=why)

    @cached_property
    def _shared(self) -> dict[str, frozenset[Label]]:
        """By namespace, the labels that every pod selects, as they would if admission had added them."""
        shared: dict[str, frozenset[Label]] = {}
        for each in (each for each in self._workloads if each.inferred):
            own = frozenset(each.pod.node_selector)
            shared[each.namespace] = shared.get(each.namespace, own) & own
        return shared


def _without(workload: Workload, labels: frozenset[Label]) -> Workload:
    kept = tuple(each for each in workload.pod.node_selector if each not in labels)
    if len(kept) == len(workload.pod.node_selector):
        return workload
    return replace(workload, pod=replace(workload.pod, node_selector=kept))
