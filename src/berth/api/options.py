"""The keyword arguments that the public functions share. Each is the flag of the same name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TypedDict

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Strings = str | Iterable[str]


class Options(TypedDict, total=False):
    cluster: Paths
    inventory: PathLike | None
    extra_vars: Strings
    kubespray_version: str | None
    live: bool
    kubeconfig: PathLike | None
    context: str | None
    probe_admission: bool
    distribution: str | None
    kube_version: str | None
    admission_config: PathLike | None
    enable_admission_plugins: Strings
    vars: PathLike | None
    namespace: str | None
    exclude: Strings
    values: Paths
    set_values: Strings
    progress: Callable[[str], None] | None  # told of each step of long work


def as_list(given: Paths | None) -> list[str]:
    """One value serves for a list of one."""
    if given is None:
        return []
    return [os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]


def check_names(options: Mapping[str, object]) -> None:
    """A misspelt option must not pass for one that was honoured."""
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
