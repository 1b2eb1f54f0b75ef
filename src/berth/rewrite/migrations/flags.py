"""`runOnMaster`, in a chart's values and in `berth.yaml`."""

from __future__ import annotations

from collections.abc import Iterator

from berth.rewrite.blocks import Block
from berth.rewrite.edits import Edit, Remove, Rename, Set
from berth.rewrite.migrations.change import Change, Context

OLD, NEW = "runOnMaster", "runOnControlPlane"
_PROBLEM = f"`{OLD}` is deprecated for `{NEW}`"


def migrate(block: Block, context: Context) -> Iterator[Change]:
    old, new = block.holder[OLD], block.holder[NEW]
    edits: tuple[Edit, ...]
    if block.home == "values" and (old.value is True or old.value == "true"):
        # Some charts AND the two flags, and the old one may be on by default, so it is turned off, not removed.
        edits = (Set(old.route, False),) + (() if new.value is True else (Set(new.route, True, after=OLD),))
        yield Change(old.route, _PROBLEM, edits, rule="deprecated-setting", proof="flag")
    elif block.home == "rule" and isinstance(old.value, bool):
        if NEW not in block.holder.value:
            edits = (Rename(old.route, NEW),)
        else:
            edits = (Remove(old.route),) + ((Set(new.route, True),) if old.value and new.value is not True else ())
        yield Change(old.route, _PROBLEM, edits, rule="deprecated-setting")
