"""Reading a prompt back, to solve or check its row."""

from longneedle.authoring.checks import metric_named, scored_by
from longneedle.authoring.guesses import Guess
from longneedle.authoring.reading import one_of, pattern, pattern_source, read_prompt

__all__ = [
    "Guess",
    "metric_named",
    "one_of",
    "pattern",
    "pattern_source",
    "read_prompt",
    "scored_by",
]
