"""What berth could not check, so that it never looks passed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from berth.model.admission import NAMESPACE_ANNOTATIONS
from berth.model.cluster import Cluster
from berth.model.findings import Finding, Mark
from berth.model.version import NEWEST
from berth.model.wording import count, listing
from berth.rules.marks import about
from berth.scheduling.placement import Judgement
from berth.scheduling.scheduler import Scheduler


def unverified(judgement: Judgement, _: Scheduler) -> Iterator[Finding]:
    if doubt := judgement.placement.doubt:
        why, _separator, supply = doubt.why.partition("; ")
        via = doubt.origin.via
        label = f"{via} asks for {doubt.need}" if via and doubt.need else f"it needs {doubt.need}" if doubt.need else ""
        message = f"hinges on {why}"
        yield about(
            judgement.workload, "unverified", message, Mark(doubt.origin, label), fix=supply, cause=f"{why}: {label}"
        )


def unchecked(cluster: Cluster, judgements: Sequence[Judgement], applied_together: bool = True) -> list[str]:
    """Each thing that was taken as no obstacle because berth was not shown it, or does not model it."""
    notes = [*cluster.unchecked, *_not_shown(cluster, judgements), *_not_modelled(judgements)]
    new = sum(not each.workload.stored for each in judgements)
    if applied_together and new > 1 and any(node.allocatable and not node.template for node in cluster.nodes):
        notes.append("whether the workloads fit together: each is judged alone")
    return notes


def _not_shown(cluster: Cluster, judgements: Sequence[Judgement]) -> Iterator[str]:
    pods = [each.admission.pod for each in judgements]
    real = [node for node in cluster.nodes if not node.template]
    if cluster.version > NEWEST:
        yield f"what changed after Kubernetes {NEWEST}, the newest that berth knows"
    if unsized := sum(node.allocatable is None for node in real):
        yield f"node sizes: no allocatable resources were shown for {count(unsized, 'node')}"
    if "Pod" not in cluster.shown:
        yield "free resources, host ports and affinity to running pods: berth was shown no running pods"
    probed = all(each.workload.probed for each in judgements)
    if not cluster.admission and not probed:
        keys = {NAMESPACE_ANNOTATIONS[key] for each in cluster.namespaces.values() for key in each.annotations}
        dormant = f", which the namespace annotations for {listing(sorted(keys))} need" if keys else ""
        yield f"optional admission plugins{dormant}: give --vars, or --enable-admission-plugins and --admission-config"
    reads_annotations = cluster.admission and cluster.admission.enabled & set(NAMESPACE_ANNOTATIONS.values())
    if reads_annotations and (unseen := sorted({pod.namespace for pod in pods} - cluster.namespaces.keys())):
        yield f"annotations of Namespaces that berth was not shown: {listing(unseen)}"
    if "LimitRange" not in cluster.shown and not cluster.limit_ranges and not probed:
        yield "LimitRanges: berth was shown none"
    if real and not any(each.workload.probed for each in judgements):
        yield "webhooks, policies and quotas: only --live --probe-admission takes them in"
    claims = any(each.workload.claim_templates or each.admission.pod.volumes for each in judgements)
    storage = {"PersistentVolume": cluster.volumes, "StorageClass": cluster.storage_classes}
    if claims and (kinds := [kind for kind, known in storage.items() if kind not in cluster.shown and not known]):
        yield f"where volumes are, or can be made: berth was shown no {' or '.join(kinds)}"


def _not_modelled(judgements: Sequence[Judgement]) -> Iterator[str]:
    preempting = (each for each in judgements if each.placement.doubt and each.placement.doubt.preemption)
    for topic, found in (
        ("another scheduler's rules", (each for each in judgements if each.admission.pod.scheduler_name)),
        ("DRA resource claims", (each for each in judgements if each.admission.pod.resource_claims)),
        ("preemption", preempting),
        ("whether the last replica finds room in every order of placement", filter(_depends_on_order, judgements)),
        (
            "replicas, and whatever else an operator gives its pods",
            (each for each in judgements if each.workload.custom),
        ),
    ):
        if names := [str(each.workload) for each in found]:
            yield f"{topic}, for {listing(names, 3)}"


def _depends_on_order(judgement: Judgement) -> bool:
    """Each limit on its replicas has room for them all, but the count is exact only for one limit at a time."""
    workload, pod = judgement.workload, judgement.admission.pod
    if judgement.verdict != "fits" or workload.replicas < 2 or not (pod.spread or pod.volumes):
        return False
    spreads = sum(each.when_unsatisfiable == "DoNotSchedule" for each in pod.spread)
    return spreads > 1 or bool((spreads and workload.claim_templates) or (pod.volumes and pod.pod_anti_affinity))
