"""Gathers objects from any number of inputs into one Cluster."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable
from functools import cache

import msgspec
from msgspec.structs import replace

from berth.inputs.discovery import walk
from berth.inputs.documents import read_documents
from berth.inputs.dumps.items import Dump, Item
from berth.inputs.dumps.running import RunningPods, decode_slim_pod
from berth.inputs.dumps.stored import from_pod, stored_controllers
from berth.inputs.fields import Field
from berth.inputs.objects.cluster import decode_cluster_object, is_cluster_object
from berth.inputs.objects.lists import objects_in
from berth.inputs.objects.workloads import decode_workload, top_level
from berth.inputs.source import MIB, Source, display_name, read_bytes, sniff_encoding
from berth.model.cluster import Cluster, ClusterObject
from berth.model.distributions import detect_distribution
from berth.model.errors import InputError
from berth.model.origin import Location
from berth.model.variables import BareBlocks
from berth.model.version import NEWEST, KubeVersion
from berth.model.workload import Workload

MAX_DUMP_BYTES = 4096 * MIB


class _List(msgspec.Struct, rename="camel"):
    items: list[msgspec.Raw]
    kind: str = "List"
    api_version: str = "v1"


class ClusterReader:
    def __init__(self, namespace: str = "default", bare_blocks: BareBlocks | None = None) -> None:
        self.namespace, self.bare_blocks = namespace, bare_blocks or {}
        self.shown: set[str] = set()
        self._objects: list[ClusterObject] = []
        self._running = RunningPods(namespace)
        self._controllers: list[Callable[[], Field]] = []
        self._autoscaler = ""
        self._dra_resources: set[str] = set()

    def read(self, path: str | os.PathLike[str]) -> None:
        """A file, standard input, or every YAML and JSON file in a folder."""
        files = [each.path for each in walk(path, whole_inputs=False)] if os.path.isdir(path) else [path]
        if not sum(self.read_bytes(display_name(file), read_bytes(file, MAX_DUMP_BYTES)) for file in files):
            hint = "make one with: kubectl get nodes,namespaces,pods --all-namespaces -o json"
            raise InputError("it holds no Kubernetes objects", Location(display_name(path)), hint)

    def read_bytes(self, name: str, data: bytes) -> int:
        """Returns how many objects it found."""
        if sniff_encoding(data) != (b"", "utf-8"):
            data = Source.decode(name, data).text.encode()
        try:
            listing = msgspec.json.decode(data, type=_List)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            # Not one sound JSON list. The general reader takes the rest, and can say where a fault is.
            documents = read_documents(Source.decode(name, data), split_lists=True)
            return sum(self._add(root) for each in documents for root in objects_in(each.data, each))
        self._add_list(name, data, listing)
        return len(listing.items)

    def build(self) -> Cluster:
        cluster = Cluster().applying(self._objects)
        scaler = next((name for _, _, name in self._running.examples if self._is_autoscaler(name)), "")
        return replace(
            cluster,
            version=_newest_kubelet(node.kubelet_version for node in cluster.nodes),
            distribution=detect_distribution(cluster.nodes),
            pods=list(self._running.pods.values()),
            workloads=cache(self._workloads),
            shown=frozenset(self.shown),
            autoscaler=self._autoscaler or (scaler and f"{scaler} runs in the cluster"),
            dra_resources=frozenset(self._dra_resources),
        )

    def _add_list(self, name: str, text: bytes, listing: _List) -> None:
        implied = listing.kind.removesuffix("List")
        dump = Dump(name, text, {"apiVersion": listing.api_version, "kind": implied} if implied else {})
        for raw, start in dump.items(listing.items):
            item = Item(dump, start, start + len(raw))
            # Most items are pods, so each is tried as one first.
            try:
                pod = decode_slim_pod(raw)
                if (pod.kind or implied) == "Pod":
                    self._running.add(pod, item.field)
                    self.shown.add("Pod")
                    continue
            except (msgspec.DecodeError, UnicodeError):
                pass
            try:
                data = item.field().value
            except (msgspec.DecodeError, UnicodeError) as error:
                raise InputError(f"invalid JSON: {error}", item.locate(())) from None
            for root in objects_in(data, item):
                self._add(root, None if root.route else item.field)

    def _add(self, root: Field, again: Callable[[], Field] | None = None) -> int:
        """`again` decodes the object anew, so that it need not be kept."""
        api_version, kind, name = root["apiVersion"].text(), root["kind"].text(), root["metadata"]["name"].text()
        self.shown.add(kind)
        if is_cluster_object(api_version, kind):
            self._objects += filter(None, [decode_cluster_object(root, self.namespace)])
        elif (api_version, kind) == ("v1", "Pod"):
            self._add_pod(root)
        elif kind == "DeviceClass":
            self._dra_resources.add(root["spec"]["extendedResourceName"].text())
        else:
            if kind in ("Deployment", "ConfigMap") and "cluster-autoscaler" in name:
                self._autoscaler = f"{kind} {name} is in the cluster"
            self._controllers.append(again or (lambda: root))
        return 1

    def _add_pod(self, root: Field) -> None:
        try:
            slim = decode_slim_pod(msgspec.json.encode(root.value))
            self._running.add(slim, lambda: root)
        except (msgspec.DecodeError, UnicodeError) as error:
            decode_workload(root, self.namespace)
            root.raise_faults()
            raise root.error(f"this Pod is malformed: {error}") from None

    def _is_autoscaler(self, name: str) -> bool:
        return "cluster-autoscaler" in name or (name == "karpenter" and "NodePool" not in self.shown)

    def _workloads(self) -> list[Workload]:
        controllers = stored_controllers((again() for again in self._controllers), self.namespace, self.bare_blocks)
        shown = {each.key for each in controllers}
        examples, replicas = self._running.examples, self._running.replicas
        inferred = [
            from_pod(again(), owner, replicas[owner], self.namespace)
            for owner, again in examples.items()
            if owner not in shown
        ]
        return top_level(controllers) + inferred


def _newest_kubelet(versions: Iterable[str]) -> KubeVersion:
    """No kubelet may be newer than the API server."""
    parsed = []
    for version in set(versions):
        with contextlib.suppress(InputError):
            parsed.append(KubeVersion.parse(version))
    return max(parsed, default=NEWEST)
