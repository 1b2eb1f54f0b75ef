"""The PATHs of a run: their workloads, the objects that count as applied with them, and what was passed over."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from msgspec import Struct

from berth.inputs.discovery import Found, walk
from berth.inputs.documents import Document, read_documents
from berth.inputs.fields import Field
from berth.inputs.objects.cluster import decode_cluster_object, is_cluster_object
from berth.inputs.objects.custom import decode_custom
from berth.inputs.objects.lists import objects_in
from berth.inputs.objects.workloads import (
    KINDS,
    api_group,
    decode_workload,
    is_builtin_workload,
    is_finished,
    top_level,
)
from berth.inputs.source import Source
from berth.model.cluster import ClusterObject
from berth.model.errors import InputError
from berth.model.findings import Finding
from berth.model.variables import BareBlocks
from berth.model.version import NEWEST, KubeVersion
from berth.model.wording import count, listing
from berth.model.workload import Workload

# Objects whose workloads only a controller in the cluster renders.
_DEFERRED = {
    ("helm.toolkit.fluxcd.io", "HelmRelease"),
    ("kustomize.toolkit.fluxcd.io", "Kustomization"),
    ("argoproj.io", "Application"),
    ("argoproj.io", "ApplicationSet"),
    ("helm.cattle.io", "HelmChart"),
}


class ReadOptions(Struct, frozen=True):
    namespace: str = "default"
    exclude: Sequence[str] = ()
    bare_blocks: BareBlocks = {}
    other_inputs: frozenset[str] = frozenset()  # real paths that the run reads in another role
    # For Helm.
    version: KubeVersion = NEWEST
    values: Sequence[str] = ()
    set_values: Sequence[str] = ()


class Manifests:
    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.objects: list[ClusterObject] = []
        self.findings: list[Finding] = []
        self.errors: list[InputError] = []  # a broken file does not stop the others
        self.skipped_files: list[str] = []
        self._workloads: list[Workload] = []
        self._deferred: list[str] = []
        self._finished = self._nodes = 0

    @property
    def workloads(self) -> list[Workload]:
        return top_level(self._workloads)

    @property
    def unchecked(self) -> list[str]:
        notes = []
        if self._deferred:
            notes.append(f"{listing(self._deferred)}: render what they deploy, and check that")
        if skipped := self.skipped_files:
            notes.append(f"skipped {count(len(skipped), 'file')} as empty or not Kubernetes: {listing(skipped)}")
        if self._finished:
            notes.append(f"skipped {count(self._finished, 'object')} as finished Jobs, finished pods or mirror pods")
        if self._nodes:
            notes.append(f"skipped {count(self._nodes, 'Node')} among the PATHs: give nodes with --cluster")
        return notes

    def read(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        found: dict[str, tuple[Found, bool]] = {}
        for path in paths:
            named = not os.path.isdir(path)
            try:
                for each in walk(path, self.options.exclude):
                    real = os.path.realpath(each.path)
                    if named or real not in self.options.other_inputs:
                        found.setdefault(real, (each, named))
            except InputError as error:
                self.errors.append(error)
        for each, named in found.values():
            try:
                self._read_file(Source.read(each.path), named)
            except InputError as error:
                self.errors.append(error)

    def add_documents(self, documents: Iterable[Document]) -> int:
        """Returns how many Kubernetes objects they held."""
        total = 0
        for document in documents:
            for root in objects_in(document.data, document):
                total += 1
                try:
                    self._add(root)
                except InputError as error:
                    self.errors.append(error)
            if error_in_type := _lacks_type(document):
                self.errors.append(error_in_type)
                total += 1
        return total

    def _read_file(self, source: Source, named: bool) -> None:
        try:
            objects = self.add_documents(read_documents(source, split_lists=True))
        except InputError:
            # Another tool's template, or its JSON with comments, is no broken manifest.
            foreign = source.name.endswith(".json") or "{{" in source.text or "{%" in source.text
            if named or "apiVersion" in source.text or not foreign:
                raise
            objects = 0
        if not objects:
            self.skipped_files.append(source.name)

    def _add(self, root: Field) -> None:
        api_version, kind, namespace = root["apiVersion"].text(), root["kind"].text(), self.options.namespace
        if is_builtin_workload(api_version, kind):
            if is_finished(root):
                self._finished += 1
            else:
                self._workloads.append(decode_workload(root, namespace))
        elif kind == "Node" and api_version == "v1":
            self._nodes += 1
        elif is_cluster_object(api_version, kind):
            self.objects += filter(None, [decode_cluster_object(root, namespace)])
        elif (api_group(api_version), kind) in _DEFERRED:
            self._deferred.append(f"{kind} {root['metadata']['name'].text()}")
        elif "." not in api_group(api_version) and (
            meant := next((each for each in KINDS if each.lower() == kind.lower()), None)
        ):
            group = KINDS[meant][0][0]
            raise root["kind"].error(
                f'no matches for kind "{kind}" in version "{api_version}"',
                f"write kind: {meant} and apiVersion: {f'{group}/v1'.lstrip('/')}",
            )
        else:
            self._workloads += decode_custom(root, namespace, self.options.bare_blocks)


def _lacks_type(document: Document) -> InputError | None:
    """A workload without its apiVersion must not pass for some other tool's YAML."""
    data = document.data
    if not (isinstance(data, dict) and isinstance(data.get("metadata"), dict) and isinstance(data.get("spec"), dict)):
        return None
    missing = [key for key in ("apiVersion", "kind") if not isinstance(data.get(key), str)]
    return InputError(f"this object has no {missing[0]}", document.locate(())) if len(missing) == 1 else None
