"""Finds the inputs in a folder."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from berth.inputs.source import unreadable

SUFFIXES = (".yaml", ".yml", ".json")
KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
CHART_FILE = "Chart.yaml"
_NEVER_ENTERED = ("node_modules", "__pycache__")


class Found(NamedTuple):
    path: str
    kind: Literal["file", "chart", "kustomization"]


def walk(path: str | os.PathLike[str], exclude: Sequence[str] = (), whole_inputs: bool = True) -> Iterator[Found]:
    """The file itself, or the YAML and JSON files below a folder in the order of their names.

    Hidden folders are passed over. With `whole_inputs`, a chart or kustomization is given in place of its files.
    """
    top = os.fspath(path)
    if not os.path.isdir(top):
        yield Found(top, "file")
        return
    seen = set()

    def refuse(error: OSError) -> None:
        raise unreadable(str(error.filename), error)

    for folder, folders, files in os.walk(top, onerror=refuse, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)

        def kept(names: list[str], folder: str = folder) -> list[str]:
            return sorted(name for name in names if not is_excluded(os.path.join(folder, name), top, exclude))

        folders[:] = [name for name in kept(folders) if not name.startswith(".") and name not in _NEVER_ENTERED]
        if whole_inputs and CHART_FILE in files:
            folders.clear()
            yield Found(os.path.normpath(folder), "chart")
        elif whole_inputs and any(name in files for name in KUSTOMIZATION_FILES):
            yield Found(os.path.normpath(folder), "kustomization")
        else:
            paths = (
                os.path.normpath(os.path.join(folder, name)) for name in kept(files) if name.lower().endswith(SUFFIXES)
            )
            # A pipe or device with such a name would never end.
            yield from (Found(each, "file") for each in paths if os.path.isfile(each) or not os.path.exists(each))


def is_excluded(path: str, top: str, globs: Sequence[str]) -> bool:
    """A glob may match a name, a path from the folder searched, or a path as it is shown."""
    if not globs:
        return False
    spellings = [
        each.replace(os.sep, "/")
        for each in (os.path.basename(path), os.path.relpath(path, top), os.path.normpath(path))
    ]
    patterns = [glob.removeprefix("./").rstrip("/") for glob in globs]
    patterns += [glob.removeprefix("**/") for glob in patterns]
    return any(fnmatchcase(spelling, glob) for spelling in spellings for glob in patterns)
