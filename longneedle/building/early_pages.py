"""Refusing a length of too many pages before its haystack is made, which takes long."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import msgspec

from longneedle.authoring.build_state import Notes
from longneedle.authoring.setup import Setup
from longneedle.authoring.suite import Suite
from longneedle.building.config_rows import TextRows
from longneedle.core.errors import LongneedleError
from longneedle.core.rows import Row
from longneedle.render.drawn_rows import content_of
from longneedle.render.page_limit import check_pages_of_sample
from longneedle.render.style import DrawingSettings

_LENGTH_SETTINGS = ("length", "size")
_SHORT_LENGTH = 32_000
_LONG_LENGTH = 1_100_000  # A row of up to this many tokens is made in a second or two.


def check_pages_early(suite: Suite, setup: Setup, settings: Any, style: Mapping[str, Any]) -> None:
    """Make the config's last row at a short length, and scale its pages up."""
    name = next((name for name in _LENGTH_SETTINGS if getattr(settings, name, None)), "")
    length = getattr(settings, name, 0)
    if not isinstance(length, int) or length <= _LONG_LENGTH:
        return
    short_settings = msgspec.structs.replace(settings, **{name: _SHORT_LENGTH})
    try:
        task = suite.make_task(replace(setup, notes=Notes(setup.cache)), short_settings)
        split, size = next(iter(task.splits.items()))
        record = next(TextRows(suite.name, setup.name, task).records(split, size - 1, size))
    except LongneedleError:  # Its needles may not fit. The long row is then counted itself.
        return
    row = Row.from_record(record)
    if row.target_tokens != _SHORT_LENGTH or not row.n_tokens:
        return
    drawing = DrawingSettings(**{**task.draft(split, size - 1).style, **style})
    context = content_of(row).context
    check_pages_of_sample(context, row.n_tokens, drawing, scale=length / _SHORT_LENGTH)
