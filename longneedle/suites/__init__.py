"""The benchmarks. Each module has a `SUITE`, and is imported only when it is asked for."""

import importlib

from longneedle.errors import unknown
from longneedle.suites.base import Suite

SUITE_MODULES = {
    "needlebench_v2": "needlebench",
    "ruler": "ruler",
    "nolima": "nolima",
    "locomo": "locomo",
    "mrcr": "mrcr",
    "vtcbench": "vtcbench",
    "vtcbench_wild": "vtcbench.wild",
}


def get_suite(name: str) -> Suite:
    if name not in SUITE_MODULES:
        raise unknown("suite", name, SUITE_MODULES)
    return importlib.import_module(f"{__name__}.{SUITE_MODULES[name]}").SUITE
