"""`berth.fix`: migrates outdated placement in files."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import Unpack

from berth.api.cluster import connect, load_cluster
from berth.api.options import Options, Paths, as_list, check_names
from berth.api.scene import collector_paused
from berth.files import write_atomically
from berth.inputs.source import STDIN, Source
from berth.inputs.variables import DEFAULT_FILE, find_variables
from berth.inputs.yaml.events import TEMPLATE_HINT
from berth.model.errors import InputError
from berth.model.findings import Finding
from berth.model.origin import Location
from berth.model.variables import Variables
from berth.model.wording import count, listing
from berth.rewrite.charts import Charts
from berth.rewrite.fix import fix_source, search_text
from berth.rewrite.migrations.change import Context, label_pairs
from berth.rewrite.results import FileFix, FixResult
from berth.rewrite.targets import Target, find_targets
from berth.rewrite.templates import has_bare_template, looks_templated


def fix(paths: Paths, *, write: bool = False, selectors_to_maps: bool = False, **options: Unpack[Options]) -> FixResult:
    """Works out the fixes, and with `write` saves them. `-` is standard input, whose result is in `output`.

    Raises InputError if no input can be read.
    """
    check_names(options)
    names, values = as_list(paths), as_list(options.get("values"))
    targets = find_targets(names, values, as_list(options.get("exclude")))
    if not targets:
        raise InputError("nothing to fix: no YAML or JSON file was found", hint="name a file, a folder, a chart or -")
    variables, namespace = _variables(targets, options), options.get("namespace") or "default"
    with collector_paused():
        cluster = load_cluster(options, variables, connect(options), namespace)
    # A node whose labels are left open says nothing of which spelling it has.
    nodes = [node for node in cluster.nodes if not node.template or node.template.count == 1]
    run = _Run(
        Context(selectors_to_maps, label_pairs(nodes), variables.bare_blocks),
        Charts(targets, values, as_list(options.get("set_values")), cluster.version, namespace),
        write,
    )
    for target in targets:
        if progress := options.get("progress"):
            progress(f"reading {target.path}")
        try:
            run.add(target)
        except InputError as error:
            if len(targets) == 1:
                raise
            run.errors.append(error)
    if write and run.output is None:
        write_atomically({Path(each.path): each.after for each in run.files})
    templates, skipped = run.templates, run.skipped
    notes = {
        "that your nodes have the stable labels, which very old ones may lack: give --cluster or --live": (
            not nodes and any("beta.kubernetes.io/" in change for each in run.files for change in each.changes)
        ),
        "the chart's own files: leave out -f to fix those": values,
        f"{count(len(templates), 'template')} only searched for retired labels: {listing(templates, 3)}": templates,
        f"{count(len(skipped), 'file')} with no pod or placement setting: {listing(skipped, 3)}": skipped,
    }
    return FixResult(
        files=tuple(run.files),
        findings=tuple(each for each in run.findings if each.rule not in variables.ignore),
        unchecked=(*dict.fromkeys(run.unchecked), *(note for note, applies in notes.items() if applies)),
        errors=tuple(run.errors),
        examined=run.examined,
        applied=write or run.output is not None,
        output=run.output,
    )


def _variables(targets: list[Target], options: Options) -> Variables:
    path = options.get("vars")
    try:
        return find_variables(path)
    except InputError:
        # What is wrong with them may be what the run is to mend.
        if any(
            each.named and os.path.realpath(each.path) == os.path.realpath(path or DEFAULT_FILE) for each in targets
        ):
            return Variables()
        raise


class _Run:
    def __init__(self, context: Context, charts: Charts, write: bool) -> None:
        self.context, self.charts, self.write = context, charts, write
        self.files: list[FileFix] = []
        self.findings: list[Finding] = []
        self.errors: list[InputError] = []
        self.unchecked: list[str] = []
        self.templates: list[str] = []
        self.skipped: list[str] = []
        self.examined = 0
        self.output: bytes | None = None

    def add(self, target: Target) -> None:
        source, is_stream = Source.read(target.path), target.path == STDIN
        if target.role == "template" and looks_templated(source.text):
            return self._search(source)
        render = partial(self.charts.render, target) if target.chart else None
        try:
            fixed = fix_source(source, self.context, target.role == "patch", render)
        except InputError as error:
            if not is_stream and (error.hint == TEMPLATE_HINT or has_bare_template(source.text)):
                return self._search(source)
            # Another tool's JSON with comments is no broken manifest.
            if target.named or "apiVersion" in source.text or not source.name.endswith(".json"):
                raise
            return self.skipped.append(source.name)

        after = source.encode(fixed.text)
        if fixed.text != source.text:
            if self.write and not (is_stream or os.path.isfile(target.path)):
                raise InputError(
                    "--write needs a regular file", Location(source.name), "filter a pipe with `berth fix -`"
                )
            self.files.append(
                FileFix(source.name, source.encode(source.text), after, tuple(each.problem for each in fixed.made))
            )
            if target.chart:
                self.charts.texts[target.path] = fixed.text
        self.findings += fixed.findings(as_written=self.write and not is_stream)
        self.unchecked += fixed.unchecked
        self.output = after if is_stream else None
        if fixed.has_placement:
            self.examined += 1
        elif target.role == "patch" and (found := search_text(source, "berth does not edit inline or JSON patches")):
            self.findings += found
        else:
            self.skipped.append(source.name)
        return None

    def _search(self, source: Source) -> None:
        self.templates.append(source.name)
        self.findings += search_text(source)
