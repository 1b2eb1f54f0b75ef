"""The documents in a YAML or JSON text, each able to say where any of its values stands."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from berth.inputs.source import Source
from berth.inputs.yaml.data import load
from berth.inputs.yaml.events import MAX_DEPTH, too_deep
from berth.inputs.yaml.scalars import KUBECTL, Dialect, kubectl_scalar
from berth.inputs.yaml.syntax import Syntax, compose, follow
from berth.model.errors import InputError
from berth.model.origin import Location, Route

_SPACE = re.compile(r"\s*")


class Document:
    """A value, and the stretch of its source that spells it."""

    def __init__(self, source: Source, data: Any, start: int, end: int, dialect: Dialect = KUBECTL) -> None:
        self.source, self.data, self.start, self.end, self.dialect = source, data, start, end, dialect

    @cached_property
    def syntax(self) -> Syntax | None:
        """None for the rare JSON that is not also YAML."""
        try:
            return next(compose(self.source, self.start, self.end), None)
        except InputError:
            return None

    def locate(self, route: Route) -> Location:
        entries = follow(self.syntax, route, self.dialect) if route and self.syntax else None
        if not entries:
            return self.source.locate(self.start)
        key, value = entries[-1]
        if key is None:
            return self.source.locate(value.start, value.end)
        return self.source.locate(key.start, value.end if value.kind == "scalar" or value.style else key.end)


def read_documents(source: Source, dialect: Dialect = KUBECTL, split_lists: bool = False) -> Iterator[Document]:
    """Every document that is not empty. Like kubectl, it takes a text that starts with `{` for a stream of JSON."""
    json_error = None
    if source.text.startswith("{", _skip_space(source.text, 0)):
        try:
            yield from list(_json_documents(source))
            return
        except json.JSONDecodeError as error:
            at = min(error.pos, len(source.text.rstrip()) - 1)
            json_error = InputError(f"invalid JSON: {error.msg.lower()}", source.locate(at, at + 1))
        except RecursionError:
            raise too_deep(source, 0) from None
    try:
        for data, start, end in load(source, dialect, split_lists):
            if data is not None:
                yield Document(source, data, start, end, dialect)
    except InputError as error:
        raise (json_error if json_error and source.name.endswith(".json") else error) from None


def read_document(source: Source, dialect: Dialect = KUBECTL) -> Document:
    """The one document of a configuration file. An empty file gives one whose data is None."""
    documents = list(read_documents(source, dialect))
    if len(documents) > 1:
        raise InputError("this file must hold one document, and a second starts here", documents[1].locate(()))
    return documents[0] if documents else Document(source, None, 0, 0, dialect)


def _json_documents(source: Source) -> Iterator[Document]:
    decoder, end = json.JSONDecoder(parse_int=kubectl_scalar), 0
    while (start := _skip_space(source.text, end)) < len(source.text):
        data, end = decoder.raw_decode(source.text, start)
        level = [data] if isinstance(data, dict | list) else []
        for _ in range(MAX_DEPTH):
            children = (each.values() if isinstance(each, dict) else each for each in level)
            level = [child for each in children for child in each if isinstance(child, dict | list)]
        if level:
            raise too_deep(source, start)
        yield Document(source, data, start, end)


def _skip_space(text: str, at: int) -> int:
    return found.end() if (found := _SPACE.match(text, at)) else at
