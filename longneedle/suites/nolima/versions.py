"""What each generator version of NoLiMa does."""

from dataclasses import dataclass, replace

from longneedle.authoring import CONTAINS_ANY, Choices, Metric
from longneedle.authoring.tools.metrics import CONTAINS_ANY_CASED


@dataclass(frozen=True, kw_only=True)
class NolimaChoices(Choices):
    # Whether lengths past 64k read upstream's long books, and do not repeat its short ones.
    long_books: bool = False
    # Whether a built-in needle stands inside a paragraph, among others of its form.
    decoys: bool = False
    # The share of the haystack, at either end, that a distractor stays out of.
    distractor_margin: float = 0.0
    # Whether a needle set's own prompts come before upstream's wording when that was given by
    # path, as they do when it was downloaded.
    set_prompts_over_upstreams: bool = False
    # A metric that gives a row's score by default, or one that needs the row's options for it.
    metric: Metric = CONTAINS_ANY


_FIRST = NolimaChoices(text_version=1)
_SECOND = replace(_FIRST, text_version=2, long_books=True, decoys=True)
_THIRD = replace(_SECOND, distractor_margin=0.2, set_prompts_over_upstreams=True)
_FOURTH = replace(_THIRD, text_version=3)
_FIFTH = replace(_FOURTH, metric=CONTAINS_ANY_CASED)
VERSIONS = (_FIRST, _SECOND, _THIRD, _FOURTH, _FIFTH)
