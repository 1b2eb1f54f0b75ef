"""Placement that works today and may not tomorrow: `deprecated-label` and `mixed-os`."""

from __future__ import annotations

from collections.abc import Iterator

from berth.model.findings import Finding, Mark
from berth.model.labels import CONTROL_PLANE, MASTER, OS, STABLE_LABELS, Requirement
from berth.model.origin import Origin
from berth.model.pod import Pod
from berth.model.taints import NO_SCHEDULE, Taint, tolerated
from berth.model.wording import listing
from berth.rules.cures import migration
from berth.rules.marks import about
from berth.scheduling.placement import Judgement
from berth.scheduling.scheduler import Scheduler

_SUCCESSORS = STABLE_LABELS | {MASTER: CONTROL_PLANE}
_SHUNS = ("NotIn", "DoesNotExist")


def deprecated_label(judgement: Judgement, scheduler: Scheduler) -> Iterator[Finding]:
    workload, nodes = judgement.workload, scheduler.nodes
    for key, noun, origin, label, fixable in _retired(workload.pod):
        edit = f"use {STABLE_LABELS[key]}" if key in STABLE_LABELS else f"add the same for {CONTROL_PLANE}"
        fix = migration(workload, origin, edit) if fixable else edit
        if key in STABLE_LABELS and (behind := nodes.having(key).certain & ~nodes.having(STABLE_LABELS[key]).certain):
            fix = f"first give {listing(nodes.names(behind), 3)} the label {STABLE_LABELS[key]}; then {edit}"
        yield about(
            workload,
            "deprecated-label",
            f"relies on the retired {noun} {key}",
            Mark(origin, label),
            fix=fix,
            cause=f"{key}: {label}",
        )


def mixed_os(judgement: Judgement, scheduler: Scheduler) -> Iterator[Finding]:
    pod, nodes = judgement.admission.pod, scheduler.nodes
    landing = {
        name: judgement.placement.feasible.certain & nodes.values(OS).get(name, 0) for name in ("linux", "windows")
    }
    wanted = pod.os.value if pod.os else "linux"
    wrong = landing["windows" if wanted == "linux" else "linux"]
    if not (wrong and (pod.os or landing[wanted])):
        return
    if any(STABLE_LABELS.get(each.key, each.key) == OS for each in pod.node_requirements()) and not pod.os:
        return
    node = nodes.first(wrong)
    mark = (
        Mark(pod.os.origin, "the scheduler does not read this")
        if pod.os
        else Mark(pod.origin, "nothing here selects an OS")
    )
    yield about(
        judgement.workload,
        "mixed-os",
        "can land on both Linux and Windows nodes"
        if landing[wanted]
        else f"is for {wanted}, and can land only on other nodes",
        mark,
        notes=(f"nodes: {node.name} runs {node.labels[OS]}",),
        fix=f"add `{OS}: {wanted}` to its nodeSelector",
        cause=f"{mark.label}: {wanted}",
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
