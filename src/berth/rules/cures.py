"""The smallest change that lets a node pass a constraint, given where the constraint came from."""

from __future__ import annotations

from msgspec.structs import replace

from berth.admission.pod_node_selector import CLUSTER_DEFAULT, NAMESPACE_SELECTOR
from berth.model.admission import NODE_SELECTOR_ANNOTATION
from berth.model.control_plane import requires_role
from berth.model.labels import ARCH, CONTROL_PLANE, MASTER, OS, ROLE_LABELS, STABLE_LABELS, Label, Requirement
from berth.model.node import Node
from berth.model.origin import Origin
from berth.model.wording import nearest
from berth.model.workload import Workload
from berth.rules.control_plane import asks_for_control_plane, control_plane_nodes, is_role_requirement
from berth.rules.marks import fix_command
from berth.scheduling.constraint import Constraint
from berth.scheduling.filters.node_affinity import AnyTerm, Labelled
from berth.scheduling.filters.taint_toleration import Untainted
from berth.scheduling.nodes import NodeIndex


def cure(constraint: Constraint, node: Node, workload: Workload, nodes: NodeIndex) -> str:
    origin, namespace = constraint.origin, workload.namespace
    if origin.via == CLUSTER_DEFAULT:
        return (
            f'exempt {namespace} from the default: annotate the Namespace with {NODE_SELECTOR_ANNOTATION}: ""; '
            f"or declare that in berth.yaml, as admission.namespaces.{namespace}.nodeSelector: {{}}"
        )
    if origin.via == NAMESPACE_SELECTOR:
        return f"change the {NODE_SELECTOR_ANNOTATION} annotation of Namespace {namespace}; or use another namespace"
    if origin.via and constraint.expresses_intent:
        if workload.is_daemonset:
            return f"add {constraint.need()} to the DaemonSet's own nodeSelector"
        return f"use a node with {constraint.need()}; or change {origin.via}"
    if isinstance(constraint, Untainted) and constraint.taint.key == CONTROL_PLANE:
        old = replace(constraint.taint, key=MASTER)
        outdated = next((each for each in workload.pod.tolerations if each.key == MASTER and each.tolerates(old)), None)
        return migration(workload, outdated.origin, constraint.cure(node)) if outdated else constraint.cure(node)
    if asks_for_control_plane(constraint) and not _has_role_asked(constraint, node):
        if not control_plane_nodes(nodes):
            return "drop the requirement, as this cluster has no control-plane node to run on"
        edit = f"require, in node affinity, that either {CONTROL_PLANE} or {MASTER} exists"
        known = any(requires_role(each) for term in _terms(constraint) for each in term)
        return migration(workload, origin, edit) if known else edit
    if isinstance(constraint, Labelled) and not constraint.nodes.possible & nodes.existing:
        wanted = constraint.requirement
        if wanted.operator == "In" and not wanted.values:  # a stored workload is not validated again
            return f"list the values that {wanted.key} may have"
        if (stable := STABLE_LABELS.get(wanted.key)) and stable in node.labels:
            return migration(workload, origin, f"use {stable}")
        if wanted.key in (OS, ARCH) and wanted.key in node.labels:
            return f"add a node with {wanted}; or ask for {Label(wanted.key, node.labels[wanted.key])}"
        if wanted.operator == "In" and (meant := nearest(wanted.values[0], nodes.values(wanted.key))):
            return f"did you mean {Label(wanted.key, meant)}?"
        if not nodes.values(wanted.key) and (meant := nearest(wanted.key, node.labels, 0.85)):
            return f"did you mean the label {meant}?"
    return constraint.cure(node)


def migration(workload: Workload, origin: Origin, edit: str) -> str:
    """`berth fix` where it would change the line, and otherwise the edit to make."""
    editable = not workload.stored and origin.document is workload.origin.document and origin.document is not None
    here = (each for each in workload.pod.node_requirements() if each.origin.route == origin.route)
    unusual = any(
        each.key in ROLE_LABELS and each.operator != "DoesNotExist" and not requires_role(each) for each in here
    )
    return fix_command(origin) if editable and not unusual else edit


def _has_role_asked(constraint: Constraint, node: Node) -> bool:
    """If so, something else in the term keeps the node out."""
    return any(
        all(each.accepts(node.labels.get(each.key)) for each in term if is_role_requirement(each))
        for term in _terms(constraint)
    )


def _terms(constraint: Constraint) -> list[tuple[Requirement, ...]]:
    if isinstance(constraint, AnyTerm):
        return [term.expressions for term in constraint.affinity.terms]
    return [(constraint.requirement,)] if isinstance(constraint, Labelled) else []
