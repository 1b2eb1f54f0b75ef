"""The shape that docs/architecture.md describes."""

import importlib
import pkgutil
import re
from pathlib import Path

import berth

STAGES = [
    "model",
    "files",
    "inputs",
    "admission",
    "scheduling",
    "rules",
    "rendering",
    "planning",
    "rewrite",
    "report",
    "api",
    "cli",
]
SOURCE = Path(berth.__file__).parent


def test_no_stage_imports_a_later_one():
    backward = [
        (path.relative_to(SOURCE).as_posix(), imported)
        for position, stage in enumerate(STAGES)
        for path in (SOURCE / stage).rglob("*.py")
        for imported in re.findall(r"^\s*from berth\.(\w+)", path.read_text(), re.MULTILINE)
        if STAGES.index(imported) > position
    ]
    assert backward == []


def test_each_public_name_stays_what_it_is_once_every_module_is_imported():
    for module in pkgutil.walk_packages(berth.__path__, "berth."):
        if module.name != "berth.__main__":
            importlib.import_module(module.name)
    assert [name for name in berth.__all__ if not callable(getattr(berth, name))] == []
