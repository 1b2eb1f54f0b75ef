"""Findings and input errors, drawn as a compiler would."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from berth.model.errors import InputError
from berth.model.findings import SEVERITIES, Finding
from berth.model.origin import Location
from berth.model.wording import count
from berth.report.terminal import PLAIN, Paint, display_width, inert

_MOST_LISTED = 5
_MOST_FILES = 10
_MOST_COLUMNS = 140
_FIX_ONE_FILE = r"""berth fix (?!-)((?:'[^']*'|"'"|[^\s'";])+)(?=$|; )"""  # the file is quoted for a shell

# A place, what to say of it, and its style.
_Excerpt = tuple[Location, str, str]


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Worst first, with the findings that share a cause together."""
    groups: dict[object, list[Finding]] = {}
    for each in findings:
        groups.setdefault((each.rule, each.severity, each.cause) if each.cause else id(each), []).append(each)
    return sorted(groups.values(), key=lambda group: SEVERITIES.index(group[0].severity))


def render_findings(findings: Iterable[Finding], paint: Paint = PLAIN) -> str:
    """Each ends with a blank line."""
    return "".join(_render(group[0], group[1:], paint) + "\n" for group in by_cause(findings))


def render_error(error: InputError, paint: Paint = PLAIN) -> str:
    location = error.location
    head = paint("error", "error") + paint(f": {error}", "bold")
    excerpts = [(location, "", "error")] if location and location.text else []
    return _block(head, excerpts, [f"hint: {error.hint}"] if error.hint else [], paint, titled=False)


def fix_steps(fix: str) -> list[str]:
    """Each alternative and each further step, for a line of its own."""
    return re.split(r"; (?=or[ ,]|then )", fix) if fix else []


def _fixes(finding: Finding, alike: Sequence[Finding]) -> list[str]:
    """An edit holds for every place with the cause, but a `berth fix` only for the files that it names."""
    fixes = list(dict.fromkeys([finding.fix, *(each.fix for each in alike if "berth fix " in each.fix)]))
    if len(fixes) == 1:
        return fixes
    files = list(dict.fromkeys(file for each in fixes for file in re.findall(_FIX_ONE_FILE, each)))
    command = f"berth fix {' '.join(files[:_MOST_FILES])}"
    fixes = list(dict.fromkeys(re.sub(_FIX_ONE_FILE, lambda _: command, each) for each in fixes))
    if len(files) > _MOST_FILES:
        fixes.append(f"then the same for {count(len(files) - _MOST_FILES, 'more file')}; berth fix takes folders too")
    return fixes


def _render(finding: Finding, alike: Sequence[Finding], paint: Paint) -> str:
    head = paint(f"{finding.severity}[{finding.rule}]", finding.severity) + paint(f": {finding.message}", "bold")
    excerpts: list[_Excerpt] = []
    notes: list[str] = []
    for mark in (finding.mark, *finding.related):
        if location := mark.origin.locate():
            excerpts.append((location, mark.label, "frame" if excerpts else finding.severity))
            if location.set_at:
                excerpts.append((location.set_at, "the value is set here", "frame"))
        elif mark.label:
            notes.append(f"cause: {mark.label}")
    notes += finding.notes
    notes += [f"fix: {step}" for fix in _fixes(finding, alike) for step in fix_steps(fix)]
    if alike:
        notes.append(f"also: the same cause in {count(len(alike), 'more place')}")
        notes += [f"also: {_whereabouts(each, finding.location)}" for each in alike[:_MOST_LISTED]]
        if len(alike) > _MOST_LISTED:
            notes.append(f"also: and {len(alike) - _MOST_LISTED:,} more, which --format json lists")
    return _block(head, excerpts, notes, paint)


def _whereabouts(finding: Finding, shown: Location | None) -> str:
    name, location = (finding.workload or "").replace("/", " ", 1), finding.location
    return " at ".join(filter(None, (name, str(location) if location and (location != shown or not name) else "")))


def _block(head: str, excerpts: Sequence[_Excerpt], notes: Sequence[str], paint: Paint, titled: bool = True) -> str:
    margin = " " * max((len(str(location.line or "")) for location, _, _ in excerpts), default=1)
    lines = [head]
    for index, (location, label, style) in enumerate(excerpts):
        if titled:
            lines.append(f"{margin}{paint(':::' if index else '-->', 'frame')} {paint(str(location))}")
        lines += _excerpt(location, label, style, margin, paint)
    previous = ""
    for note in notes:
        topic, _, text = note.partition(": ")
        lead = " " * (len(topic) + 3) if topic == previous else f"{paint('=', 'frame')} {paint(topic + ':', 'bold')}"
        lines.append(f"{margin} {lead} {paint(text)}".rstrip())
        previous = topic
    return "\n".join(lines) + "\n"


def _excerpt(location: Location, label: str, style: str, margin: str, paint: Paint) -> Iterator[str]:
    bar = f"{margin} {paint('|', 'frame')}"
    if not (location.text and location.column):
        if label:
            yield f"{bar} {paint(label, style)}"
        return
    start = location.column - 1
    end = start + location.width
    before, marked, after = location.text[:start], location.text[start:end], location.text[end:]
    if len(location.text) > _MOST_COLUMNS:
        before, marked, after = _cut(before, 30, True), _cut(marked, 80), _cut(after, 30)
    before, marked, after = (inert(part.replace("\t", "    ")) for part in (before, marked, after))
    underline = ("-" if style == "frame" else "^") * max(display_width(marked), 1)
    yield bar
    yield f"{paint(f'{location.line:>{len(margin)}} |', 'frame')} {before}{marked}{after}"
    yield f"{bar} {' ' * display_width(before)}{paint(f'{underline} {label}'.rstrip(), style)}"


def _cut(text: str, most: int, from_start: bool = False) -> str:
    return text if len(text) <= most else f"...{text[-most:]}" if from_start else f"{text[:most]}..."
