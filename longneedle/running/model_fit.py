"""Build options that suit a model: its own tokenizer, template and processor."""

import logging
from dataclasses import replace
from typing import NamedTuple

from longneedle.authoring.suite import Suite
from longneedle.building.comparability import TEMPLATE_TOKENS
from longneedle.core.errors import LongneedleError
from longneedle.core.options import Options
from longneedle.models.asking import Asking
from longneedle.models.backend import Backend, Capabilities
from longneedle.render.style import Style
from longneedle.render.visual_tokens import PageCounting
from longneedle.text.tokenizer_loading import load_tokenizer

log = logging.getLogger("longneedle")

# These are tokens of headroom, for what a model's side adds to a prompt and no row counts.
_FOR_TEMPLATE_OPTIONS = 16
_FOR_A_START_TOKEN = 2


class _Counting(NamedTuple):
    chat_template: bool
    headroom: int


def fitted_to(model: Backend, options: Options, suite: Suite, asking: Asking) -> Options:
    """`options` with what the user left open filled in. Every choice is announced."""
    sends_pages = (options.images or suite.drawn) and not asking.text_only
    if sends_pages and "visual_tokens" not in options.settings:
        options = _with_page_counting(model, options)
    return _with_tokenizer(model, options)


def _with_page_counting(model: Backend, options: Options) -> Options:
    name = model.name
    counting = model.capabilities.page_counting
    if counting is None or not _can_count(counting):
        log.warning(
            f"Pages are counted by the suite's own rule, which may not be that of {name}. Name a "
            "rule or a model with `settings['visual_tokens']`."
        )
        return options
    log.warning(f"Pages are counted with the processor of {name}.")
    drawing: dict[str, object] = {"visual_tokens": counting.name}
    if counting.processor_options:
        drawing["visual_token_options"] = dict(counting.processor_options)
    return replace(options, suggested_drawing=drawing)


def _can_count(counting: PageCounting) -> bool:
    page = Style()
    try:
        counting.tokens(page.page_width, page.page_height)
    except LongneedleError:
        return False
    return True


def _with_tokenizer(model: Backend, options: Options) -> Options:
    if options.tokenizer not in (None, ""):
        return options
    name = model.name
    capabilities = model.capabilities
    for counting in _ways_to_count(capabilities):
        if _can_load(capabilities.tokenizer, counting.chat_template):
            what = "tokenizer and template" if counting.chat_template else "tokenizer"
            log.warning(f"Lengths are counted with the {what} of {name}.")
            return replace(
                options,
                tokenizer=capabilities.tokenizer,
                chat_template=counting.chat_template,
                suggested_headroom=counting.headroom,
            )
    headroom = options.headroom
    if not headroom and capabilities.adds_tokens:
        headroom = TEMPLATE_TOKENS
    log.warning(
        f"The tokenizer of {name} is not known, so lengths are counted with the suite's own, and "
        f"{headroom} tokens are left for a template. Pass `tokenizer=` to count as the model does."
    )
    return replace(options, suggested_headroom=headroom)


def _ways_to_count(capabilities: Capabilities) -> list[_Counting]:
    """The most exact way comes first."""
    if capabilities.tokenizer is None:
        return []
    if not capabilities.chat:
        return [_Counting(chat_template=False, headroom=_FOR_A_START_TOKEN)]
    headroom = _FOR_TEMPLATE_OPTIONS if capabilities.template_options else 0
    return [
        _Counting(chat_template=True, headroom=headroom),
        _Counting(chat_template=False, headroom=TEMPLATE_TOKENS),
    ]


def _can_load(tokenizer: object, chat_template: bool) -> bool:
    try:
        load_tokenizer(tokenizer, chat_template)
    except LongneedleError:
        return False
    return True
