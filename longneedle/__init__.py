"""Long-context benchmarks as exact, reproducible Hugging Face datasets.

Only the names exported here and by
`longneedle.scoring`, `longneedle.models` and `longneedle.authoring` are public.
"""

import importlib
from typing import TYPE_CHECKING, Any

from longneedle.core.errors import LongneedleError
from longneedle.core.version import __version__

if TYPE_CHECKING:
    from longneedle.building.auditing import audit
    from longneedle.building.build import build
    from longneedle.building.generating import Generator, generate
    from longneedle.building.publishing import push_to_hub
    from longneedle.building.rebuilding import rebuild
    from longneedle.building.verification import verify
    from longneedle.evaluation.exporting import export
    from longneedle.evaluation.probing.probe import probe
    from longneedle.evaluation.report.writing import report
    from longneedle.evaluation.results import Results
    from longneedle.evaluation.runner import run
    from longneedle.evaluation.scores import score

__all__ = [
    "Generator",
    "LongneedleError",
    "Results",
    "__version__",
    "audit",
    "build",
    "export",
    "generate",
    "probe",
    "push_to_hub",
    "rebuild",
    "report",
    "run",
    "score",
    "verify",
]

# Imported on first use, so that the command starts quickly.
_MODULES = {
    "Generator": "building.generating",
    "audit": "building.auditing",
    "build": "building.build",
    "generate": "building.generating",
    "push_to_hub": "building.publishing",
    "rebuild": "building.rebuilding",
    "Results": "evaluation.results",
    "export": "evaluation.exporting",
    "probe": "evaluation.probing.probe",
    "report": "evaluation.report.writing",
    "run": "evaluation.runner",
    "score": "evaluation.scores",
    "verify": "building.verification",
}


def __getattr__(name: str) -> Any:
    if name in ("authoring", "models", "scoring"):
        return importlib.import_module(f"longneedle.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'longneedle' has no attribute {name!r}")
    return getattr(importlib.import_module(f"longneedle.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
