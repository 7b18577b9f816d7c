"""Curves across a model's variants: by each swept setting, and by how its pages were drawn."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from longneedle.building.variants import Values, variant_label
from longneedle.core.rows import ScoredRow
from longneedle.core.sweeps import IMAGES, form_label, value_label
from longneedle.render.drawn_rows import Drawing, is_drawn
from longneedle.render.style import is_drawing_setting
from longneedle.results.variant import Variant, text_beside
from longneedle.scoring.aggregate import Curve, Figure, mean, points_by


class SettingCurve(NamedTuple):
    curve: Curve
    as_text: Figure | None  # The same rows without their pages, which is no point of the curve.


class _Family(NamedTuple):
    """Variants that differ only along a curve's axis."""

    values: Values  # What they share.
    variants: list[Variant]


def _font_size(row: ScoredRow) -> int:
    return round(row.columns(Drawing).style.font_size)


def _ratio_to_a_half(row: ScoredRow) -> float:
    ratio = row.columns(Drawing).compression_ratio
    if ratio <= 0.25:  # A model that tiles its pages can be so low, which is not a ratio of 0.
        return max(round(ratio, 1), 0.1)
    return round(2 * ratio) / 2


# Each of these two settings decides the other, and a row records both.
_PAGE_MEASURES: dict[str, Callable[[ScoredRow], float]] = {
    "font_size": _font_size,
    "compression_ratio": _ratio_to_a_half,
}
PAGE_CURVE_TITLES = {"score by font size", "score by compression ratio"}


def setting_curves(variants: Sequence[Variant]) -> list[SettingCurve]:
    """A curve of a page's measure is left out where that measure is the swept setting itself."""
    curves = {each.curve.title: each for each in _swept_curves(variants)}
    for each in _page_curves(variants):
        curves.setdefault(each.curve.title, each)
    return list(curves.values())


def _swept_curves(variants: Sequence[Variant]) -> Iterator[SettingCurve]:
    for axis in dict.fromkeys(key for variant in variants for key in variant.values):
        on_axis = [variant for variant in variants if axis in variant.values]
        for family in _families(on_axis, [axis]):
            if len(family.variants) == 1:
                continue
            are_numbers = all(_is_number(variant.values[axis]) for variant in family.variants)
            points = [_point(variant, axis, are_numbers) for variant in family.variants]
            text = text_beside(family.values, variants)
            as_text = text.headline.figure if text else None
            yield SettingCurve(Curve(_title(axis, family), points, log_axis=False), as_text)


def _page_curves(variants: Sequence[Variant]) -> Iterator[SettingCurve]:
    drawn = [variant for variant in variants if any(map(is_drawn, variant.rows))]
    for family in _families(drawn, _PAGE_MEASURES):
        rows = [row for variant in family.variants for row in variant.rows if is_drawn(row)]
        text = text_beside(family.values, variants)
        as_text = mean("text", text.rows) if text else None
        for axis, measure in _PAGE_MEASURES.items():
            curve = Curve(_title(axis, family), points_by(rows, measure), log_axis=False)
            yield SettingCurve(curve, as_text)


def _families(variants: Sequence[Variant], axes: Collection[str]) -> list[_Family]:
    families: dict[str, _Family] = {}
    for variant in variants:
        shared = {key: value for key, value in variant.values.items() if key not in axes}
        families.setdefault(repr(shared), _Family(shared, [])).variants.append(variant)
    return list(families.values())


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _point(variant: Variant, axis: str, are_numbers: bool) -> Figure:
    """The variant's headline. Values that are not numbers have no `x`, only their order."""
    value = variant.values[axis]
    label = form_label(value) if axis == IMAGES else value_label(value)
    return replace(variant.headline.figure, label=label, x=value if are_numbers else None)


def _title(axis: str, family: _Family) -> str:
    name = "text or pages" if axis == IMAGES else axis.replace("_", " ")
    fixed = dict(family.values)
    if is_drawing_setting(axis):
        fixed.pop(IMAGES, None)
    if not fixed:
        return f"score by {name}"
    return f"score at {variant_label(fixed)} by {name}"
