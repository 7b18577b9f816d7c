"""What each generator version of NeedleBench does."""

from dataclasses import dataclass, replace

from longneedle.authoring import CONTAINS_ALL, Choices, Metric
from longneedle.authoring.tools.metrics import CONTAINS_ALL_CASED


@dataclass(frozen=True, kw_only=True)
class NeedlebenchChoices(Choices):
    # A file whose templates replace those of the built-in wording.
    earlier_wording: str | None = None
    # Whether built-in needles stand inside a paragraph, and not on a line of their own.
    inline_needles: bool = False
    # Whether a family line of built-in names comes among unrelated ones.
    decoy_lines: bool = False
    # Whether the reply's room grows until the gold reply fits.
    room_for_gold: bool = False
    # Whether a needles file may spell its languages in any way, and write 2.0 for 2.
    lenient_needles: bool = False
    # Whether upstream's buffer, reply room and ATC endpoints come with its wording, however that
    # was named. If not, an official build has the endpoints alone.
    defaults_follow_wording: bool = False
    # Whether unrelated lines are as long as the asked one and lie at its depths, and ATC then asks
    # for as many hops as its name says.
    equal_lines: bool = False
    # Whether the test and the train split have invented places of their own.
    places_by_split: bool = False
    # A metric that gives a row's score by default, or one that needs the row's options for it.
    retrieval_metric: Metric = CONTAINS_ALL


_FIRST = NeedlebenchChoices(
    text_version=1, follows_upstream=False, earlier_wording="wording_v1.toml"
)
_SECOND = replace(
    _FIRST,
    text_version=2,
    earlier_wording="wording_v2.toml",
    inline_needles=True,
    decoy_lines=True,
    room_for_gold=True,
    lenient_needles=True,
)
_THIRD = replace(_SECOND, follows_upstream=True, defaults_follow_wording=True)
_FOURTH = replace(
    _THIRD,
    text_version=3,
    earlier_wording=None,
    equal_lines=True,
    places_by_split=True,
)
_FIFTH = replace(_FOURTH, retrieval_metric=CONTAINS_ALL_CASED)
VERSIONS = (_FIRST, _SECOND, _THIRD, _FOURTH, _FIFTH)
