"""Know before you apply that every Kubernetes pod will be admitted and find a node.

The names in `__all__` are the public API. Each is imported on first use, which keeps the command quick to start.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from berth.api.check import check
    from berth.model.errors import InputError
    from berth.model.findings import Finding
    from berth.rules.results import Report, WorkloadResult

__version__ = "0.1.0"
__all__ = ["Finding", "InputError", "Report", "WorkloadResult", "check"]

_HOMES = {
    "Finding": "model.findings",
    "InputError": "model.errors",
    "Report": "rules.results",
    "WorkloadResult": "rules.results",
}


def __getattr__(name: str) -> object:
    if name not in (*__all__, "explain", "fix", "inject", "matrix", "plan", "render", "snapshot"):
        raise AttributeError(f"module 'berth' has no attribute {name!r}")
    return getattr(import_module(f"berth.{_HOMES.get(name, f'api.{name}')}"), name)
