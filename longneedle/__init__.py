"""Long-context benchmarks as exact, reproducible Hugging Face datasets.

Only the names exported here and by `longneedle.scoring`, `longneedle.models` and
`longneedle.authoring` are public.
"""

import importlib
from typing import TYPE_CHECKING, Any

from longneedle.core.errors import LongneedleError
from longneedle.core.version import __version__
from longneedle.store import installed_metrics as _installed_metrics

if TYPE_CHECKING:
    from longneedle.building.generating import Generator, generate
    from longneedle.building.publishing import push_to_hub
    from longneedle.building.rebuilding import rebuild
    from longneedle.checking.auditing import audit
    from longneedle.checking.verification import verify
    from longneedle.exporting.export import export
    from longneedle.probing.probe import probe
    from longneedle.reporting.report import report
    from longneedle.results.results import Results
    from longneedle.results.score import score
    from longneedle.running.run import run
    from longneedle.workflows.build import build
    from longneedle.workflows.evaluation import eval as eval

# `eval` is public too. It is left out here so that `import *` does not hide Python's own.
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

# Each name is imported on its first use, so that the command starts quickly.
_MODULE_OF_NAME = {
    "Generator": "building.generating",
    "Results": "results.results",
    "audit": "checking.auditing",
    "build": "workflows.build",
    "eval": "workflows.evaluation",
    "export": "exporting.export",
    "generate": "building.generating",
    "probe": "probing.probe",
    "push_to_hub": "building.publishing",
    "rebuild": "building.rebuilding",
    "report": "reporting.report",
    "run": "running.run",
    "score": "results.score",
    "verify": "checking.verification",
}


def __getattr__(name: str) -> Any:
    if name in ("authoring", "models", "scoring"):
        return importlib.import_module(f"longneedle.{name}")
    if name not in _MODULE_OF_NAME:
        raise AttributeError(f"module 'longneedle' has no attribute {name!r}")
    module = importlib.import_module(f"longneedle.{_MODULE_OF_NAME[name]}")
    return getattr(module, name)


def __dir__() -> list[str]:
    return [*__all__, "eval"]


# The modules of releases before 0.4 do not follow the library, and pip has no hook to replace them.
_installed_metrics.refresh_installed_metrics()
