"""Verdicts, rules and findings."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from berth.model.origin import NOWHERE, Location, Origin

Verdict = Literal["fits", "partial", "pending", "rejected", "unknown"]
VERDICTS: tuple[Verdict, ...] = ("rejected", "pending", "partial", "unknown", "fits")  # worst first
FAILED_VERDICTS = VERDICTS[: VERDICTS.index("unknown")]
Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")  # worst first


def fails(severity: Severity, fail_on: Severity) -> bool:
    return SEVERITIES.index(severity) <= SEVERITIES.index(fail_on)


class Rule(Struct, frozen=True):
    severity: Severity  # unless a finding says otherwise
    summary: str


RULES = {
    "no-node": Rule("error", "No node takes the pod."),
    "admission-rejected": Rule("error", "The API server refuses the pod."),
    "invalid-placement": Rule("error", "A field that bears on placement has a wrong type or value."),
    "misplaced-field": Rule("error", "A placement field is misspelt or at the wrong depth."),
    "daemonset-stranded": Rule("error", "A DaemonSet aims pods at nodes where they cannot run."),
    "replicas-unplaced": Rule("error", "There are fewer places than replicas."),
    "rollout-deadlock": Rule("warning", "The workload installs, but its next update cannot proceed."),
    "mixed-os": Rule("warning", "The pod names no OS and can land on both Linux and Windows."),
    "deprecated-label": Rule("warning", "The pod relies on a retired label or taint."),
    "deprecated-setting": Rule("warning", "A variable has been superseded."),
    "ineffective-setting": Rule("error", "A setting does not do what it says, or stops the API server."),
    "unverified": Rule("note", "The verdict hinges on something that berth was not shown."),
}


class Mark(Struct, frozen=True):
    """A few words about one line."""

    origin: Origin = NOWHERE
    label: str = ""


class Finding(Struct, frozen=True):
    """What fails (`message`), where and why (`mark`, `related`, `notes`), and the smallest cure (`fix`)."""

    rule: str
    severity: Severity
    message: str
    mark: Mark = Mark()
    related: tuple[Mark, ...] = ()
    notes: tuple[str, ...] = ()  # each begins with a topic, as in "nearest: ..."
    fix: str = ""
    workload: str | None = None  # Kind/namespace/name
    cause: str = ""  # findings of one rule with the same cause are told once in text

    @property
    def summary(self) -> str:
        """The message and its cause in one line, for outputs that show no source."""
        label = next((each.label for each in (self.mark, *self.related) if each.label), "")
        return f"{self.message}: {label}" if label else self.message

    @property
    def location(self) -> Location | None:
        return self.mark.origin.locate()

    @property
    def file(self) -> str | None:
        return location.file if (location := self.location) else None

    @property
    def line(self) -> int | None:
        return location.line if (location := self.location) else None

    @property
    def column(self) -> int | None:
        return location.column if (location := self.location) else None
