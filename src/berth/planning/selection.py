"""NODES on the command line: names, or a label selector as `kubectl get nodes -l` takes it."""

from __future__ import annotations

import re

from berth.model.errors import InputError
from berth.model.labels import Requirement, key_problem, value_problem
from berth.model.node import OtherLabels
from berth.model.wording import listing, nearest
from berth.scheduling.nodes import NodeIndex, NodeSet, mask_of

_OUTER_COMMA = re.compile(r",(?![^(]*\))")
_REQUIREMENT = re.compile(
    r"!\s*(?P<absent>\S+)|(?P<key>[^\s=!]+)(\s*(?P<sign>==?|!=)\s*(?P<value>\S*)|\s+(?P<word>in|notin)\s*\((?P<set>.*)\))?"
)
_OPERATORS = {"=": "In", "==": "In", "!=": "NotIn", "in": "In", "notin": "NotIn", None: "Exists"}
_FORMS = "give a node's name, or a label selector such as pool=gpu"


def select(text: str, nodes: NodeIndex) -> NodeSet:
    """Among the nodes that exist. A word that is both a name and a label's key is the name. Raises InputError."""
    parts = [part.strip() for part in _OUTER_COMMA.split(text)]
    names = [part.removeprefix("node/") for part in parts]
    if all(name in nodes.positions for name in names):
        named = mask_of(nodes.positions[name] for name in names)
        found = NodeSet(named, named)
    else:
        found = nodes.everywhere
        for part in parts:
            found = found.both(nodes.matching(_requirement(part)))
    found = found.without(nodes.hypothetical)
    if not found.certain:
        raise InputError(f"{text!r} matches no node", hint=_hint(names, nodes))
    return found


def _requirement(text: str) -> Requirement:
    if not (found := _REQUIREMENT.fullmatch(text)):
        raise InputError(f"{text!r} is neither a node's name nor a label selector", hint=_FORMS)
    listed = found["set"].split(",") if found["word"] else [found["value"]] if found["sign"] else []
    key, values = found["absent"] or found["key"], tuple(each.strip() for each in listed)
    for problem in filter(None, (key_problem(key), *map(value_problem, values))):
        raise InputError(problem, hint=_FORMS)
    return Requirement(key, "DoesNotExist" if found["absent"] else _OPERATORS[found["sign"] or found["word"]], values)


def _hint(parts: list[str], nodes: NodeIndex) -> str:
    names = nodes.names(nodes.existing)
    if unread := next((each for each in nodes.templates if each.other_labels is OtherLabels.UNKNOWN), None):
        return f"that hinges on {unread.why}"
    for part in parts:
        key = re.split(r"[\s=!]", part)[0]
        if key != part and (values := nodes.values(key)):
            spelt = [value or '""' for value in sorted(values)]
            return f"before the change, the nodes' {key} is {listing(spelt, 6, 'or')}"
        if part not in nodes.positions and (meant := nearest(part, names)):
            return f"did you mean {meant}?"
    return f"the nodes are {listing(names, 6)}"
