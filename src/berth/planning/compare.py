"""Judges workloads before and after a change, and keeps what differs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from berth.model.cluster import Cluster
from berth.model.findings import VERDICTS, Finding
from berth.model.wording import count, listing
from berth.model.workload import Workload, WorkloadKey
from berth.planning.evictions import Evicted, Evictor
from berth.planning.inferred import Templates
from berth.planning.refit import refit
from berth.planning.results import Change, Refit
from berth.planning.shortcuts import Judge, Reach, admission_differs
from berth.rules.results import WorkloadResult
from berth.rules.unchecked import unchecked
from berth.scheduling.nodes import NodeIndex
from berth.scheduling.placement import Judgement
from berth.scheduling.scheduler import Scheduler

_PROGRESS_EVERY = 500
_NEW = "the change, which brings it"

# A workload before and after. The first is None if the change brings it.
Pair = tuple[Workload | None, Workload]


class Comparison(Struct, frozen=True):
    changes: list[Change]
    refit: Refit | None
    unchecked: list[str]


def compare(
    before: Cluster,
    after: Cluster,
    workloads: Sequence[Pair],
    drained: Collection[str],
    progress: Callable[[str], None] | None = None,
) -> Comparison:
    pairs = [(old or replace(new, unknown=_NEW), new) for old, new in workloads]
    templates = Templates(before, [old for old, _ in pairs])
    if readmitted := admission_differs(before, after):
        pairs = [(old, templates.resubmitted(new, after)) for old, new in pairs]
    # A pod with no workload here has an owner that is finished or being deleted, so nothing will replace it.
    owners = {old.key: (old, new) for old, new in pairs}
    evictor = Evictor(before, after, drained)
    evictions = evictor.running(lambda pod: templates.as_written(owners[pod.owner][0]) if pod.owner in owners else None)
    evicted = {key: [pod for pods in each.values() for pod in pods] for key, each in evictions.items()}
    gone = [pod for pods in evicted.values() for pod in pods]

    # Evicted pods come back, so they can still satisfy the affinity of others.
    old = Scheduler(before, (each for each, _ in pairs if not each.stored))
    coming = [each for _, each in pairs if not each.stored or (each.key in evicted and each.kind != "Pod")]
    new = old.successor(after, coming, gone)
    reach = Reach(old, new, {pod.node for pod in gone})
    touched = [(was, now) for was, now in pairs if was.key in evicted or reach.touches(was) or was != now]

    earlier = list(_judge_all((was for was, _ in touched), old, len(touched), "before", progress))
    new.context.occupancy.remove(gone)
    later = list(_judge_all((now for _, now in touched), new, len(touched), "after", progress))
    differ = _Differ(old, new, evictor, evictions)
    changes = [change for pair in zip(earlier, later, strict=True) if (change := differ.change(*pair))]
    replaced = (key for key in evicted if key in owners and key[0] not in ("Pod", "DaemonSet"))
    fit = refit(((owners[key][1], evicted[key]) for key in replaced), new.context)
    notes = [*unchecked(after, later, applied_together=False), *_blind_spots(before, pairs, readmitted)]
    if unsettled := sum(was.verdict == now.verdict == "unknown" for was, now in zip(earlier, later, strict=True)):
        notes.insert(
            0, f"the effect on {count(unsettled, 'workload')} whose verdict stays unknown: berth check says why"
        )
    return Comparison(sorted(changes, key=_rank), fit, notes)


def _judge_all(
    workloads: Iterable[Workload], scheduler: Scheduler, total: int, when: str, progress: Callable[[str], None] | None
) -> Iterator[Judgement]:
    judge = Judge(scheduler)
    for done, workload in enumerate(workloads):
        if progress and done % _PROGRESS_EVERY == 0:
            progress(f"judging workloads {when} the change: {done:,} of {total:,}")
        yield judge(workload)


class _Differ:
    def __init__(self, old: Scheduler, new: Scheduler, evictor: Evictor, evictions: dict[WorkloadKey, Evicted]) -> None:
        self._old, self._new, self._evictor, self._evictions = old, new, evictor, evictions
        self._same_nodes = old.nodes.positions == new.nodes.positions
        self._names: dict[tuple[int, int], tuple[tuple[str, ...], tuple[str, ...]]] = {}

    def change(self, was: Judgement, now: Judgement) -> Change | None:
        workload = now.workload
        is_new = was.workload.unknown == _NEW
        if is_new and now.verdict == "fits":
            return None
        lost, gained = self._lost_and_gained(was.placement.feasible.certain, now.placement.feasible.certain)
        if workload.is_daemonset and workload.unknown:
            # Its pods do not show which nodes it wants, but they show some that it has.
            held = sorted({pod.node for pod in self._old.pods_of.get(workload.key, ())})
            lost = tuple(name for name in held if self._evictor.shuts_out(was.workload, name))
        evictions = self._evictions.get(workload.key, {})
        before, after = WorkloadResult(was, self._old), WorkloadResult(now, self._new)
        findings = _new_findings(was, now, before.findings, after.findings) if after.findings else ()
        if not (lost or gained or evictions or findings or was.verdict != now.verdict):
            return None
        positions, pods_shown = self._new.nodes.positions, "Pod" in self._new.cluster.shown
        return Change(
            before=before,
            after=after,
            gained=gained,
            lost=lost,
            uncovered=[name for name in lost if name in positions] if workload.is_daemonset else (),
            evictions=[
                replace(each, nodes=tuple(sorted(pod.node for pod in pods))) for each, pods in evictions.items()
            ],
            exposure=() if pods_shown else self._evictor.exposure(was.workload, lost),
            running=len(self._new.pods_of.get(workload.key, ())) if pods_shown else None,
            findings=findings,
        )

    def _lost_and_gained(self, was: int, now: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        key = (was & ~now, now & ~was) if self._same_nodes else (was, now)
        if key not in self._names:
            self._names[key] = (
                _only(key[0], self._old.nodes, key[1], self._new.nodes),
                _only(key[1], self._new.nodes, key[0], self._old.nodes),
            )
        return self._names[key]


def _only(mask: int, nodes: NodeIndex, other_mask: int, other_nodes: NodeIndex) -> tuple[str, ...]:
    others = set(other_nodes.names(other_mask))
    return tuple(name for name in nodes.names(mask) if name not in others)


def _new_findings(was: Judgement, now: Judgement, old: Sequence[Finding], new: Sequence[Finding]) -> list[Finding]:
    """Those of a kind that it did not have, and errors that have grown."""
    # An error hides a warning on the same line, so that warning is not news when the error goes.
    had = {(each.rule, each.severity) for each in old} | {("deprecated-label", "warning")}
    short, shorter = was.placement.shortfall, now.placement.shortfall
    grown = now.placement.stranded.bit_count() > was.placement.stranded.bit_count() or (
        short and shorter and shorter.places < short.places
    )
    return [each for each in new if (each.rule, each.severity) not in had or (grown and each.severity == "error")]


def _rank(change: Change) -> tuple[int, int, bool]:
    direction = change.direction
    lost_for_good = any(each.fate == "lost" for each in change.evictions)
    kinds = (
        direction == "worse",
        change.uncovered,
        lost_for_good,
        direction == "unknown",
        change.findings,
        change.evictions,
        change.lost,
        True,
    )
    first = next(rank for rank, holds in enumerate(kinds) if holds)
    return first, VERDICTS.index(change.after.verdict), not change.evictions


def _blind_spots(cluster: Cluster, pairs: Sequence[tuple[Workload, Workload]], readmitted: bool) -> Iterator[str]:
    if "Pod" not in cluster.shown:
        yield "which pods are evicted, and whether they fit together elsewhere: berth was shown no running pods"
    if hidden := [str(was) for was, _ in pairs if was.is_daemonset and was.unknown and was.inferred]:
        yield f"the node affinity of {listing(hidden, 3)}: pods do not show it, so add DaemonSets to the cluster input"
    if readmitted and (
        trimmed := sum(was.inferred and was.pod.node_selector != now.pod.node_selector for was, now in pairs)
    ):
        yield (
            f"whether {count(trimmed, 'workload')} known only by running pods would ask for today's default selector "
            "unprompted: add their controllers to the cluster input"
        )
