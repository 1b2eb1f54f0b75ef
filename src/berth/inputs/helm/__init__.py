"""Helm charts, rendered by the real `helm`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from berth.inputs.documents import Document, read_documents
from berth.inputs.helm.command import helm_template
from berth.inputs.source import Source
from berth.model.version import NEWEST, KubeVersion


def template(
    chart: Path,
    *,
    values: Sequence[Source] = (),
    set_values: Sequence[str] = (),
    version: KubeVersion = NEWEST,
    namespace: str = "default",
) -> list[Document]:
    """What a chart's folder or archive renders. No cluster is contacted. Raises InputError."""
    return list(read_documents(Source(str(chart), helm_template(chart, values, set_values, version, namespace))))
