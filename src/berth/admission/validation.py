"""The API server's validation of selectors, affinity, tolerations and spread (pkg/apis/core/validation)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from berth.model.labels import LabelSelector, Requirement, is_dns_label, is_dns_subdomain, key_problem, value_problem
from berth.model.origin import Origin
from berth.model.pod import NodeSelectorTerm, Pod, PodAffinityTerm, SpreadConstraint
from berth.model.taints import EFFECTS, NO_EXECUTE, Toleration
from berth.model.version import Feature, KubeVersion
from berth.model.wording import listing, nearest
from berth.model.workload import Fault

_SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


def placement_faults(pod: Pod, version: KubeVersion) -> Iterator[Fault]:
    for label in pod.node_selector:
        if problem := key_problem(label.key) or value_problem(label.value):
            yield Fault(problem, label.origin)
    for name in (pod.node_name, pod.runtime_class, pod.priority_class):
        if name and not is_dns_subdomain(name.value):
            yield Fault(
                f"{name.value!r} is not a name: it may hold lower-case letters, digits, '-' and '.'", name.origin
            )
    if pod.node_name and pod.scheduling_gates:
        yield Fault("a pod with schedulingGates cannot have a nodeName", pod.node_name.origin)
    if pod.os:
        yield from _one_of("os.name", pod.os.value, ("linux", "windows"), pod.os.origin)
    if affinity := pod.node_affinity:
        if not affinity.terms:
            yield Fault("required node affinity must have at least one entry in nodeSelectorTerms", affinity.origin)
        for node_term in affinity.terms:
            yield from _node_term(node_term, version.has(Feature.NODE_AFFINITY_VALUES_VALIDATED))
    for term in pod.pod_affinity + pod.pod_anti_affinity:
        yield from _pod_term(term, pod, version)
    for each in pod.preferences:
        if not 1 <= each.weight <= 100:
            yield Fault("weight must be from 1 to 100", each.origin.at("weight"))
        yield from (
            _node_term(each.term, False)
            if isinstance(each.term, NodeSelectorTerm)
            else _pod_term(each.term, pod, version)
        )
    for index, spread in enumerate(pod.spread):
        yield from _spread(spread, pod.spread[:index], pod, version)
    yield from toleration_faults(pod.tolerations)


def toleration_faults(tolerations: Iterable[Toleration]) -> Iterator[Fault]:
    for each in tolerations:
        at = each.origin.at
        if each.key and (problem := key_problem(each.key)):
            yield Fault(problem, at("key"))
        if not each.key and each.operator != "Exists":
            yield Fault(
                "a toleration with no key needs `operator: Exists`", each.origin, "add a key, or `operator: Exists`"
            )
        if each.seconds is not None and each.effect != NO_EXECUTE:
            yield Fault(
                "tolerationSeconds needs `effect: NoExecute`", at("tolerationSeconds"), "remove tolerationSeconds"
            )
        if each.operator == "Exists" and each.value:
            yield Fault("`operator: Exists` takes no value", at("value"), "remove the value, or use `operator: Equal`")
        elif problem := value_problem(each.value):
            yield Fault(problem, at("value"))
        if each.operator:
            yield from _one_of("operator", each.operator, ("Equal", "Exists"), at("operator"))
        if each.effect:
            yield from _one_of("effect", each.effect, EFFECTS, at("effect"))


def _one_of(field: str, value: str, allowed: tuple[str, ...], origin: Origin) -> Iterator[Fault]:
    if value not in allowed:
        meant = nearest(value, allowed)
        given = f", not {value!r}" if value else ""
        yield Fault(f"{field} must be {listing(allowed, 6, 'or')}{given}", origin, f"write `{meant}`" if meant else "")


def _requirement(each: Requirement, operators: tuple[str, ...], check_values: bool) -> Iterator[Fault]:
    at = each.origin.at
    yield from _one_of("operator", each.operator, operators, at("operator"))
    if each.operator in ("In", "NotIn") and not each.values:
        yield Fault(
            f"`{each.operator}` needs at least one value", at("operator"), "list values, or use Exists or DoesNotExist"
        )
    elif each.operator in ("Exists", "DoesNotExist") and each.values:
        yield Fault(f"`{each.operator}` takes no values", at("values"), "remove the values, or use In or NotIn")
    elif each.operator in ("Gt", "Lt") and len(each.values) != 1:
        yield Fault(f"`{each.operator}` takes exactly one value", at("values"))
    if problem := key_problem(each.key):
        yield Fault(problem, at("key"))
    for index, value in enumerate(each.values if check_values else ()):
        if problem := value_problem(value):
            yield Fault(problem, at("values", index))


def _node_term(term: NodeSelectorTerm, check_values: bool) -> Iterator[Fault]:
    for each in term.expressions:
        yield from _requirement(each, (*_SET_OPERATORS, "Gt", "Lt"), check_values)
    for each in term.fields:
        yield from _one_of("operator", each.operator, ("In", "NotIn"), each.origin.at("operator"))
        yield from _one_of("key", each.key, ("metadata.name",), each.origin.at("key"))
        if len(each.values) != 1 or not is_dns_subdomain(each.values[0]):
            yield Fault("matchFields takes exactly one node name", each.origin.at("values"))


def _selector(selector: LabelSelector | None, version: KubeVersion) -> Iterator[Fault]:
    for each in selector or ():
        in_match_labels = each.origin.route[-2:-1] == ("matchLabels",)
        yield from _requirement(each, _SET_OPERATORS, in_match_labels or version.has(Feature.SELECTOR_VALUES_VALIDATED))


def unparsable(selector: LabelSelector | None) -> Fault | None:
    """A fault that keeps the scheduler from reading a selector, whether or not the API server lets it through."""
    return next((fault for each in selector or () for fault in _requirement(each, _SET_OPERATORS, True)), None)


def _label_keys(
    field: str, keys: tuple[str, ...], holder: PodAffinityTerm | SpreadConstraint, clashing: Iterable[str]
) -> Iterator[Fault]:
    origin = holder.origin.at(field)
    if keys and holder.selector is None:
        yield Fault(f"{field} needs a labelSelector", origin, "add `labelSelector: {}`")
    for key in keys:
        if problem := key_problem(key):
            yield Fault(problem, origin)
        elif key in clashing:
            yield Fault(
                f"{key} is in {field} and is also selected by another field here", origin, "keep one of the two"
            )


def _pod_term(term: PodAffinityTerm, pod: Pod, version: KubeVersion) -> Iterator[Fault]:
    yield from _selector(term.selector, version)
    yield from _selector(term.namespace_selector, version)
    if problem := key_problem(term.topology_key) if term.topology_key else "topologyKey is required":
        yield Fault(problem, term.origin.at("topologyKey"))
    for index, name in enumerate(term.namespaces):
        if not is_dns_label(name):
            yield Fault(f"{name!r} is not a namespace's name", term.origin.at("namespaces", index))
    if term.match_label_keys or term.mismatch_label_keys:
        # The clash shows only once the key has been merged in, which needs the pod to have that label.
        selected = {each.key for each in term.selector or ()} & pod.labels.keys()
        yield from _label_keys("matchLabelKeys", term.match_label_keys, term, selected | set(term.mismatch_label_keys))
        yield from _label_keys("mismatchLabelKeys", term.mismatch_label_keys, term, ())


def _spread(
    each: SpreadConstraint, earlier: tuple[SpreadConstraint, ...], pod: Pod, version: KubeVersion
) -> Iterator[Fault]:
    at = each.origin.at
    if each.max_skew < 1:
        yield Fault("maxSkew must be at least 1", at("maxSkew"))
    if not each.topology_key:
        yield Fault("topologyKey is required", each.origin)
    yield from _one_of(
        "whenUnsatisfiable", each.when_unsatisfiable, ("DoNotSchedule", "ScheduleAnyway"), at("whenUnsatisfiable")
    )
    if any(
        (other.topology_key, other.when_unsatisfiable) == (each.topology_key, each.when_unsatisfiable)
        for other in earlier
    ):
        yield Fault("an earlier constraint has the same topologyKey and whenUnsatisfiable", at("topologyKey"))
    if each.min_domains is not None and (each.min_domains < 1 or each.when_unsatisfiable != "DoNotSchedule"):
        yield Fault("minDomains must be at least 1, and needs `whenUnsatisfiable: DoNotSchedule`", at("minDomains"))
    for field, policy in (
        ("nodeAffinityPolicy", each.node_affinity_policy),
        ("nodeTaintsPolicy", each.node_taints_policy),
    ):
        if policy is not None:
            yield from _one_of(field, policy, ("Honor", "Ignore"), at(field))
    if version.has(Feature.SELECTOR_VALUES_VALIDATED):
        yield from _selector(each.selector, version)
    if each.match_label_keys:
        selected = {requirement.key for requirement in each.selector or ()}
        clashing = selected & pod.labels.keys() if version.has(Feature.SPREAD_KEYS_MERGED) else selected
        yield from _label_keys("matchLabelKeys", each.match_label_keys, each, clashing)
