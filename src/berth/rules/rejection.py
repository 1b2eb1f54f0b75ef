"""What the API server refuses or drops: `invalid-placement`, `admission-rejected`, `misplaced-field`, gated fields."""

from __future__ import annotations

from collections.abc import Iterator

from berth.model.findings import Finding, Mark
from berth.model.origin import Route
from berth.model.pod import PLACEMENT_FIELDS
from berth.rules.cures import migration
from berth.rules.marks import about
from berth.scheduling.placement import Judgement
from berth.scheduling.scheduler import Scheduler


def invalid_placement(judgement: Judgement, _: Scheduler) -> Iterator[Finding]:
    for fault in judgement.admission.faults:
        route, fix = fault.origin.route, fault.fix
        if "in quotes" in fix and _fix_quotes(route) and (command := migration(judgement.workload, fault.origin, "")):
            fix += f": {command}"
        field = next(
            (step for step in route if step in PLACEMENT_FIELDS),
            None,
        )
        field = field or next((step for step in reversed(route) if isinstance(step, str)), "spec")
        message = f"will be refused: {field} is invalid"
        yield about(
            judgement.workload,
            "invalid-placement",
            message,
            Mark(fault.origin, fault.message),
            fix=fix,
            cause=f"{route[-1:]}: {fault.message}",
        )


def _fix_quotes(route: Route) -> bool:
    """Whether `berth fix` puts quotes round a value here."""
    match route:
        case (*_, "nodeSelector", _) | (*_, "tolerations", _, "value"):
            return True
        case (*_, "matchLabels", _) | (*_, "matchExpressions", _, "values", _):
            return "affinity" in route or "topologySpreadConstraints" in route
    return False


def admission_rejected(judgement: Judgement, _: Scheduler) -> Iterator[Finding]:
    if not (refusal := judgement.admission.refusal):
        return
    workload, via = judgement.workload, refusal.origin.via
    related = (Mark(refusal.against, refusal.against_label),) if refusal.against and refusal.against.document else ()
    label = f"{refusal.cause}; {via} adds it" if via else refusal.cause
    subject = (
        "will be refused"
        if workload.kind == "Pod" or refusal.origin.route[-1:] == ("apiVersion",)
        else "will have its pods refused"
    )
    yield about(
        workload,
        "admission-rejected",
        f"{subject}: {refusal.reason}",
        Mark(refusal.origin, label),
        related=related,
        fix=refusal.fix,
        cause=f"{refusal.cause}: {refusal.fix}",
    )


def misplaced_field(judgement: Judgement, _: Scheduler) -> Iterator[Finding]:
    for fault in judgement.workload.misplaced:
        yield about(
            judgement.workload,
            "misplaced-field",
            f"has `{fault.origin.route[-1]}` where Kubernetes does not read it",
            Mark(fault.origin, fault.message),
            notes=("effect: kubectl refuses the object; without strict validation the field is dropped",),
            fix=fault.fix,
            cause=f"{fault.message}: {fault.fix}",
        )


def dropped_field(judgement: Judgement, scheduler: Scheduler) -> Iterator[Finding]:
    for feature, origin in judgement.admission.dropped if judgement.dropped_fields_matter else ():
        yield about(
            judgement.workload,
            "ineffective-setting",
            f"is placed otherwise than written, as Kubernetes {scheduler.cluster.version} drops `{origin.route[-1]}`",
            Mark(origin, f"on by default only from 1.{feature.minor}"),
            fix=f"upgrade to 1.{feature.minor}, or do without it",
            cause=feature.title,
            severity="warning",
        )
