"""GitHub Actions' workflow commands, which put each finding on its line of a pull request."""

from __future__ import annotations

from berth.model.origin import Location
from berth.report.annotations import error_lines, finding_lines, repository_path
from berth.report.terminal import inert
from berth.report.text import summary
from berth.rules.results import Report

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_DATA = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def render_github(report: Report) -> str:
    # GitHub shows only the first ten of each level, so these come before the findings.
    lines = [_command("error", "unreadable input", each.location, error_lines(each)) for each in report.errors]
    if report.unchecked:
        lines.append(_command("notice", "not checked", None, ["Not checked:", *(f"- {x}" for x in report.unchecked)]))
    for each in report.findings:
        location = each.location
        # The job's log shows a command's message and none of its properties.
        message = [*finding_lines(each), *([f"at: {location}"] if location else [])]
        lines.append(_command(_LEVELS[each.severity], each.rule, location, message))
    # The runner obeys its older `##[command]` form anywhere in a line.
    return "".join(line.replace("##[", r"##\[") + "\n" for line in (*lines, inert(summary(report))))


def _command(level: str, title: str, location: Location | None, message: list[str]) -> str:
    properties: dict[str, object] = {}
    if location and not location.file.startswith("<"):
        properties = {"file": repository_path(location).as_posix(), "line": location.line, "col": location.column}
        properties["endColumn"] = location.column and location.column + location.width
    properties["title"] = f"berth {title}"
    spelt = ",".join(f"{key}={inert(str(value)).translate(_PROPERTY)}" for key, value in properties.items() if value)
    return f"::{level} {spelt}::" + "\n".join(map(inert, message)).translate(_DATA)
