"""Know before you apply that every Kubernetes pod will be admitted and find a node.

The names in `__all__` are the public API. Each is imported on first use, which keeps the command quick to start.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from berth.api.check import check
    from berth.api.explain import explain
    from berth.api.fix import fix
    from berth.api.inject import inject
    from berth.api.matrix import matrix
    from berth.api.plan import plan
    from berth.api.render import render
    from berth.api.snapshot import snapshot
    from berth.model.errors import InputError
    from berth.model.findings import Finding
    from berth.rules.results import Report, WorkloadResult

__version__ = "0.1.0"
__all__ = [
    "Finding",
    "InputError",
    "Report",
    "WorkloadResult",
    "check",
    "explain",
    "fix",
    "inject",
    "matrix",
    "plan",
    "render",
    "snapshot",
]

# Each function has a module of its own name under `api`.
_CLASSES = {
    "Finding": "model.findings",
    "InputError": "model.errors",
    "Report": "rules.results",
    "WorkloadResult": "rules.results",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'berth' has no attribute {name!r}")
    return getattr(import_module(f"berth.{_CLASSES.get(name, f'api.{name}')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
