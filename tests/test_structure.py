"""The shape that docs/architecture.md describes."""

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
    "render",
    "plan",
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
