"""Placement that works today and may not tomorrow: `deprecated-label` and `mixed-os`."""

from __future__ import annotations

from collections.abc import Iterator

from berth.model.findings import Finding, Mark
from berth.model.labels import CONTROL_PLANE, MASTER, OS, STABLE_LABELS, Requirement
from berth.model.origin import Origin
from berth.model.pod import Pod
from berth.model.taints import NO_SCHEDULE, Taint, tolerated
from berth.rules.cures import migration
from berth.rules.marks import about
from berth.scheduling.placement import Judgement
from berth.scheduling.scheduler import Scheduler

_SUCCESSORS = STABLE_LABELS | {MASTER: CONTROL_PLANE}
_SHUNS = ("NotIn", "DoesNotExist")


def deprecated_label(judgement: Judgement, _: Scheduler) -> Iterator[Finding]:
    workload = judgement.workload
    for key, noun, origin, label, fixable in _retired(workload.pod):
        edit = f"use {STABLE_LABELS[key]}" if key in STABLE_LABELS else f"add the same for {CONTROL_PLANE}"
        fix = migration(workload, origin, edit) if fixable else edit
        yield about(
            workload,
            "deprecated-label",
            f"relies on the retired {noun} {key}",
            Mark(origin, label),
            fix=fix,
            cause=f"{key}: {label}",
        )


def mixed_os(judgement: Judgement, scheduler: Scheduler) -> Iterator[Finding]:
    pod, by_os = judgement.admission.pod, scheduler.nodes.values(OS)
    linux, windows = (judgement.placement.feasible.certain & by_os.get(name, 0) for name in ("linux", "windows"))
    if not (linux and windows) or any(STABLE_LABELS.get(each.key, each.key) == OS for each in pod.node_requirements()):
        return
    mark = (
        Mark(pod.os.origin, "the scheduler does not read this")
        if pod.os
        else Mark(pod.origin, "nothing here selects an OS")
    )
    yield about(
        judgement.workload,
        "mixed-os",
        "can land on both Linux and Windows nodes",
        mark,
        notes=(
            f"nodes: {scheduler.nodes.first(linux).name} runs Linux, and {scheduler.nodes.first(windows).name} Windows",
        ),
        fix=f"add `{OS}: {pod.os.value if pod.os else 'linux'}` to its nodeSelector",
        cause=mark.label,
    )


def _retired(pod: Pod) -> Iterator[tuple[str, str, Origin, str, bool]]:
    """Each retired key with no successor beside it: what it is, where, why it matters, and whether `fix` mends it."""
    required = pod.node_requirements()
    selected, terms = required[: len(pod.node_selector)], pod.node_affinity.terms if pod.node_affinity else ()
    for each in selected:
        if each.key in _SUCCESSORS:
            yield each.key, "label", each.origin, _why(each), True
    for term in terms:
        for each in term.expressions:
            if each.key not in _SUCCESSORS:
                continue
            # To shun a label safely, shun its successor too. To require one, offer its successor in another term.
            shuns = each.operator in _SHUNS
            beside = (
                term.expressions
                if shuns
                else [
                    r for other in terms if all(r.key != each.key for r in other.expressions) for r in other.expressions
                ]
            )
            if not any(other.key == _SUCCESSORS[each.key] and (other.operator in _SHUNS) == shuns for other in beside):
                yield each.key, "label", each.origin, _why(each), not (each.key == MASTER and each.operator == "NotIn")
    for topology in pod.pod_affinity + pod.pod_anti_affinity + pod.spread:
        if (key := topology.topology_key) in STABLE_LABELS:
            yield key, "label", topology.origin.at("topologyKey"), f"replaced by {STABLE_LABELS[key]}", True
    outdated = next((each for each in pod.tolerations if each.key == MASTER and each.effect in ("", NO_SCHEDULE)), None)
    if outdated and not any(tolerated(Taint(CONTROL_PLANE, value), pod.tolerations) for value in ("", outdated.value)):
        yield (
            MASTER,
            "taint",
            outdated.origin,
            f"from 1.24, kubeadm's taint is {CONTROL_PLANE}, and this does not cover it",
            True,
        )


def _why(each: Requirement) -> str:
    if each.key != MASTER:
        return f"replaced by {_SUCCESSORS[each.key]}"
    return "kubeadm dropped this label in 1.24" + (
        ", so this no longer keeps the pod off the control plane" if each.operator in _SHUNS else ""
    )
