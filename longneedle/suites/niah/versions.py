"""What each generator version of the needle in a haystack does."""

from dataclasses import dataclass, replace

from longneedle.authoring import CONTAINS_ANY, Choices, Metric
from longneedle.authoring.tools.metrics import CONTAINS_WORD


@dataclass(frozen=True, kw_only=True)
class NiahChoices(Choices):
    # Whether the test and the train split have people of their own in the built-in facts.
    names_by_split: bool = False
    # Whether a file of facts is read as a table with a header, and brackets or bars that a fact
    # holds are a part of its answer.
    facts_as_table: bool = False
    # A metric that gives a row's score by default, or one that needs the row's options for it.
    metric: Metric = CONTAINS_ANY
    # Whether an answer that a spreadsheet has respelled is refused, since no reply could match it.
    refuses_respelled: bool = False


_FIRST = NiahChoices(text_version=2)
_SECOND = replace(_FIRST, text_version=3, names_by_split=True, facts_as_table=True)
_THIRD = replace(_SECOND, metric=CONTAINS_WORD, refuses_respelled=True)
VERSIONS = (_FIRST, _SECOND, _THIRD)
