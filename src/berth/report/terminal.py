"""Text for a terminal: colour that can be off, and users' text made inert."""

from __future__ import annotations

import unicodedata

_JOINERS = "\u200c\u200d"  # invisible, but part of ordinary words and emoji
_STYLES = {
    "error": "1;31",
    "warning": "1;33",
    "note": "1;36",
    "good": "1;32",
    "frame": "1;34",
    "bold": "1",
    "dim": "2",
    "fits": "32",
    "partial": "31",
    "pending": "31",
    "rejected": "31",
    "unknown": "36",
    "added": "32",
    "removed": "31",
}


def inert(text: str) -> str:
    """On one line, with anything that a terminal would act on or hide spelt out."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each in _JOINERS else ascii(each)[1:-1] for each in text)


def display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


class Paint:
    """All text on its way to a terminal passes through here, styled or not."""

    def __init__(self, colour: bool = False) -> None:
        self.colour = colour

    def __call__(self, text: str, style: str = "") -> str:
        text = inert(text)
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour and style and text else text


PLAIN = Paint()
