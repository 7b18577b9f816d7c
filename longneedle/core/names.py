"""Names of configs and Hub repositories, and globs over them."""

import fnmatch
import re
from collections.abc import Sequence

from longneedle.core.errors import unknown

CONFIG_NAME = "[A-Za-z0-9][A-Za-z0-9_-]{0,99}"
HUB_ID = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*", re.ASCII)


def is_glob(pattern: str) -> bool:
    return bool(re.search(r"[*?\[]", pattern))


def expand(patterns: Sequence[str], known: Sequence[str], hint: str = "") -> list[str]:
    """Names for names and globs, in order and without repeats."""
    names: list[str] = []
    for pattern in patterns:
        matches = [name for name in known if fnmatch.fnmatchcase(name, pattern)]
        if is_glob(pattern) and not matches:
            raise unknown("config", pattern, known, hint)
        names += matches or [pattern]
    return list(dict.fromkeys(names))


def natural_order(name: str) -> list[tuple[str, int]]:
    """Sorts atc_4 before atc_16, and 128k before 1m."""
    pieces = re.findall("([^0-9]*)([0-9]*)([km](?![a-z]))?", name)
    factors = {"": 1, "k": 1000, "m": 1000_000}
    return [(text, int(digits or 0) * factors[unit]) for text, digits, unit in pieces]
