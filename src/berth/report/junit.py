"""JUnit XML: one test for each workload. What was not checked, or was suppressed, is skipped rather than passed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from berth.model.findings import Finding, Severity, fails
from berth.model.origin import Location
from berth.model.wording import count
from berth.report.annotations import repository_path
from berth.report.diagnostics import render_error, render_findings
from berth.report.terminal import inert
from berth.report.text import summary
from berth.rules.results import Report, WorkloadResult


def render_junit(report: Report, fail_on: Severity = "error") -> str:
    suite = Element("testsuite", name="berth")
    properties = SubElement(suite, "properties")
    for name, value in ("kubeVersion", report.kube_version), ("suppressed", str(len(report.suppressed))):
        SubElement(properties, "property", name=name, value=value)
    cases = _Cases(suite)
    for error in report.errors:
        case = cases.add("inputs", error.location.file if error.location else "berth", error.location)
        SubElement(case, "error", message=inert(str(error)), type="input").text = render_error(error)
    owned: dict[WorkloadResult, list[Finding]] = defaultdict(list)
    for finding, owner in report.owned_findings():
        if owner:
            owned[owner].append(finding)
        else:
            _tell(cases.add("settings", finding.message, finding.location), [finding], fail_on)
    suppressed = Counter(each.finding.workload for each in report.suppressed)
    for result in report.workloads:
        case = cases.add(result.namespace, f"{result.kind}/{result.name}", result.source)
        aside = suppressed[result.id]
        reasons = [
            f"{count(aside, 'finding')} suppressed" if aside else "",
            f"{result.verdict}: {result.message}" if result.verdict != "fits" else "",
        ]
        _tell(case, owned[result], fail_on, "; ".join(filter(None, reasons)))
    for each in report.unchecked:
        SubElement(cases.add("not checked", each, None), "skipped", message=inert(f"Not checked: {each}"))
    SubElement(suite, "system-out").text = inert(summary(report))
    paths = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    totals = {name: str(len(suite.findall(path))) for name, path in paths.items()}
    suite.attrib.update(totals)
    root = Element("testsuites", totals, name="berth")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


class _Cases:
    """GitLab keeps only one of the tests that share a name, so a repeated name is numbered."""

    def __init__(self, suite: Element) -> None:
        self.suite, self.seen = suite, Counter[tuple[str, str]]()

    def add(self, group: str, name: str, location: Location | None) -> Element:
        self.seen[group, name] += 1
        if (number := self.seen[group, name]) > 1:
            name += f" ({number})"
        case = SubElement(self.suite, "testcase", classname=inert(group), name=inert(name))
        if location:
            case.set("file", inert(repository_path(location).as_posix()))
            if location.line:
                case.set("line", str(location.line))
        return case


def _tell(case: Element, findings: Sequence[Finding], fail_on: Severity, not_passed: str = "") -> None:
    if first := next((each for each in findings if fails(each.severity, fail_on)), None):
        SubElement(case, "failure", message=inert(first.summary), type=first.rule).text = render_findings(findings)
        return
    if not_passed:
        SubElement(case, "skipped", message=inert(not_passed))
    if findings:
        SubElement(case, "system-out").text = render_findings(findings)
