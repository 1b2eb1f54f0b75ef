"""How much of one resource each node has free."""

from __future__ import annotations

import math
from bisect import bisect_left
from itertools import accumulate
from operator import or_

# Changed nodes are checked one by one until there are this many. Then sorting again is cheaper.
_MOST_CHANGES = 64


class Room:
    """`free` is by node position, in thousandths, and infinite where a node's size was not shown."""

    def __init__(self, free: list[float]) -> None:
        self.free = free
        self._sort()

    def take(self, position: int, amount: int) -> None:
        before = self._changed.setdefault(position, self.free[position])
        self.free[position] -= amount
        if self.free[position] == before:
            del self._changed[position]

    def at_least(self, amount: int) -> int:
        if len(self._changed) > _MOST_CHANGES:
            self._sort()
        mask, free = self._from_level[bisect_left(self._levels, amount)], self.free
        for position, before in self._changed.items():
            if (free[position] >= amount) is not (before >= amount):
                mask ^= 1 << position
        return mask

    def times(self, position: int, amount: int) -> float:
        """How many such requests the node has room for."""
        return math.inf if self.free[position] == math.inf else self.free[position] // amount

    def _sort(self) -> None:
        by_level: dict[float, int] = {}
        for position, level in enumerate(self.free):
            by_level[level] = by_level.get(level, 0) | 1 << position
        self._levels = sorted(by_level)
        self._from_level = list(accumulate((by_level[level] for level in reversed(self._levels)), or_, initial=0))[::-1]
        self._changed: dict[int, float] = {}
