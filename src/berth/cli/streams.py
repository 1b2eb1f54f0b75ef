"""Standard output and error that take all of what is written, or end the run."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO


class _WriteError(Exception):
    """No OSError, which click would turn into exit status 1."""

    def __init__(self, message: str, status: int = 2) -> None:
        super().__init__(message)
        self.status = status


class _Whole(io.RawIOBase):
    """Unbuffered, so that nothing is left to fail as Python exits."""

    def __init__(self, stream: TextIO, title: str) -> None:
        self._raw, self._title = getattr(stream.buffer, "raw", stream.buffer), title

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._raw.isatty()

    def fileno(self) -> int:
        return self._raw.fileno()

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest:
                if (written := self._raw.write(rest)) is None:
                    import select

                    select.select([], [self], [])  # a full pipe that was opened not to block
                rest = rest[written or 0 :]
        except BrokenPipeError:
            raise _WriteError("", 141) from None  # the reader has gone, as `head` does
        except OSError as error:
            raise _WriteError(f"cannot write to {self._title}: {(error.strerror or str(error)).lower()}") from None
        return len(data)


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Whoever writes within, click's help included, a failure ends the run with one line at most."""
    errors = _guarded(sys.stderr, "standard error")
    output = _guarded(sys.stdout, "standard output")
    try:
        if not (output and errors):
            raise _WriteError("cannot write to standard output: it is closed")
        with redirect_stdout(output), redirect_stderr(errors):
            yield
    except _WriteError as error:
        if errors and str(error):
            with suppress(_WriteError):
                errors.write(f"error: {error}\n")
        sys.exit(error.status)


def _guarded(stream: TextIO | None, title: str) -> TextIO | None:
    if stream is None:
        return None
    whole: Any = _Whole(stream, title)
    return io.TextIOWrapper(whole, stream.encoding, "backslashreplace", write_through=True)
