"""`berth explain`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from berth.api.options import Options, Paths
from berth.api.scene import SHORT_NAMES, Scene, collector_paused, is_kind, load_scene
from berth.model.errors import InputError
from berth.model.wording import listing, nearest
from berth.model.workload import Workload
from berth.rules import explanation
from berth.rules.explanation import Explanation
from berth.rules.results import Report, WorkloadResult
from berth.rules.suppression import without_ignored
from berth.rules.unchecked import unchecked
from berth.scheduling.scheduler import Scheduler


def explain(workload: str, paths: Paths = (), **options: Unpack[Options]) -> Explanation:
    """One workload in full. It is named `KIND/NAME` as for kubectl, or `KIND/NAMESPACE/NAME` as in a report.

    It is sought in the paths, then in the cluster. Raises InputError if there is none such, or more than one.
    """
    parts = workload.split("/")
    if len(parts) not in (2, 3) or not all(parts):
        raise InputError(
            f"{workload!r} does not name a workload", hint="write KIND/NAME, such as deploy/web, before any PATH"
        )
    namespace = parts[1] if len(parts) == 3 else options.get("namespace")
    with collector_paused():
        scene = load_scene(paths, options, lambda scene: _choose(scene, parts[0], namespace, parts[-1])).staged()
        scheduler = Scheduler(scene.cluster, (each for each in scene.siblings if not each.stored))
        judgement = scheduler.judge(scene.workloads[0])
    result, nodes = WorkloadResult(judgement, scheduler), scheduler.nodes
    # Of the findings about the set-up, a rule that matched nothing may well be meant for another workload.
    context = [each for each in scene.findings if each.severity == "error" and each.workload in (None, result.id)]
    report = Report(
        kube_version=str(scene.cluster.version),
        cluster=scene.cluster.title,
        workloads=[result],
        findings=[*context, *result.findings],
        unchecked=[*unchecked(scene.cluster, [judgement]), *scene.unchecked],
        errors=scene.errors,
    )
    report = without_ignored(report, (), scene.variables.ignore)
    return Explanation(
        workload=report.workloads[0],
        kube_version=report.kube_version,
        cluster=report.cluster,
        node_count=nodes.existing.bit_count(),
        settings=list(explanation.settings(judgement.admission.pod)),
        funnel=list(explanation.funnel(judgement, nodes)),
        groups=list(explanation.groups(judgement, nodes)),
        changes=explanation.changes(judgement, nodes),
        findings=report.findings,
        unchecked=report.unchecked,
        errors=report.errors,
        suppressed=report.suppressed,
    )


def _choose(scene: Scene, kind: str, namespace: str | None, name: str) -> Workload:
    def among(workloads: Sequence[Workload]) -> list[Workload]:
        named = (each for each in workloads if name in (each.name, each.object_name))
        return list(
            {
                each.id: each for each in named if is_kind(kind, each.kind) and namespace in (None, each.namespace)
            }.values()
        )

    found = among(scene.workloads) or among(scene.cluster.workloads()) or among(scene.cluster.find_pods(name))
    found = [each for each in found if each.namespace == scene.namespace] or found
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{kind}/{name} could be {listing([each.id for each in found], 6, 'or')}",
            hint="name one of them, or give -n",
        )
    known = {f"{each.kind}/{each.name}": each.id for each in (*scene.workloads, *scene.cluster.workloads())}
    meant = nearest(f"{SHORT_NAMES.get(kind, kind)}/{name}", known, 0.7)
    hint = f"did you mean {known[meant]}?" if meant else f"the input has {listing(list(known.values()), 6)}"
    raise InputError(f"there is no {kind}/{name}" + (f" in namespace {namespace}" if namespace else ""), hint=hint)
