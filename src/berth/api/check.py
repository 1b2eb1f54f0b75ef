"""`berth check`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Unpack

from berth.api.options import Options, Paths
from berth.api.scene import Scene, collector_paused, load_scene
from berth.rules.results import Report, WorkloadResult
from berth.rules.unchecked import unchecked
from berth.scheduling.scheduler import Scheduler

_PROGRESS_EVERY = 500


def check(paths: Paths = (), **options: Unpack[Options]) -> Report:
    """Will each workload be admitted, and where can it run?

    With no paths, the cluster's own workloads are checked. Raises InputError if there is nothing to check or the
    cluster cannot be read; a broken file among sound ones is in `Report.errors`.
    """
    with collector_paused():
        return judge_scene(load_scene(paths, options).staged(), options.get("progress"))


def judge_scene(scene: Scene, progress: Callable[[str], None] | None = None) -> Report:
    # A workload that is already in the cluster is not about to bring pods with it.
    scheduler = Scheduler(scene.cluster, (each for each in scene.workloads if not each.stored))
    judgements = []
    for done, workload in enumerate(scene.workloads):
        if progress and done % _PROGRESS_EVERY == 0:
            progress(f"judging workloads: {done:,} of {len(scene.workloads):,}")
        judgements.append(scheduler.judge(workload))
    results = [WorkloadResult(each, scheduler) for each in judgements]
    return Report(
        kube_version=str(scene.cluster.version),
        cluster=scene.cluster.title,
        workloads=results,
        findings=[*scene.findings, *(finding for each in results for finding in each.findings)],
        unchecked=[*unchecked(scene.cluster, judgements), *scene.unchecked],
        errors=scene.errors,
    )
