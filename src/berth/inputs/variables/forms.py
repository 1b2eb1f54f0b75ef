"""Telling berth's own form from a flat file of Kubespray's variables."""

from __future__ import annotations

import os

from berth.inputs.documents import read_document
from berth.inputs.source import Source
from berth.inputs.variables import DEFAULT_FILE
from berth.inputs.variables.native import SECTIONS, read_native
from berth.model.errors import InputError
from berth.model.variables import Variables
from berth.model.wording import nearest


def read_variables(source: Source) -> Variables:
    document = read_document(source)
    data = {} if document.data is None else document.data
    if source.text.startswith("$ANSIBLE_VAULT;"):
        raise InputError("it is encrypted", document.locate(()), "use `ansible-vault view FILE | berth ... --vars -`")
    if not isinstance(data, dict):
        raise InputError("variables must be a map of names to values", document.locate(()))
    if "apiVersion" in data and "kind" in data:
        raise InputError("this is a Kubernetes object, not a file of variables", document.locate(()))
    if _is_native(list(data), os.path.basename(source.name)):
        return read_native(document)

    from berth.inputs.variables.kubespray import read_kubespray

    return read_kubespray(source)


def _is_native(keys: list[str], file_name: str) -> bool:
    """Ansible's variables may have any names, so berth's form is known by its own keys, even misspelt."""
    if {"admission", "workloads", "nodeGroups", "customResources"}.intersection(keys):
        return True
    if any(key.startswith("kube_") for key in keys):
        return False
    return file_name == DEFAULT_FILE or "version" in keys or all(nearest(key, SECTIONS) for key in keys)
