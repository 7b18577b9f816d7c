"""From config names and options to rows, with every check made before anything is written."""

import fnmatch
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from longneedle.authoring.build_state import BuildCache, Notes
from longneedle.authoring.setup import Setup
from longneedle.authoring.sources import MissingSource, Sources
from longneedle.authoring.suite import Suite
from longneedle.authoring.tasks import Task
from longneedle.authoring.tokenizer_choice import TokenizerChoice
from longneedle.building.comparability import config_reasons, reasons_at_build
from longneedle.building.config_rows import DrawnRows, TextRows
from longneedle.building.early_pages import check_pages_early
from longneedle.building.registry import SUITES
from longneedle.building.sweeping import swept_configs
from longneedle.core.code_digest import code_digest
from longneedle.core.columns import Record
from longneedle.core.errors import LongneedleError, some, unknown
from longneedle.core.hashing import row_digest, sha256
from longneedle.core.limits import MAX_ROWS
from longneedle.core.names import CONFIG_NAME, LONGEST_CONFIG_NAME, ConfigName, expand, is_glob
from longneedle.core.options import Options, Recipe
from longneedle.core.reasons import in_order
from longneedle.core.rows import Row
from longneedle.core.settings import parse_settings
from longneedle.core.sweeps import Sweep
from longneedle.core.version import __version__
from longneedle.render.style import DrawingSettings, is_drawing_setting
from longneedle.scoring.metric import METRICS
from longneedle.sources.licences import known_licence
from longneedle.store.examples import example_of
from longneedle.store.manifest import Entry, sources_of
from longneedle.text.budget import TooShort

_ROW_MAKERS = ("core", "sources", "text", "render", "scoring", "authoring", "suites", "building")


class Plan(NamedTuple):
    name: str
    rows: TextRows
    entry: Entry  # It has no files and no content hash until it is built.

    def record(self, index: int, images: bool = True) -> Record:
        """Row `index`, counting through the splits in order."""
        records = self.rows.records if images else self.rows.records_without_images
        position = index
        for split, size in self.rows.splits.items():
            if 0 <= position < size:
                return next(records(split, position, position + 1))
            position -= size
        raise LongneedleError(f"{self.name} has rows 0 to {self.entry.rows - 1:,}, not {index}.")

    def records_without_images(self) -> Iterator[Record]:
        for split, size in self.rows.splits.items():
            yield from self.rows.records_without_images(split, 0, size)


def config_names(suite: Suite, patterns: str | Sequence[str]) -> list[str]:
    """The configs for names and globs, or all the listed ones for none."""
    if isinstance(patterns, str):
        patterns = [patterns]
    names = []
    for pattern in patterns or ["*"]:
        names += expand([pattern], _candidates(suite, pattern), f"Names are {suite.config_forms}.")
    return list(dict.fromkeys(names))


def _candidates(suite: Suite, pattern: str) -> Sequence[str]:
    """The listed configs. A glob like `*_2k` may also end in a length that is not listed."""
    if not is_glob(pattern) or fnmatch.filter(suite.configs, pattern):
        return suite.configs
    ending = ConfigName.parse(pattern).ending
    tasks = dict.fromkeys(ConfigName.parse(config).task for config in suite.configs)
    resized = [str(ConfigName(task, ending)) for task in tasks]
    return [*suite.configs, *filter(suite.parse_name, resized)]


def plan_configs(
    given: str | Suite,
    patterns: str | Sequence[str],
    options: Options,
    cache: BuildCache | None = None,
    sweep: Sweep | None = None,
) -> list[Plan]:
    """A config that only a glob asks for is left out if it lacks a source."""
    suite = SUITES.get(given)
    cache = cache or BuildCache()
    if isinstance(patterns, str):
        patterns = [patterns]
    patterns = list(patterns)
    configs = config_names(suite, patterns)
    if options.name and len(configs) > 1:
        raise LongneedleError(f"`name=` renames one config, and {len(configs)} are asked for.")
    _check_source_options(suite, options)
    # Two combinations may make one config, as text does at any font size.
    wanted = {
        each.name: (config, each)
        for config in configs
        for each in swept_configs(suite, config, options, sweep)
    }
    plans = []
    left_out = {}
    for config, each in wanted.values():
        try:
            plans.append(plan_config(suite, each.config, each.options, cache))
        except MissingSource as error:
            if config in patterns:
                raise
            left_out[config] = error
    if left_out:
        first_error = next(iter(left_out.values()))
        if not plans:
            raise first_error
        cache.warn_once(f"Left out for want of a source: {some(list(left_out), 20)}. {first_error}")
    _warn_of_sources(suite, [plan.entry for plan in plans], options, cache)
    return plans


