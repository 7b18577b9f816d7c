"""What most suites and metrics are written with. docs/how-to/authoring.md is the guide.

`longneedle.authoring.tools` has the rest, in one module for each purpose.
"""

from longneedle.authoring import released_names
from longneedle.authoring.checks import mismatches
from longneedle.authoring.choices import Choices
from longneedle.authoring.haystacks import prepare_haystack, prose_haystack
from longneedle.authoring.length_bases import Clues
from longneedle.authoring.needle_grid import GridCell, GridSettings, NeedleGrid
from longneedle.authoring.paper import Paper
from longneedle.authoring.reading import Unsolvable
from longneedle.authoring.released_names import *  # noqa: F403
from longneedle.authoring.setup import Setup
from longneedle.authoring.suite import Probing, Suite
from longneedle.authoring.tasks import Draft, GridTask, Task
from longneedle.core.columns import Columns
from longneedle.core.errors import LongneedleError
from longneedle.core.names import ConfigName
from longneedle.core.options import Recipe
from longneedle.core.rows import BriefRow, Row, ScoredRow
from longneedle.core.sampler import Sampler
from longneedle.core.settings import Length, Settings
from longneedle.scoring.aggregate import Curve, Summary, mean, mean_of, means_by, points_by_length
from longneedle.scoring.builtin import CONTAINS_ALL, CONTAINS_ANY
from longneedle.scoring.metric import Metric
from longneedle.sources.wording import fill, template
from longneedle.text.budget import fit_prompt
from longneedle.text.prompt import Frame, Needle, count_prompt, make_prompt

__all__ = [  # noqa: RUF022
    # Describing a suite
    "Suite",
    "Choices",
    "ConfigName",
    "Paper",
    "Probing",
    "Settings",
    "GridSettings",
    "Length",
    "Columns",
    # Making rows
    "Setup",
    "Task",
    "GridTask",
    "NeedleGrid",
    "GridCell",
    "Draft",
    "Sampler",
    "Needle",
    "Frame",
    "template",
    "fill",
    "prose_haystack",
    "prepare_haystack",
    "fit_prompt",
    "count_prompt",
    "make_prompt",
    "LongneedleError",
    # Checking rows
    "Row",
    "Recipe",
    "Clues",
    "Unsolvable",
    "mismatches",
    # Scoring
    "Metric",
    "CONTAINS_ALL",
    "CONTAINS_ANY",
    "BriefRow",
    "ScoredRow",
    "Summary",
    "Curve",
    "mean",
    "mean_of",
    "means_by",
    "points_by_length",
]
# A program that imports `*` from here must keep getting every name that it got.
__all__ += released_names.__all__
