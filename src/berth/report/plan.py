"""A plan as text and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

from berth.model.wording import count, listing
from berth.planning.results import Change, Eviction, Plan
from berth.report.diagnostics import render_findings
from berth.report.json import MOST_NODES, SCHEMA, dump, error_data, finding_data
from berth.report.terminal import PLAIN, Paint
from berth.report.text import render_unchecked
from berth.rules.results import WorkloadResult

_MOST_ENTRIES = 15
_MOST_NAMED = 3
_FITS_TOGETHER = {"yes": "good", "no": "error", "unknown": "note"}


def render_plan(plan: Plan, paint: Paint = PLAIN) -> str:
    """Input errors are not in it: they belong on standard error."""
    by_direction = _grouped(plan.changes, lambda each: each.direction)
    worse, unknown, better, same = (by_direction.get(each, []) for each in ("worse", "unknown", "better", "same"))
    quiet = [each for each in same + better if each.uncovered]
    sections = (
        ("Change", "bold", [paint(each) for each in plan.steps]),
        ("Worse", "error", _entries(worse, paint)),
        ("DaemonSets that lose nodes, and show no error for it", "warning", _entries(quiet, paint)),
        ("Evicted", "warning", _evictions(plan, paint)),
        ("No longer certain", "note", _entries(unknown, paint)),
        ("Better", "good", _entries([each for each in better if not each.uncovered], paint)),
        ("Same verdict", "bold", map(paint, _in_brief([each for each in same if not each.uncovered]))),
    )
    blocks = [
        f"{paint(title + ':', style)}\n{body}\n"
        for title, style, lines in sections
        if (body := "".join(f"  {line}\n" for line in lines))
    ]
    style = "error" if plan.exit_code() else "warning" if quiet or unknown else "good"
    return "".join(
        [
            *blocks,
            render_findings(plan.findings, paint),
            render_unchecked(plan.unchecked, paint),
            paint(summary(plan), style),
            "\n",
        ]
    )


def summary(plan: Plan) -> str:
    directions = Counter(each.direction for each in plan.changes)
    tally = [f"{directions[each]:,} {each}" for each in ("worse", "unknown", "better") if directions[each]]
    quiet = sum(bool(each.uncovered) and each.direction in ("same", "better") for each in plan.changes)
    evicted = sum(each.evicted for each in plan.changes)
    settings = sum(each.severity == "error" and each.rule == "ineffective-setting" for each in plan.findings)
    parts = [
        ", ".join(tally) or ("no verdict changes" if plan.changes else "nothing differs"),
        quiet and count(quiet, "DaemonSet loses nodes", "DaemonSets lose nodes"),
        evicted and f"{count(evicted, 'pod')} evicted",
        plan.refit and {"no": "not all have a place", "unknown": "not all may have a place"}.get(plan.refit.answer),
        settings and f"{count(settings, 'error')} in the new settings",
        plan.errors and f"{count(len(plan.errors), 'input')} unreadable",
    ]
    versions = " to ".join(dict.fromkeys((plan.kube_version, plan.kube_version_after)))
    outcome = "; ".join(each for each in parts if isinstance(each, str))
    return f"{count(plan.workload_count, 'workload')} on {plan.cluster}, Kubernetes {versions}: {outcome}"


def render_plan_json(plan: Plan, all_nodes: bool = False) -> str:
    most, refit = None if all_nodes else MOST_NODES, plan.refit
    return dump(
        {
            "schema": SCHEMA,
            "kubeVersion": plan.kube_version,
            "kubeVersionAfter": plan.kube_version_after,
            "steps": list(plan.steps),
            "changes": [_change_data(each, most) for each in plan.changes],
            "refit": refit and {"answer": refit.answer, "pods": refit.pods, "message": refit.why or None},
            "findings": [finding_data(each) for each in plan.findings],
            "unchecked": list(plan.unchecked),
            "errors": [error_data(each) for each in plan.errors],
        }
    )


def _change_data(change: Change, most: int | None) -> dict[str, Any]:
    def side(result: WorkloadResult) -> dict[str, Any]:
        return {"verdict": result.verdict, "nodeCount": result.node_count, "message": result.message}

    return {
        "kind": change.kind,
        "namespace": change.namespace,
        "name": change.name,
        "direction": change.direction,
        "before": side(change.before),
        "after": side(change.after),
        "gained": change.gained[:most],
        "lost": change.lost[:most],
        "evictions": [_eviction_data(each, len(each.nodes), most) for each in change.evictions]
        + [_eviction_data(each, None, most) for each in change.exposure],
        "runningPods": change.running,
    }


def _eviction_data(eviction: Eviction, pods: int | None, most: int | None) -> dict[str, Any]:
    nodes = list(dict.fromkeys(eviction.nodes))[:most]
    return {"cause": eviction.cause, "pods": pods, "nodes": nodes, "fate": eviction.fate, "seconds": eviction.seconds}


def _grouped(changes: Iterable[Change], key: Callable[[Change], Hashable]) -> dict[Hashable, list[Change]]:
    groups: dict[Hashable, list[Change]] = {}
    for each in changes:
        groups.setdefault(key(each), []).append(each)
    return groups


def _entries(changes: Sequence[Change], paint: Paint) -> Iterator[str]:
    """Workloads that fare alike share an entry."""

    def fate(each: Change) -> Hashable:
        pods = (
            each.kind in ("Pod", "DaemonSet") and each.kind,
            bool(each.running),
            tuple((e.cause, e.seconds) for e in (*each.evictions, *each.exposure)),
        )
        return each.before.verdict, each.after.verdict, _moves([each]), pods

    groups = list(_grouped(changes, fate).values())
    for group in groups[:_MOST_ENTRIES]:
        before, after = group[0].before.verdict, group[0].after.verdict
        verdicts = f"{paint(before, before)} -> {paint(after, after)}" if before != after else ""
        names = paint(listing([str(each) for each in group], _MOST_NAMED + 1), "bold")
        yield f"{names}: {', '.join(filter(None, (verdicts, paint(_moves(group)))))}"
        yield from (f"  {paint(line)}" for line in _timing(group))
    if rest := sum(map(len, groups[_MOST_ENTRIES:])):
        yield f"and {rest:,} more, which --format json lists"


def _moves(group: Sequence[Change]) -> str:
    ending, first = "s" if len(group) == 1 else "", group[0]
    moves = (("lose", first.lost), ("gain", first.gained))
    return " and ".join(f"{verb}{ending} {_nodes(names)}" for verb, names in moves if names)


def _nodes(names: Sequence[str]) -> str:
    return listing(names) if len(names) <= _MOST_NAMED else f"{len(names):,} nodes ({', '.join(names[:2])}, ...)"


def _timing(group: Sequence[Change]) -> Iterator[str]:
    """When it is felt: at once, or only as pods are next made."""
    first, running = group[0], sum(each.running or 0 for each in group)
    yield from _evicted(eviction for each in group for eviction in each.evictions)
    yield from _evicted(first.exposure, counted=False)
    if first.running is None and (first.direction == "worse" or first.uncovered):
        if sum(len(each.nodes) for each in first.exposure) < max(len(first.lost), 1):
            others = "other " if first.exposure else ""
            yield f"later: any {others}pod that is running stays, until its next restart"
    elif first.direction == "worse" and running and first.kind == "Pod":
        yield f"later: {count(running, 'pod runs', 'pods run')} on, but could not be created again"
    elif first.direction == "worse" and running:
        fails = "may fail" if first.after.verdict == "partial" else "fails" if running == 1 else "fail"
        yield f"later: {count(running, 'pod runs', 'pods run')} on, and {fails} at the next restart"
    elif first.uncovered and running and not first.evictions:
        yield "later: pods that are there run on, and are not made again"


def _evicted(evictions: Iterable[Eviction], counted: bool = True) -> Iterator[str]:
    pods: dict[tuple[int, str], list[str]] = {}
    for each in evictions:
        pods.setdefault((each.seconds, each.cause), []).extend(each.nodes)
    for (seconds, cause), nodes in sorted(pods.items()):
        when = f"after {seconds:,} s" if seconds else "at once"
        which = count(len(nodes), "pod") if counted else "any pod"
        yield f"{when}: {which} on {_nodes(sorted(set(nodes)))}, evicted by {cause}"


def _evictions(plan: Plan, paint: Paint) -> Iterator[str]:
    yield from map(paint, _evicted(eviction for each in plan.changes for eviction in each.evictions))
    if bare := [str(each) for each in plan.changes if any(eviction.fate == "lost" for eviction in each.evictions)]:
        yield paint(f"gone for good, with no controller to make another: {listing(bare, 6)}", "warning")
    if refit := plan.refit:
        question = "does the replacement fit" if refit.pods == 1 else f"do the {refit.pods:,} replacements fit together"
        answer = paint(refit.answer, _FITS_TOGETHER[refit.answer])
        yield f"{question} on what remains? {answer}"
        if refit.why:
            yield f"  {paint(refit.why)}"


def _in_brief(changes: Sequence[Change]) -> Iterator[str]:
    """A line or three for all that merely lose nodes, and likewise for those that gain some, or do both."""
    moved = _grouped((each for each in changes if each.lost or each.gained), lambda e: (bool(e.lost), bool(e.gained)))
    for alike in moved.values():
        # Equal lists of nodes are one object, and may be long.
        groups = list(_grouped(alike, lambda each: (id(each.lost), id(each.gained))).values())
        if len(groups) <= _MOST_NAMED:
            for group in groups:
                names = (
                    listing([str(each) for each in group]) if len(group) <= _MOST_NAMED else f"{len(group):,} workloads"
                )
                yield f"{names} {_moves(group)}"
            continue
        lost, gained = ({name for group in groups for name in getattr(group[0], each)} for each in ("lost", "gained"))
        moves = (
            f"{verb} some of {_nodes(sorted(names))}" for verb, names in (("lose", lost), ("gain", gained)) if names
        )
        yield f"{len(alike):,} workloads {' and '.join(moves)}"
