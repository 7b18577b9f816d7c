"""The `evaluate` modules as sets of files."""

import re
from collections.abc import Iterable
from pathlib import Path

from longneedle import scoring

_PACKAGE = Path(__file__).parents[1]
# Where a dataset folder keeps the modules that its card's code loads. No config can have this name.
METRICS_FOLDER = "_metrics"


def has_module(name: str) -> bool:
    """Whether the metric is one of ours. Another package's has no `evaluate` module."""
    return name in scoring.__all__


def module_files(name: str) -> dict[str, bytes]:
    """A module's script, card and requirements, and the files of `scoring` that it imports."""
    # A wheel carries the modules inside the package; a checkout has them beside it.
    modules = _PACKAGE / "_metrics"
    if not modules.is_dir():
        modules = _PACKAGE.parent / "metrics"
    folder = modules / name
    own = (f"{name}.py", "README.md", "requirements.txt")
    files = {file: (folder / file).read_bytes() for file in own}
    script = files[f"{name}.py"].decode()
    for sibling in re.findall(r"^from \.(\w+) import", script, re.MULTILINE):
        files[f"{sibling}.py"] = (_PACKAGE / "scoring" / f"{sibling}.py").read_bytes()
    return files


def packages_for(names: Iterable[str]) -> list[str]:
    """What to install for these modules, without versions."""
    packages = []
    for name in names:
        requirements = module_files(name)["requirements.txt"].decode()
        packages += re.findall(r"^[\w-]+", requirements, re.MULTILINE)
    return list(dict.fromkeys(packages))
