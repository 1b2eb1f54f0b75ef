"""`replicas-unplaced` and `rollout-deadlock`."""

from __future__ import annotations

from collections.abc import Iterator

from berth.model.findings import Finding, Mark
from berth.model.version import Feature
from berth.model.wording import count
from berth.rules.marks import about
from berth.scheduling.filters.inter_pod_affinity import Apart
from berth.scheduling.placement import Judgement
from berth.scheduling.scheduler import Scheduler


def replicas_unplaced(judgement: Judgement, _: Scheduler) -> Iterator[Finding]:
    workload = judgement.workload
    if judgement.verdict == "partial" and (short := judgement.placement.shortfall):
        yield about(
            workload,
            "replicas-unplaced",
            f"can place only {short.places:,} of its {count(workload.replicas, 'replica')}",
            Mark(short.limit.origin, short.why),
            fix=f"{short.cure}; or run {count(short.places, 'replica')}",
            cause=f"{short.why}: {workload.replicas}",
        )


def rollout_deadlock(judgement: Judgement, scheduler: Scheduler) -> Iterator[Finding]:
    workload = judgement.workload
    if not ((stuck := judgement.placement.deadlock) and (update := workload.rolling_update)):
        return
    limit = update.max_unavailable
    rounded = f" ({limit} of {workload.replicas}, rounded down)" if limit not in (0, "0%") else ""
    fix = f"set {update.origin.field_path}.maxUnavailable: 1"
    if workload.is_daemonset:
        fix += " and maxSurge: 0"
    elif isinstance(stuck.limit, Apart) and scheduler.cluster.version.has(Feature.AFFINITY_MATCH_LABEL_KEYS):
        fix += ", or add `matchLabelKeys: [pod-template-hash]` to the term"
    yield about(
        workload,
        "rollout-deadlock",
        f"installs, but its next update cannot {'finish' if workload.is_daemonset else 'start'}",
        Mark(stuck.limit.origin, stuck.why),
        notes=(f"why: maxUnavailable is 0{rounded}, so no old pod stops until a new one runs, and none can",),
        fix=fix,
        cause=stuck.why,
    )
