"""Which of a suite's configs were built alike, and so may be averaged together.

A setting is an *axis* if two configs of one task differ in it. Text against pages is one even
between tasks. The configs that agree on every axis form a *variant*. A config that does not take an
axis, as `cwe` takes no `num_hops`, is in the variant of each of its values.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from longneedle.building.registry import SUITES
from longneedle.core.names import ConfigName, natural_order
from longneedle.core.options import Recipe
from longneedle.core.sweeps import IMAGES, form_label, value_label
from longneedle.render.style import DrawingSettings, is_drawing_setting
from longneedle.store.manifest import Entry

Values = dict[str, Any]
_LENGTH_SETTINGS = ("length", "lengths")  # Every figure has the length as an axis already.


class AlikeConfigs(NamedTuple):
    values: Values  # Its value on each axis.
    configs: list[str]
    is_lead: bool  # Whether it is the variant nearest to the suite's defaults.


def variant_label(values: Values) -> str:
    """Such as "font_size=10" or "text". It is empty where there is no axis."""
    parts = []
    if IMAGES in values and not any(map(is_drawing_setting, values)):
        parts.append(form_label(values[IMAGES]))
    for key, value in values.items():
        if key != IMAGES:
            parts.append(f"{key}={value_label(value)}")
    return ", ".join(parts)


def with_variant(name: str, values: Values) -> str:
    """A model's or a figure's name, followed by the variant that it is of."""
    return ", ".join(filter(None, [name, variant_label(values)]))


def settings_of(recipe: Recipe, text_only: bool = False) -> Values:
    """The value of each setting that a config takes and that its name does not spell.

    With `text_only`, a drawn config was asked as text, and so its style made no difference.
    """
    images = recipe.images and not text_only
    defaults, spelled = _defaults_and_spelled(recipe)
    values = defaults | recipe.settings
    for key in list(values):
        is_unused = is_drawing_setting(key) and not images
        if is_unused or key in spelled or key in _LENGTH_SETTINGS:
            del values[key]
    if values.get("compression_ratio"):  # The ratio picks the font size.
        values.pop("font_size", None)
    return {IMAGES: images, **values}


def _defaults_and_spelled(recipe: Recipe) -> tuple[Values, Values]:
    defaults = _defaults(DrawingSettings)
    suite = SUITES.find(recipe.suite)
    parsed = suite.parse_name(recipe.config) if suite else None
    if parsed is None:
        return defaults, {}
    settings_type, spelled = parsed
    return defaults | _defaults(settings_type), spelled


def _defaults(settings_type: type[msgspec.Struct]) -> Values:
    fields = msgspec.structs.fields(settings_type)
    return {
        field.name: None if field.default is msgspec.NODEFAULT else field.default
        for field in fields
    }


def alike_configs(entries: Mapping[str, Entry], text_only: bool = False) -> list[AlikeConfigs]:
    """The variants of one suite's configs: text first, and then by rising values."""
    settings = {name: settings_of(entry.recipe, text_only) for name, entry in entries.items()}
    axes = _axes(entries, settings)
    places = {name: {key: own[key] for key in axes if key in own} for name, own in settings.items()}
    variants = sorted(_fullest(places.values()), key=_order)
    members = [[name for name in places if holds(values, places[name])] for values in variants]
    distances = [
        _distance_from_defaults(values, [entries[name].recipe for name in names])
        for values, names in zip(variants, members, strict=True)
    ]
    lead = distances.index(min(distances))
    return [
        AlikeConfigs(values, members[number], number == lead)
        for number, values in enumerate(variants)
    ]


def holds(values: Values, part: Values) -> bool:
    """Whether `values` has all of `part`."""
    return all(key in values and values[key] == value for key, value in part.items())


def _axes(entries: Mapping[str, Entry], settings: Mapping[str, Values]) -> list[str]:
    first_values: dict[tuple[str, str], Any] = {}
    axes = set()
    if len({own[IMAGES] for own in settings.values()}) > 1:
        axes.add(IMAGES)
    for name, entry in entries.items():
        config = entry.recipe.config
        task = ConfigName.parse(config).task or config
        for key, value in settings[name].items():
            if first_values.setdefault((task, key), value) != value:
                axes.add(key)
    return sorted(axes, key=lambda key: (key != IMAGES, key))


def _fullest(places: Iterable[Values]) -> list[Values]:
    """Each place once, but for those that are part of another."""
    fullest: list[Values] = []
    for place in sorted(places, key=len, reverse=True):
        if not any(holds(other, place) for other in fullest):
            fullest.append(place)
    return fullest


def _order(values: Values) -> list[Any]:
    keys: list[Any] = []
    for key, value in values.items():
        if isinstance(value, int | float):
            keys.append((key, value, []))
        else:
            keys.append((key, float("inf"), natural_order(value_label(value))))
    return keys


def _distance_from_defaults(values: Values, recipes: list[Recipe]) -> tuple[bool, int]:
    suite = SUITES.find(recipes[0].suite)
    usually_drawn = suite is not None and suite.drawn
    defaults: Values = {}
    for recipe in recipes:
        defaults |= _defaults_and_spelled(recipe)[0]
    changed = [key for key in values if key != IMAGES and values[key] != defaults.get(key)]
    return values.get(IMAGES, usually_drawn) != usually_drawn, len(changed)
