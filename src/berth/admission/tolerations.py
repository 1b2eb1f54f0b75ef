"""How admission plugins combine tolerations (pkg/util/tolerations)."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from berth.model.taints import NO_EXECUTE, Toleration


def covers(wide: Toleration, narrow: Toleration) -> bool:
    """Upstream's isSuperset, with its quirk: only an identical entry covers an omitted operator's value."""
    if wide == narrow:
        return True
    if wide.key != narrow.key and (wide.key or wide.operator != "Exists"):
        return False
    if wide.effect and wide.effect != narrow.effect:
        return False
    if (
        wide.effect == NO_EXECUTE
        and wide.seconds is not None
        and (narrow.seconds is None or narrow.seconds > wide.seconds)
    ):
        return False
    if wide.operator in ("", "Equal"):
        return narrow.operator == "Equal" and narrow.value == wide.value
    return wide.operator == "Exists"


def merge(first: tuple[Toleration, ...], second: tuple[Toleration, ...]) -> tuple[Toleration, ...]:
    """Both lists, less every entry that another covers."""
    both, kept = first + second, list[Toleration]()
    for index, each in enumerate(both):
        later = (other for other in both[index + 1 :] if other != each)
        if not any(covers(other, each) for other in (*kept, *later)):
            kept.append(each)
    return tuple(kept)


def add_or_update(tolerations: tuple[Toleration, ...], added: Iterable[Toleration]) -> tuple[Toleration, ...]:
    """Each added toleration replaces one that differs only in its time limit, or else goes last."""
    for new in added:
        alike = [replace(each, seconds=new.seconds) == new for each in tolerations]
        updated = tuple(new if same else each for each, same in zip(tolerations, alike, strict=True))
        tolerations = updated if any(alike) else (*tolerations, new)
    return tolerations
