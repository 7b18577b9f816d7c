"""Putting the `evaluate` modules where `evaluate.load(name)` finds them, and keeping them current.

Every import of longneedle loads this file, so it imports the rest only when it has work to do.
"""

import hashlib
import logging
import os
from pathlib import Path

from longneedle.core.version import __version__

# `evaluate` takes any name of 64 characters for a version's folder.
_FOLDER = hashlib.sha256(f"longneedle {__version__}".encode()).hexdigest()
_IN_EVERY_RELEASE = "contains_all"
_FOLLOW_THE_LIBRARY = b"\n\nRuleMetric.follows_library = True\n"


def install_metrics() -> Path:
    """Prime the cache that `evaluate.load(name)` falls back on, and give its folder."""
    from longneedle import scoring
    from longneedle.store.metric_modules import module_files

    # This one goes last, so that an install which was stopped is seen as unfinished.
    for name in sorted(scoring.__all__, key=lambda name: name == _IN_EVERY_RELEASE):
        files = module_files(name)
        files[f"{name}.py"] += _FOLLOW_THE_LIBRARY
        folder = _versions_of(name) / _FOLDER
        folder.mkdir(parents=True, exist_ok=True)
        # Of several versions, `evaluate` takes the one whose script was written last.
        for file, content in reversed(files.items()):
            partial = folder / f"{file}.{os.getpid()}"  # Another process may be loading the file.
            partial.write_bytes(content)
            partial.replace(folder / file)
    return _cache()


def refresh_installed_metrics() -> None:
    """Install the modules again if another release installed them last."""
    try:
        scripts = _versions_of(_IN_EVERY_RELEASE).glob(f"*/{_IN_EVERY_RELEASE}.py")
        newest = max(scripts, key=lambda script: script.stat().st_mtime, default=None)
        if newest and newest.parent.name != _FOLDER:
            install_metrics()
    except OSError as error:
        logging.getLogger("longneedle").warning(
            f"The `evaluate` modules in {_cache()} may be another release's, and cannot be "
            f"replaced: {error.strerror}. Set HF_MODULES_CACHE, and run: longneedle metrics install"
        )


def _versions_of(name: str) -> Path:
    return _cache() / f"evaluate-metric--{name}"


def _cache() -> Path:
    cache_home = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    hf_home = os.environ.get("HF_HOME", f"{cache_home}/huggingface")
    modules = os.environ.get("HF_MODULES_CACHE", f"{hf_home}/modules")
    return Path(os.path.expanduser(modules), "evaluate_modules", "metrics")
