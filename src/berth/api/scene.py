"""Turns PATHs and options into what is to be judged."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from berth.admission.variables import configure, place_all
from berth.api.options import Options, Paths, as_list, check_names
from berth.inputs.manifests import Manifests, ReadOptions
from berth.inputs.source import STDIN, display_name
from berth.inputs.variables import find_variables
from berth.model.admission import AdmissionSetup
from berth.model.cluster import Cluster
from berth.model.distributions import DISTRIBUTIONS, reference_cluster
from berth.model.errors import InputError
from berth.model.findings import Finding
from berth.model.labels import is_dns_label
from berth.model.variables import Variables
from berth.model.version import KubeVersion
from berth.model.wording import count, listing
from berth.model.workload import Workload
from berth.scheduling.autoscaling import with_growth

if TYPE_CHECKING:
    from berth.inputs.live import Session


class Scene(Struct, frozen=True, kw_only=True):
    """The cluster and workloads as given. `staged` puts the variables in force."""

    cluster: Cluster
    workloads: Sequence[Workload]  # from the PATHs, or the cluster's own if there are none
    siblings: Sequence[Workload] = ()  # applied with them, but not judged
    variables: Variables
    namespace: str = "default"  # for objects that name none
    findings: Sequence[Finding] = ()
    unchecked: Sequence[str] = ()
    errors: Sequence[InputError] = ()

    def staged(self) -> Scene:
        variables = self.variables
        workloads, conflicts = place_all(self.workloads, variables.workloads)
        cluster = with_growth(configure(self.cluster, variables), variables.node_groups, workloads)
        findings = (*self.cluster.findings, *variables.findings, *self.findings, *conflicts)
        return replace(self, cluster=cluster, workloads=workloads, findings=findings)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Reading makes millions of objects and no cycles, so looking for some would double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def load_scene(paths: Paths, options: Options, choose: Callable[[Scene], Workload] | None = None) -> Scene:
    """Raises InputError if there is nothing to judge. A broken file among sound ones is only recorded.

    With `choose`, that one workload is to be judged, and the others are only its siblings.
    """
    check_names(options)
    names = as_list(paths)
    if (names + as_list(options.get("cluster"))).count(STDIN) > 1:
        raise InputError("standard input can be read only once")
    variables = find_variables(options.get("vars"))
    session = connect(options)
    namespace = options.get("namespace") or (session.namespace if session else "default")
    if not is_dns_label(namespace):
        raise InputError(f"{namespace!r} is not a namespace's name")
    cluster = load_cluster(options, variables, session, namespace)
    if names:
        scene = _read_paths(names, options, cluster, variables, namespace)
    elif workloads := cluster.workloads():
        scene = Scene(cluster=cluster, workloads=workloads, variables=variables, namespace=namespace)
    else:
        given = as_list(options.get("cluster"))
        message = f"nothing to check: there are no workloads in {listing(given)}" if given else "nothing to check"
        raise InputError(message, hint="name a manifest, folder, chart or kustomization, or - for standard input")
    if choose:
        scene = replace(scene, workloads=[choose(scene)], siblings=scene.workloads)
    if session and options.get("probe_admission"):
        placed, _ = place_all(scene.workloads, variables.workloads)
        probed, unchecked = session.probe(placed, options.get("progress"))
        scene = replace(scene, workloads=probed, unchecked=(*scene.unchecked, *unchecked))
    return scene


def connect(options: Options) -> Session | None:
    """A cluster is contacted only when the options ask for it."""
    live = options.get("live") or options.get("kubeconfig") or options.get("context")
    sources = {"--cluster": as_list(options.get("cluster")), "--inventory": options.get("inventory"), "--live": live}
    if len(given := [flag for flag, value in sources.items() if value]) > 1:
        raise InputError(f"{listing(given)} each describe the cluster; give one")
    if not live:
        if options.get("probe_admission"):
            raise InputError("--probe-admission asks a running API server", hint="add --live")
        return None
    from berth.inputs.live import Session

    return Session(options.get("kubeconfig"), options.get("context"))


def load_cluster(
    options: Options, variables: Variables, session: Session | None = None, namespace: str = "default"
) -> Cluster:
    """The cluster that the options describe, before the variables are in force."""
    version = KubeVersion.parse(str(text)) if (text := options.get("kube_version")) is not None else None
    distribution = options.get("distribution")
    if distribution and distribution not in DISTRIBUTIONS:
        raise InputError(f"{distribution!r} is not a distribution", hint=f"use {listing(DISTRIBUTIONS, 9, 'or')}")
    extra_vars, release = as_list(options.get("extra_vars")), options.get("kubespray_version")
    if session:
        cluster = session.read_cluster(variables.bare_blocks, options.get("progress"))
    elif inventory := options.get("inventory"):
        from berth.inputs.kubespray import predict_cluster

        cluster = predict_cluster(inventory, extra_vars, release, version)
    elif dumps := as_list(options.get("cluster")):
        cluster = _read_dumps(dumps, options, variables, namespace)
    else:
        cluster = Cluster()
    cluster = replace(cluster, version=version or cluster.version, distribution=distribution or cluster.distribution)
    if "Node" not in cluster.shown and not any(not node.template or node.template.exists for node in cluster.nodes):
        cluster = _with_reference_nodes(cluster)
    elif cluster.title == Cluster().title:
        cluster = replace(cluster, title=count(sum(not node.template for node in cluster.nodes), "node"))
    if extra_vars and not options.get("inventory"):
        from berth.inputs.kubespray import apply_extra_vars

        cluster = apply_extra_vars(cluster, extra_vars, release)
    return _with_admission_flags(cluster, options)


def _read_dumps(paths: list[str], options: Options, variables: Variables, namespace: str) -> Cluster:
    from berth.inputs.dumps.reader import ClusterReader

    reader = ClusterReader(namespace, variables.bare_blocks)
    for path in paths:
        if progress := options.get("progress"):
            progress(f"reading {display_name(path)}")
        reader.read(path)
    return reader.build()


def _with_reference_nodes(cluster: Cluster) -> Cluster:
    reference = reference_cluster(cluster.distribution or "kubeadm", cluster.version)
    unchecked = reference.unchecked + cluster.unchecked
    return replace(
        cluster.applying(reference.nodes),
        distribution=reference.distribution,
        title=reference.title,
        unchecked=unchecked,
    )


def _with_admission_flags(cluster: Cluster, options: Options) -> Cluster:
    plugins, path = as_list(options.get("enable_admission_plugins")), options.get("admission_config")
    if not (plugins or path):
        return cluster
    from berth.inputs.admission_config import plugin_names, read_admission

    setup = cluster.admission or AdmissionSetup()
    setup = replace(setup, enabled=setup.enabled | plugin_names(plugins))
    if not path:
        return replace(cluster, admission=setup)
    setup, findings = read_admission(path, replace(setup, unknown_default=""))
    return replace(cluster, admission=setup, findings=(*cluster.findings, *findings))


def _read_paths(paths: list[str], options: Options, cluster: Cluster, variables: Variables, namespace: str) -> Scene:
    if progress := options.get("progress"):
        progress(f"reading {listing([display_name(path) for path in paths], 3)}")
    values = as_list(options.get("values"))
    others = [
        *as_list(options.get("cluster")),
        *as_list(options.get("admission_config")),
        *as_list(options.get("vars") or "berth.yaml"),
        *values,
    ]
    manifests = Manifests(
        ReadOptions(
            namespace,
            as_list(options.get("exclude")),
            variables.bare_blocks,
            frozenset(map(os.path.realpath, others)),
            cluster.version,
            values,
            as_list(options.get("set_values")),
        )
    )
    manifests.read(paths)
    # Paths that only change the cluster, as an annotated Namespace does, are judged by its own workloads.
    workloads = manifests.workloads or (cluster.workloads() if manifests.objects else ())
    if not workloads and len(manifests.errors) == 1:
        raise manifests.errors[0]
    if not workloads and not manifests.errors:
        where = listing([display_name(path) for path in paths], 8)
        raise InputError(f"nothing to check: there are no workloads in {where}", hint="; ".join(manifests.unchecked))
    return Scene(
        cluster=cluster.applying(manifests.objects),
        workloads=workloads,
        variables=variables,
        namespace=namespace,
        findings=manifests.findings,
        unchecked=manifests.unchecked,
        errors=manifests.errors,
    )
