"""From config names and options to tasks, with every check made before anything is written."""

import fnmatch
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from longneedle.errors import LongneedleError, some, unknown
from longneedle.limits import MAX_ROWS
from longneedle.options import Options, Recipe
from longneedle.render.style import DrawingSettings
from longneedle.rows import Row
from longneedle.sources.licences import known_licence
from longneedle.store.manifest import CONFIG_NAME, Entry
from longneedle.suites import get_suite
from longneedle.suites.base import Suite, Task
from longneedle.suites.context import Context, MissingSource, Shared
from longneedle.suites.drawn import DrawnTask
from longneedle.suites.settings import parse_settings
from longneedle.suites.training import TrainingTask
from longneedle.text.budget import TooShort
from longneedle.text.tokenizer import Tokenizer


class Plan(NamedTuple):
    name: str
    task: Task
    entry: Entry  # Without files or a content hash, until it is built.

    def row(self, index: int) -> Row:
        """Row `index`, counting through the splits in order."""
        position = index
        for split, size in self.task.splits.items():
            if 0 <= position < size:
                return next(self.task.rows(split, position, position + 1))
            position -= size
        raise LongneedleError(f"{self.name} has rows 0 to {self.entry.rows - 1:,}, not {index}.")


def is_glob(pattern: str) -> bool:
    return bool(re.search(r"[*?\[]", pattern))


def expand(patterns: Sequence[str], known: Sequence[str], hint: str = "") -> list[str]:
    """Names for names and globs, in order and without repeats."""
    names: list[str] = []
    for pattern in patterns:
        matches = [name for name in known if fnmatch.fnmatchcase(name, pattern)]
        if is_glob(pattern) and not matches:
            raise unknown("config", pattern, known, hint)
        names += matches or [pattern]
    return list(dict.fromkeys(names))


def plan_configs(suite_name: str, patterns: Sequence[str], options: Options) -> list[Plan]:
    suite = get_suite(suite_name)
    hint = f"Names are {suite.config_forms}."
    matches = (
        expand([pattern], _candidates(suite, pattern), hint) for pattern in patterns or ["*"]
    )
    configs = list(dict.fromkeys(config for names in matches for config in names))
    if options.name and len(configs) > 1:
        raise LongneedleError(f"--name renames one config, and {len(configs)} are asked for.")
    _check_source_options(suite, options)
    shared = Shared()
    plans, left_out = [], {}
    for config in configs:
        try:
            plans.append(plan_config(suite, config, options, shared))
        except MissingSource as error:
            if config in patterns:
                raise
            left_out[config] = error
    if not plans:
        raise next(iter(left_out.values()))
    if left_out:
        first = next(iter(left_out.values()))
        shared.say(f"Left out for want of a source: {some(list(left_out), 20)}. {first}")
    used = {name: source for plan in plans for name, source in plan.entry.sources.items()}
    if unused := [name for name in options.sources if name not in used]:
        shared.say(f"These configs do not use the source {some(unused)}.")
    if built_in := [name for name in used if used[name].place == "built-in"]:
        shared.say(f"Built-in {some(built_in)}: scores are not comparable with published ones.")
    return plans


def _candidates(suite: Suite, pattern: str) -> Sequence[str]:
    """The listed configs. A glob like `*_2k` may also end in a length that is not listed."""
    if fnmatch.filter(suite.configs, pattern):
        return suite.configs
    ending = pattern.rpartition("_")[2]
    resized = dict.fromkeys(f"{config.rpartition('_')[0]}_{ending}" for config in suite.configs)
    return [*suite.configs, *(filter(suite.parse, resized) if is_glob(pattern) else ())]


def _check_source_options(suite: Suite, options: Options) -> None:
    for name, location in options.sources.items():
        if name not in suite.sources:
            raise unknown(f"{suite.name} source", name, suite.sources)
        if not location:
            raise LongneedleError(f"--source {name}= has no path. Add one.")
    for name, licence in options.licences.items():
        if name not in options.sources:
            raise LongneedleError(f"--licence {name}= has no --source {name}= to describe.")
        known_licence(licence)


def plan_config(
    suite: Suite, config: str, options: Options, shared: Shared, tokenizer: Tokenizer | None = None
) -> Plan:
    parsed = suite.parse(config)
    if parsed is None:
        raise unknown("config", config, suite.configs, f"Names are {suite.config_forms}.")
    name = options.name or config
    if not re.fullmatch(CONFIG_NAME, name):
        raise LongneedleError(f"The name {name!r} may hold only letters, digits, _ and -.")
    kind, spelled = parsed
    images = options.images or suite.drawn
    if not images and (key := next(filter(_is_style, options.settings), None)):
        raise LongneedleError(f"{key} is a setting of page images. Add --images.")
    kinds: list[Any] = [kind, DrawingSettings] if images else [kind]
    overrides = dict(sorted(parse_settings(kinds, options.settings, suite.kilo).items()))
    for key, value in parse_settings(kinds, spelled, suite.kilo).items():
        if overrides.get(key, value) != value and name == config:
            raise LongneedleError(
                f"{key}={options.settings[key]} contradicts the name {config}. "
                "Ask for the config that spells it, or add --name."
            )
    recipe = Recipe(
        suite.name, config, options.seed, options.samples, options.official, images, overrides
    )
    context = Context(name, recipe, options, shared, tokenizer or suite.tokenizer)
    try:
        style = {key: value for key, value in overrides.items() if _is_style(key)}
        own = {key: value for key, value in overrides.items() if key not in style}
        task = suite.plan(context, kind(**spelled | own))
        if "train" in task.splits:
            task = TrainingTask(task)
        if images:
            task = DrawnTask(task, style, context.tokenizer())
        plan = Plan(name, task, _entry(suite, context, task))
        if plan.entry.rows > MAX_ROWS:
            raise LongneedleError(
                f"{name} would have {plan.entry.rows:,} rows, and the limit is {MAX_ROWS:,}. "
                "Lower --samples."
            )
        plan.row(0)  # Grids start at their shortest length, where a row is likeliest to fail.
    except TooShort as error:
        raise TooShort(f"{name}: {error}") from None
    return plan


def _is_style(key: str) -> bool:
    return key in DrawingSettings.__struct_fields__


def _entry(suite: Suite, context: Context, task: Task) -> Entry:
    return Entry(
        recipe=context.recipe,
        generator_version=suite.version,
        tokenizer=context.used_tokenizer.record if context.used_tokenizer else None,
        sources=dict(sorted(context.used_sources.items())),
        length_basis=task.length_basis,
        slack=task.slack,
        columns=task.columns,
        clues=task.clues,
        renderer=dict(task.renderer),
        notes=context.notes,
        splits=task.splits,
        rows=sum(task.splits.values()),
    )
