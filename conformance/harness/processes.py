"""Child processes that cannot outlive the test, and waiting for them."""

from __future__ import annotations

import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
PATIENCE = 300.0  # seconds; generous, because only a failure ever waits this long


class ProcessStopped(RuntimeError):
    """A program exited that should have kept running. `log` is all that it wrote."""

    def __init__(self, name: str, log: str) -> None:
        super().__init__(f"{name} stopped:\n{log[-3000:]}")
        self.name, self.log = name, log


class ProcessGroup:
    """Programs that run until `close`, each logging to a file in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        # The leader kills its own group once its input closes, which happens even if this process is killed.
        self._leader = subprocess.Popen(["sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0)

    def start(self, executable: Path, *arguments: str) -> None:
        if executable.name in self._running:
            raise RuntimeError(f"{executable.name} is already running")
        with (self._folder / f"{executable.name}.log").open("w") as log:
            self._running[executable.name] = subprocess.Popen(
                [executable, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self._leader.pid,
            )

    def stop(self, name: str) -> None:
        process = self._running.pop(name)
        process.kill()
        process.wait()

    def log(self, name: str) -> str:
        return (self._folder / f"{name}.log").read_text(errors="replace")

    def raise_if_stopped(self) -> None:
        for name, process in self._running.items():
            if process.poll() is not None:
                raise ProcessStopped(name, self.log(name))

    def close(self) -> None:
        self._leader.communicate()
        for name in list(self._running):
            self.stop(name)


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wait_until(condition: Callable[[], T | None], what: str, timeout: float = PATIENCE, interval: float = 0.1) -> T:
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(interval)
    return value