def _check_source_options(suite: Suite, options: Options) -> None:
    for name, location in options.sources.items():
        if name not in suite.sources:
            raise unknown(f"{suite.name} source", name, suite.sources)
        if not location:
            raise LongneedleError(f"The source {name} has no path. Add one.")
    for name, licence in options.licences.items():
        if name not in options.sources:
            raise LongneedleError(f"`licences['{name}']` has no `sources['{name}']` to describe.")
        known_licence(licence)


def _warn_of_sources(
    suite: Suite, entries: Sequence[Entry], options: Options, cache: BuildCache
) -> None:
    used = dict(sources_of(entries))
    unused = [name for name in options.sources if name not in used]
    if unused:
        cache.warn_once(f"These configs do not use the source {some(unused)}.")
    reasons = in_order(config_reasons(suite, entries))
    if options.official and reasons:
        texts = "; ".join(reason.text for reason in reasons)
        cache.warn_once(f"Scores are not comparable with published ones: {texts}.")
    built_in = [name for name, source in used.items() if source.place == "built-in"]
    if built_in:
        cache.warn_once(
            f"Built-in {some(built_in)}: scores are not comparable with published ones."
        )


def plan_config(suite: Suite, config: str, options: Options, cache: BuildCache) -> Plan:
    settings_type, spelled = suite.parsed_name(config)
    name = options.name or config
    if len(name) > LONGEST_CONFIG_NAME:
        raise LongneedleError(f"The name {name[:200]} is too long. Give a shorter `name=`.")
    if not re.fullmatch(CONFIG_NAME, name):
        raise LongneedleError(f"The name {name!r} may hold only letters, digits, _ and -.")
    recipe = _recipe(suite, config, settings_type, options)
    try:
        checked_spelled = parse_settings([settings_type], spelled, suite.kilo)
    except LongneedleError as error:
        raise LongneedleError(f"In the name {config}, {error}") from None
    if name == config:
        _check_name_is_true(recipe, checked_spelled, options)
    style = {key: value for key, value in recipe.settings.items() if is_drawing_setting(key)}
    own_settings = {key: value for key, value in recipe.settings.items() if key not in style}
    setup = _setup(suite, name, recipe, options, cache)
    try:
        settings = settings_type(**(spelled | own_settings))
        if recipe.images:
            check_pages_early(suite, setup, settings, style)
        task = suite.make_task(setup, settings)
        _check_size(name, task)
        setup = _with_the_tasks_headroom(setup, task, options)
        rows: TextRows
        if recipe.images:
            rows = DrawnRows(suite.name, name, task, style, setup.tokenizer.load())
        else:
            rows = TextRows(suite.name, name, task)
        # Grids start at their shortest length, where a row is likeliest to fail.
        first = next(rows.records_without_images(next(iter(task.splits)), 0, 1))
        _warn_if_no_room(Row.from_record(first), setup)
    except TooShort as error:
        raise TooShort(f"{name}: {error}") from None
    return Plan(name, rows, _entry(suite, setup, rows, first))


def _recipe(
    suite: Suite, config: str, settings_type: type[msgspec.Struct], options: Options
) -> Recipe:
    images = options.images or (suite.drawn and not options.as_text)
    settings_types = [settings_type]
    style_keys = list(filter(is_drawing_setting, options.settings))
    if images:
        settings_types.append(DrawingSettings)
    elif style_keys:
        raise LongneedleError(f"{style_keys[0]} is a setting of page images. Add `images=True`.")
    if "questions" in options.settings and "questions" not in settings_type.__struct_fields__:
        raise LongneedleError(
            f"{config} does not take the setting questions: {suite.why_one_question}. Drop it."
        )
    settings = parse_settings(settings_types, options.settings, suite.kilo)
    if images:
        settings = {**options.suggested_drawing, **settings}
    return Recipe(
        suite=suite.name,
        config=config,
        seed=options.seed,
        samples=options.samples,
        official=options.official,
        images=images,
        settings=dict(sorted(settings.items())),
        headroom=options.headroom or options.suggested_headroom,
    )


