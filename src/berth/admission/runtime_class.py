"""RuntimeClass (plugin/pkg/admission/runtimeclass)."""

from __future__ import annotations

from msgspec.structs import replace

from berth.admission.request import RefusedError, Request
from berth.admission.tolerations import merge
from berth.model.pod import Pod


def admit(pod: Pod, request: Request) -> Pod:
    classes, name = request.cluster.runtime_classes, pod.runtime_class
    found = classes.get(name.value) if name else None
    if name and not found:
        request.missing("RuntimeClass", name, f'pod rejected: RuntimeClass "{name.value}" not found', [*classes])
        request.may_gain_tolerations = True
        return pod
    if pod.overhead and pod.overhead != (found.overhead if found else None):
        reason = (
            "Pod's Overhead doesn't match RuntimeClass's defined Overhead"
            if found and found.overhead
            else "Pod Overhead set without corresponding RuntimeClass defined Overhead"
        )
        cause = "only a RuntimeClass may set overhead"
        raise RefusedError(f"pod rejected: {reason}", cause, pod.origin.at("overhead"), "remove overhead")
    if not found:
        return pod
    own = {label.key: label for label in pod.node_selector}
    for label in found.node_selector:
        if (other := own.get(label.key)) and other.value != label.value:
            raise RefusedError(
                f"conflict: runtimeClass.scheduling.nodeSelector[{label.key}] = {label.value}; "
                f"pod.spec.nodeSelector[{label.key}] = {other.value}",
                f"{other} conflicts with {label}",
                other.origin,
                f"remove {other}, or name another runtimeClassName",
                label.origin,
                f"{label.origin.via} adds {label}",
            )
    schedules = found.node_selector or found.tolerations
    return replace(
        pod,
        overhead=found.overhead,
        node_selector=pod.node_selector + tuple(label for label in found.node_selector if label.key not in own),
        tolerations=merge(pod.tolerations, found.tolerations) if schedules else pod.tolerations,
    )
