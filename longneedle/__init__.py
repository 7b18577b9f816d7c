"""Long-context benchmarks as exact, reproducible Hugging Face datasets.

Only the names exported here and by `longneedle.scoring` are public.
"""

import importlib
from typing import TYPE_CHECKING, Any

from longneedle.errors import LongneedleError
from longneedle.version import __version__

if TYPE_CHECKING:
    from longneedle.building import build
    from longneedle.evaluation.scores import score
    from longneedle.generating import generate
    from longneedle.rebuilding import rebuild
    from longneedle.store.publishing import push_to_hub
    from longneedle.verification import verify

__all__ = [
    "LongneedleError",
    "__version__",
    "build",
    "generate",
    "push_to_hub",
    "rebuild",
    "score",
    "verify",
]

# Imported on first use, so that the command starts quickly.
_MODULES = {
    "build": "building",
    "generate": "generating",
    "push_to_hub": "store.publishing",
    "rebuild": "rebuilding",
    "score": "evaluation.scores",
    "verify": "verification",
}


def __getattr__(name: str) -> Any:
    if name == "scoring":
        return importlib.import_module("longneedle.scoring")
    if name not in _MODULES:
        raise AttributeError(f"module 'longneedle' has no attribute {name!r}")
    return getattr(importlib.import_module(f"longneedle.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