def _check_name_is_true(recipe: Recipe, spelled: Mapping[str, Any], options: Options) -> None:
    for key, value in spelled.items():
        if recipe.settings.get(key, value) != value:
            raise LongneedleError(
                f"{key}={options.settings[key]} contradicts the name {recipe.config}. Ask for the "
                "config that spells it, or add `name=`."
            )


def _setup(suite: Suite, name: str, recipe: Recipe, options: Options, cache: BuildCache) -> Setup:
    version = _version(suite, recipe.config, options.generator_version)
    choices = suite.choices_of(version)
    tokenizer = TokenizerChoice(
        options.tokenizer, suite.tokenizer, options.chat_template, recipe.images, cache
    )
    return Setup(
        name=name,
        named_by_user=bool(options.name),
        recipe=recipe,
        version=version,
        text_version=choices.text_version,
        tokenizer=tokenizer,
        sources=Sources(suite.name, options, tokenizer, cache),
        notes=Notes(cache),
        cache=cache,
        version_choices=choices,
    )


def _version(suite: Suite, config: str, asked: int | None) -> int:
    """A task that has not changed since before version `asked` is at its newest."""
    if asked is None:
        return suite.newest_version(config)
    if asked > suite.newest_version():
        raise LongneedleError(
            f"{suite.name} has generator versions up to {suite.newest_version()}, not {asked}. "
            "Lower `generator_version=`, or upgrade."
        )
    return min(asked, suite.newest_version(config))


def _check_size(name: str, task: Task) -> None:
    size = sum(task.splits.values())
    if size > MAX_ROWS:
        raise LongneedleError(
            f"{name} would have {size:,} rows, and the limit is {MAX_ROWS:,}. Lower `samples=`."
        )


def _with_the_tasks_headroom(setup: Setup, task: Task, options: Options) -> Setup:
    """Rows that cannot be cut refuse the user's headroom, and do without a suggested one."""
    if setup.recipe.headroom == task.headroom or not task.length_basis:
        return setup
    if options.headroom:
        raise LongneedleError(f"The rows of {setup.name} cannot be cut. Drop `headroom=`.")
    return replace(setup, recipe=msgspec.structs.replace(setup.recipe, headroom=0))


def _warn_if_no_room(row: Row, setup: Setup) -> None:
    tokenizer = setup.tokenizer.used
    if tokenizer is None:
        return
    needed = tokenizer.count(METRICS.get(row.metric).gold_reply(row.answers))
    if needed > row.max_new_tokens:
        setup.notes.add(
            f"The right reply to {setup.name} has about {needed} tokens, and max_new_tokens is "
            f"{row.max_new_tokens}, so no model can score in full. Raise it."
        )


def _entry(suite: Suite, setup: Setup, rows: TextRows, first: Record) -> Entry:
    task = rows.task
    tokenizer = setup.tokenizer.used
    make_rows = suite.row or suite.plan
    assert make_rows, "a suite has one of the two"
    return Entry(
        recipe=setup.recipe,
        generator_version=setup.version,
        generator_sha256=sha256(code_digest(make_rows, *_ROW_MAKERS) + row_digest(first)),
        release=__version__,
        tokenizer=tokenizer.record if tokenizer else None,
        sources=dict(sorted(setup.sources.used.items())),
        length_basis=task.length_basis.name if task.length_basis else None,
        slack=task.slack,
        columns=rows.schema,
        clues=dict(task.clues),
        renderer=dict(rows.renderer),
        notes=setup.notes.messages,
        reasons=reasons_at_build(suite, setup, task),
        example=example_of(Row.from_record(first)),
        splits=task.splits,
        rows=sum(task.splits.values()),
    )
