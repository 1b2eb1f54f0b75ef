"""InterPodAffinity: the pod's own affinity and anti-affinity, and the anti-affinity of running pods."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from berth.model.labels import HOSTNAME, describe_selector, selects
from berth.model.node import Node
from berth.model.origin import NOWHERE
from berth.model.pod import Pod, PodAffinityTerm
from berth.model.version import Feature
from berth.model.workload import WorkloadKey
from berth.scheduling.constraint import Constraint, Context
from berth.scheduling.nodes import NodeSet

_PREFER = "make the term preferredDuringSchedulingIgnoredDuringExecution"
_NAME_LABEL = "kubernetes.io/metadata.name"
_MISREADING = (
    "the scheduler's patch release, as some read a namespaceSelector with only NotIn or DoesNotExist as every "
    "namespace (kubernetes/kubernetes#141526); select the namespaces with In"
)


class Near(Constraint, frozen=True):
    plugin = "InterPodAffinity"

    term: PodAffinityTerm
    first_of_its_kind: bool  # so its replicas must follow wherever the first one goes
    hinge: str = ""

    def need(self) -> str:
        return f"the same {self.term.topology_key} as a pod with {describe_selector(self.term.selector)}"

    def lack(self, node: Node) -> str:
        key = self.term.topology_key
        return (
            f"no pod with {describe_selector(self.term.selector)} runs in the same {key}"
            if key in node.labels
            else f"no label {key}"
        )

    def cure(self, node: Node) -> str:
        return f"run such a pod first, or {_PREFER}"

    def doubt(self) -> str:
        return self.hinge


class Apart(Constraint, frozen=True):
    plugin = "InterPodAffinity"

    term: PodAffinityTerm
    repels_itself: bool
    hinge: str = ""

    def need(self) -> str:
        return f"a {self.term.topology_key} with no pod that has {describe_selector(self.term.selector)}"

    def lack(self, node: Node) -> str:
        return f"a pod with {describe_selector(self.term.selector)} runs in the same {self.term.topology_key}"

    def cure(self, node: Node) -> str:
        return _PREFER

    def doubt(self) -> str:
        return self.hinge


class Repelled(Constraint, frozen=True):
    plugin = "InterPodAffinity"

    term: PodAffinityTerm
    owner: WorkloadKey

    def need(self) -> str:
        return f"a {self.term.topology_key} with no pod of {self._owner}"

    def lack(self, node: Node) -> str:
        return f"the anti-affinity of {self._owner} repels pods with {describe_selector(self.term.selector)}"

    def cure(self, node: Node) -> str:
        return f"change the pod's labels, or the anti-affinity of {self._owner}"

    @property
    def _owner(self) -> str:
        return "{} {}/{}".format(*self.owner)


def constraints(pod: Pod, context: Context) -> Iterator[Constraint]:
    nodes, own = context.nodes, _own_terms(pod, context)
    if context.cluster.version.has(Feature.NAMESPACE_SELECTOR_MAY_BE_MISREAD) and (misread := _as_misread(pod)):
        for each, other in zip(own, _own_terms(misread, context), strict=True):
            either_way = NodeSet(each.nodes.certain & other.nodes.certain, each.nodes.possible | other.nodes.possible)
            yield each if each.nodes == other.nodes else replace(each, nodes=either_way, hinge=_MISREADING)
    else:
        yield from own
    for repeller in context.obstacles.repellers(pod.labels):
        if _reaches(repeller.term, repeller.owner[1], pod.namespace, context):
            taken = nodes.around(repeller.term.topology_key, repeller.positions)
            yield Repelled(NOWHERE, nodes.everywhere.without(taken), repeller.term, repeller.owner)


def _as_misread(pod: Pod) -> Pod | None:
    """Some patch releases take a namespaceSelector that matches no labels at all to cover every namespace."""

    def widened(terms: tuple[PodAffinityTerm, ...]) -> tuple[PodAffinityTerm, ...]:
        return tuple(
            replace(each, namespace_selector=()) if selects(each.namespace_selector, {}) else each for each in terms
        )

    if not any(each.namespace_selector for each in pod.pod_affinity + pod.pod_anti_affinity):
        return None
    return replace(pod, pod_affinity=widened(pod.pod_affinity), pod_anti_affinity=widened(pod.pod_anti_affinity))


def _own_terms(pod: Pod, context: Context) -> Iterator[Near | Apart]:
    nodes = context.nodes
    if pod.pod_affinity:
        yield from _affinity(pod, context)
    for term in pod.pod_anti_affinity:
        groups = [
            each
            for each in context.obstacles.groups(term.selector)
            if _reaches(term, pod.namespace, each.namespace, context)
        ]
        taken = nodes.around(
            term.topology_key, (position for each in groups for position in each.running + each.terminating)
        )
        repels_itself = selects(term.selector, pod.labels) and _reaches(term, pod.namespace, pod.namespace, context)
        yield Apart(term.origin, nodes.everywhere.without(taken), term, repels_itself)


def _affinity(pod: Pod, context: Context) -> Iterator[Near]:
    """One and the same pod must match every term."""
    nodes, terms = context.nodes, pod.pod_affinity

    def attracts(namespace: str, labels: Mapping[str, str]) -> bool:
        return all(
            selects(each.selector, labels) and _reaches(each, pod.namespace, namespace, context, True) for each in terms
        )

    groups = [each for each in context.occupancy.groups(terms[0].selector) if attracts(each.namespace, each.labels)]
    positions = [position for each in groups for position in each.running + each.terminating]
    near = [nodes.around(term.topology_key, positions) for term in terms]
    first = not any(near) and attracts(pod.namespace, pod.labels)
    siblings = context.siblings.pods(terms[0].selector)
    coming = any(each.pod.origin is not pod.origin and attracts(each.namespace, labels) for each, labels in siblings)
    unseen = "Pod" not in context.cluster.shown and all(each.selector is not None for each in terms)
    hinge = "" if any(near) or first or coming or unseen else _hidden_match(pod, context)
    for term, beside in zip(terms, near, strict=True):
        keyed = nodes.having(term.topology_key)
        if first or (not any(near) and (coming or unseen)):
            passing = keyed
        else:
            # A node that does not exist yet may join a domain that several nodes share.
            joins = nodes.hypothetical if beside and term.topology_key != HOSTNAME else 0
            passing = NodeSet(beside, keyed.possible if coming or hinge else beside | joins & keyed.possible)
        yield Near(term.origin, passing, term, first and not (coming or unseen), hinge)


def _hidden_match(pod: Pod, context: Context) -> str:
    """Where a pod that meets its affinity may be, though berth sees none."""
    terms, cluster = pod.pod_affinity, context.cluster
    if any(each.selector is None for each in terms):
        return ""
    for each in context.siblings.custom:
        if all(_reaches(term, pod.namespace, each.namespace, context, True) for term in terms):
            return f"the labels that an operator gives the pods of {each}"
    # A dump with no Namespaces in it may well be of one namespace only.
    for name in () if "Namespace" in cluster.shown else terms[0].namespaces:
        if name != pod.namespace and name not in context.occupancy.namespaces:
            return f"the pods in namespace {name}, of which berth was shown nothing; add them to the cluster input"
    return ""


def _reaches(term: PodAffinityTerm, home: str, namespace: str, context: Context, if_unshown: bool = False) -> bool:
    """Whether a term of a pod in `home` covers pods in `namespace`."""
    selector = term.namespace_selector
    if selector is None:
        return namespace in (term.namespaces or (home,))
    shown = context.cluster.namespaces.get(namespace)
    if not shown and any(each.key != _NAME_LABEL for each in selector):
        return namespace in term.namespaces or if_unshown
    return namespace in term.namespaces or selects(selector, (shown.labels if shown else {}) | {_NAME_LABEL: namespace})
