"""A cluster, as far as berth was shown it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from berth.model.admission import AdmissionSetup
from berth.model.findings import Finding
from berth.model.labels import Selector
from berth.model.node import Node
from berth.model.origin import NOWHERE, Origin, Text
from berth.model.pod import ClaimSpec, NodeAffinity, PodAffinityTerm, Port
from berth.model.quantity import Resources
from berth.model.taints import Toleration
from berth.model.version import NEWEST, KubeVersion
from berth.model.workload import Workload, WorkloadKey


class Namespace(Struct, frozen=True):
    name: str
    labels: dict[str, str] = {}
    annotations: dict[str, Text] = {}  # only those that admission reads
    origin: Origin = NOWHERE


class RuntimeClass(Struct, frozen=True):
    name: str
    node_selector: Selector = ()
    tolerations: tuple[Toleration, ...] = ()
    overhead: Resources = {}
    origin: Origin = NOWHERE


class PriorityClass(Struct, frozen=True):
    name: str
    value: int
    global_default: bool = False
    preemption_policy: str = "PreemptLowerPriority"


class Limit(Struct, frozen=True):
    """One entry of a LimitRange, for a `Container` or a `Pod`."""

    type: str
    min: Resources = {}
    max: Resources = {}
    default: Resources = {}
    default_request: Resources = {}
    max_ratio: Resources = {}


class LimitRange(Struct, frozen=True):
    namespace: str
    name: str
    limits: tuple[Limit, ...] = ()


class PersistentVolume(Struct, frozen=True):
    name: str
    labels: dict[str, str] = {}
    node_affinity: NodeAffinity | None = None
    storage_class: str = ""
    access_modes: tuple[str, ...] = ()
    size: int = 0
    volume_mode: str = "Filesystem"
    claim: tuple[str, str] | None = None  # the namespace and name in its claimRef
    released: bool = False
    origin: Origin = NOWHERE


class PersistentVolumeClaim(Struct, frozen=True):
    namespace: str
    name: str
    spec: ClaimSpec
    selected_node: str = ""
    origin: Origin = NOWHERE


class StorageClass(Struct, frozen=True):
    name: str
    provisions: bool = True
    allowed_topologies: NodeAffinity | None = None
    default: bool = False
    created: str = ""  # empty if it is yet to be
    origin: Origin = NOWHERE


class Footprint(Struct, frozen=True):
    """What a running pod takes from its node and asks of its neighbours. Alike pods share one."""

    requests: tuple[tuple[str, int], ...] = ()
    host_ports: tuple[Port, ...] = ()
    anti_affinity: tuple[PodAffinityTerm, ...] = ()
    priority: int = 0


class RunningPod(Struct, frozen=True, gc=False):
    """A pod that is bound to a node and has not finished. There may be 150,000, so it is kept small."""

    namespace: str
    name: str
    node: str
    labels: dict[str, str]
    footprint: Footprint
    owner: WorkloadKey  # its top-level owner, or itself
    claims: tuple[str, ...] = ()
    terminating: bool = False
    mirror: bool = False


ClusterObject = (
    Node
    | Namespace
    | RuntimeClass
    | PriorityClass
    | LimitRange
    | PersistentVolume
    | PersistentVolumeClaim
    | StorageClass
)


class Cluster(Struct, frozen=True):
    nodes: tuple[Node, ...] = ()
    version: KubeVersion = NEWEST
    distribution: str | None = None
    admission: AdmissionSetup | None = None  # None if it was not shown
    namespaces: dict[str, Namespace] = {}
    runtime_classes: dict[str, RuntimeClass] = {}
    priority_classes: dict[str, PriorityClass] = {}
    limit_ranges: dict[tuple[str, str], LimitRange] = {}
    volumes: dict[str, PersistentVolume] = {}
    claims: dict[tuple[str, str], PersistentVolumeClaim] = {}
    storage_classes: dict[str, StorageClass] = {}
    pods: Sequence[RunningPod] = ()
    # Its own top-level workloads. Decoding them is costly and most runs do not need them.
    workloads: Callable[[], Sequence[Workload]] = tuple
    # Its pods of a given name, Pending ones too, each as a workload of its own.
    find_pods: Callable[[str], Sequence[Workload]] = lambda _: ()
    # The kinds that the cluster input holds, so that one of them that is missing is missing for certain.
    shown: frozenset[str] = frozenset()
    autoscaler: str = ""  # the sign of an autoscaler whose node groups were not shown
    dra_resources: frozenset[str] = frozenset()  # extended resources that a DeviceClass offers
    title: str = "the cluster"
    findings: tuple[Finding, ...] = ()  # about its own configuration
    unchecked: tuple[str, ...] = ()

    def applying(self, objects: Iterable[ClusterObject]) -> Cluster:
        """The cluster with these objects added, each in place of any of its kind and name."""
        nodes = {node.name: node for node in self.nodes}
        namespaces, runtime_classes = dict(self.namespaces), dict(self.runtime_classes)
        priority_classes, limit_ranges = dict(self.priority_classes), dict(self.limit_ranges)
        volumes, claims, storage_classes = dict(self.volumes), dict(self.claims), dict(self.storage_classes)
        for each in objects:
            match each:
                case Node():
                    nodes[each.name] = each
                case Namespace():
                    # Applying a Namespace leaves alone what others have set on it.
                    old = namespaces.get(each.name, each)
                    labels, annotations = old.labels | each.labels, old.annotations | each.annotations
                    namespaces[each.name] = replace(each, labels=labels, annotations=annotations)
                case RuntimeClass():
                    runtime_classes[each.name] = each
                case PriorityClass():
                    priority_classes[each.name] = each
                case LimitRange():
                    limit_ranges[each.namespace, each.name] = each
                case PersistentVolume():
                    volumes[each.name] = each
                case PersistentVolumeClaim():
                    # A claim stays bound when its manifest is applied again.
                    known = claims.get((each.namespace, each.name))
                    claims[each.namespace, each.name] = known if known and known.spec.volume_name else each
                case StorageClass():
                    storage_classes[each.name] = each
        return replace(
            self,
            nodes=tuple(nodes.values()),
            namespaces=namespaces,
            runtime_classes=runtime_classes,
            priority_classes=priority_classes,
            limit_ranges=limit_ranges,
            volumes=volumes,
            claims=claims,
            storage_classes=storage_classes,
        )
