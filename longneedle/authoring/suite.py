"""A `Suite` describes a benchmark. Only its name and a way to make rows are required."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from longneedle.authoring.choices import Choices
from longneedle.authoring.distractors import values_like_the_answer
from longneedle.authoring.guesses import Guesser
from longneedle.authoring.haystacks import HAYSTACK_HELP
from longneedle.authoring.length_bases import Clues, LengthBasis
from longneedle.authoring.needle_grid import GridSettings, NeedleGrid, RowFunction
from longneedle.authoring.paper import NO_PAPER, Paper, at_each_length
from longneedle.authoring.setup import Setup
from longneedle.authoring.tasks import Task
from longneedle.core.columns import Columns, Record
from longneedle.core.errors import LongneedleError, unknown
from longneedle.core.hashing import sha256
from longneedle.core.names import CONFIG_NAME, ConfigName
from longneedle.core.options import Recipe
from longneedle.core.rows import BriefRow, Row, ScoredRow
from longneedle.scoring.aggregate import Curve, Figure, Summary

# A config's settings type, and the values that its name spells.
ParsedName = tuple[type[msgspec.Struct], dict[str, Any]]
_LENGTHS = ("1k", "2k", "4k", "8k", "16k", "32k", "64k", "128k")
_MADE_FOR_ONE_QUESTION = (
    "each context is made for one question, and needles for more would change the task"
)


class UpstreamForm(NamedTuple):
    """How to run and score the benchmark's own published dataset, which has no manifest.

    Attributes:
        splits: The names of its splits.
        columns: The columns that it is known by.
        long_columns: Those of them that scoring does not need.
        convert: From a split, a row's number and its record to a record of ours. The record may
            lack the long columns.
    """

    splits: Sequence[str]
    columns: Sequence[str]
    long_columns: Sequence[str]
    convert: Callable[[str, int, Record], Record]


class Probing(NamedTuple):
    """How `probe` asks a suite whose configs are named `<task>_<length>`.

    Attributes:
        threshold: The score that a length must beat, from 0 to 1.
        base_length: If given, `threshold` is a share of the score at this length.
        shortest: The length to start from.
        tasks: Globs of the tasks to ask, when the user names none.
        settings: From a length to the settings that keep a config's rows to that length.
        chance: From a task to what a guess scores. A base score must be shown to beat it.
    """

    threshold: float | None = None
    base_length: int | None = None
    shortest: str = "1k"
    tasks: Sequence[str] = ("*",)
    settings: Callable[[int], Mapping[str, Any]] = lambda length: {}
    chance: Callable[[str], float] = lambda task: 0.0


def cluster_by_needles(row: BriefRow) -> str:
    """Give one name to all rows that ask for the same answers from the same needles."""
    shared = [row.task, *row.answers, *sorted(needle.text for needle in row.targets)]
    return sha256("\x1f".join(shared))[:16]


@dataclass(frozen=True)
class Suite:
    """A benchmark. It needs a `name`, and either `row` or `plan`; all else has a default.

    Making rows:
        name: Letters, digits, _ and -.
        settings: The type of a config's settings.
        row: From a `NeedleGrid`, a cell and a sample number to a `Draft`.
        columns: The `Columns` types that `row` adds.
        plan: In place of `row`, for other grids: from a `Setup` and the settings to a `Task`.
        versions: The `Choices` of each generator version, oldest first. It may also be a dict
            from a glob of configs to their newest version's number.
        text_versions: With such a dict, the text version of each version. Later ones keep the last.
        drawn: Whether its rows always come with page images.
        why_one_question: Why a task that lacks the setting `questions` cannot take it.

    Naming configs:
        configs: The listed names. The default is `<name>_<length>`, from 1k to 128k.
        parse: From any name to its settings type and the values that it spells, or None.
        config_forms: The forms of its names, in words.
        kilo: The tokens in its 1k.

    Inputs:
        sources: What each of its sources holds, by name.
        wording: Its built-in wording file.
        tokenizer: The tokenizer to count with, when the user names none.

    Checking rows:
        solve: From a `Row` and the task's clues to the answers, read from the prompt alone. It
            gives None where only the evidence can be checked.
        check: From a `Row`, its `Recipe` and the clues to what else is wrong with it.
        length_bases: Its own ways of counting a length, beside the common ones.
        shortcuts: For `audit`: functions from a `Row` and the clues to a `Guess`, or None.

    Scoring:
        paper: The headline's formula, and how the published figure was made.
        summarize: From scored rows to the benchmark's further figures, curves and tables. Without
            a `paper`, its first figure is the headline.
        upstream_settings: Settings that alone do not keep a score from being comparable.
        cluster: From a row to what it shares with other rows, which intervals resample by.
        distractor_values: From a row to what a misled model would answer, for its flags.
        probing: How `probe` asks it.

    Exporting:
        exports: Its own export formats. Each writes rows to a path.
        upstream_form: How to read the benchmark's own published dataset.

    The card:
        title: Its name for people.
        summary: What it is, in a phrase.
        tasks: What each task asks.
        citation: Its paper.
        differences: How its rows differ from upstream's.
    """

    name: str
    settings: type[msgspec.Struct] = GridSettings
    row: RowFunction | None = None
    _: KW_ONLY
    columns: Sequence[type[Columns]] = ()
    plan: Callable[[Setup, Any], Task] | None = None
    versions: Sequence[Choices] | Mapping[str, int] = field(default_factory=dict)
    text_versions: Sequence[int] = (2,)
    drawn: bool = False
    why_one_question: str = _MADE_FOR_ONE_QUESTION

    configs: Sequence[str] = ()
    parse: Callable[[str], ParsedName | None] | None = None
    config_forms: str = ""
    kilo: int = 1000

    sources: Mapping[str, str] = field(default_factory=lambda: {"haystack": HAYSTACK_HELP})
    wording: Path | None = None
    tokenizer: str = "o200k_base"

    solve: Callable[[Row, Clues], list[str] | None] | None = None
    check: Callable[[Row, Recipe, Clues], Iterable[str]] | None = None
    length_bases: Sequence[LengthBasis] = ()
    shortcuts: Sequence[Guesser] = ()

    summarize: Callable[[Sequence[ScoredRow]], Summary] | None = None
    paper: Paper = NO_PAPER
    upstream_settings: Sequence[str] = ()
    cluster: Callable[[BriefRow], str] = cluster_by_needles
    distractor_values: Callable[[BriefRow], Sequence[str]] = values_like_the_answer
    probing: Probing = field(default_factory=Probing)

    exports: Mapping[str, Callable[[Iterable[Row], Path], None]] = field(default_factory=dict)
    upstream_form: UpstreamForm | None = None

    title: str = ""
    summary: str = ""
    tasks: Mapping[str, str] = field(default_factory=dict)
    citation: str = ""
    differences: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch(CONFIG_NAME, self.name):
            raise LongneedleError("A suite's name may hold only letters, digits, _ and -.")
        if (self.row is None) == (self.plan is None):
            raise LongneedleError(f"The suite {self.name} needs either `row` or `plan`.")
        if self.row and not issubclass(self.settings, GridSettings):
            raise LongneedleError(f"The settings of {self.name} must extend GridSettings.")
        defaults = {
            "title": self.name,
            "configs": [f"{self.name}_{length}" for length in _LENGTHS],
            "config_forms": f"{self.name}_<length>, at any length; 1k is {self.kilo:,} tokens",
        }
        for name, value in defaults.items():
            object.__setattr__(self, name, getattr(self, name) or value)

    def parse_name(self, config: str) -> ParsedName | None:
        """Give a config's settings type and the values that its name spells, or None."""
        if self.parse:
            return self.parse(config)
        name = ConfigName.parse(config)
        listed_tasks = {ConfigName.parse(listed).task for listed in self.configs}
        length = name.length(self.kilo)
        if name.task in listed_tasks and length:
            return self.settings, {"length": length}
        return None

    def parsed_name(self, config: str) -> ParsedName:
        """Give what `parse_name` does, or raise a `LongneedleError` for an unknown name."""
        parsed = self.parse_name(config)
        if parsed is None:
            raise unknown("config", config, self.configs, f"Names are {self.config_forms}.")
        return parsed

    def make_task(self, setup: Setup, settings: Any) -> Task:
        """Plan one config, by `plan` or as a grid of `row`."""
        if self.plan:
            return self.plan(setup, settings)
        assert self.row
        task = ConfigName.parse(setup.recipe.config).task
        return NeedleGrid(setup, settings, task, self.row, self.columns)

    def newest_version(self, config: str | None = None) -> int:
        """Give the newest generator version of a config, or of any config."""
        if not isinstance(self.versions, Mapping):
            return max(len(self.versions), 1)
        numbers = [
            number
            for glob, number in self.versions.items()
            if config is None or fnmatchcase(config, glob)
        ]
        return max(numbers, default=1)

    def choices_of(self, version: int) -> Choices:
        """Give the choices of a generator version, counted from 1."""
        if self.versions and not isinstance(self.versions, Mapping):
            return self.versions[version - 1]
        return Choices(text_version=self.text_versions[:version][-1])

    @property
    def has_formula(self) -> bool:
        """Whether its headline is a `Formula`. If not, it is the first figure of `summarize`."""
        return self.paper != NO_PAPER or self.summarize is None

    def headline(self, rows: Sequence[ScoredRow]) -> Figure:
        """Give the figure that the suite leads with, over `rows`."""
        if self.summarize and not self.has_formula:
            return self.summarize(rows).figures[0]
        return self.paper.figure(rows)

    def by_length(self, rows: Sequence[ScoredRow]) -> list[Figure]:
        """Give the headline at each of the rows' lengths."""
        if self.has_formula:
            return self.paper.by_length(rows, self.kilo)
        return at_each_length(rows, self.headline, self.kilo)

    def summary_of(self, rows: Sequence[ScoredRow]) -> Summary:
        """Give the headline, and then the suite's further figures or by default its curve."""
        if self.summarize is None:
            return plain_summary(self.headline(rows), self.by_length(rows))
        summary = self.summarize(rows)
        if self.has_formula:
            summary.figures.insert(0, self.headline(rows))
        return summary


def plain_summary(headline: Figure, by_length: list[Figure]) -> Summary:
    summary = Summary([headline])
    if by_length:
        summary.curves.append(Curve("score by length", by_length))
    return summary
