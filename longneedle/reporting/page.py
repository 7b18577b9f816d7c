"""The report as one HTML page."""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from longneedle.core.version import __version__
from longneedle.reporting.browser import browser_data
from longneedle.reporting.plots import Plot
from longneedle.reporting.tables import suite_tables
from longneedle.results.heat_maps import DepthBands, HeatMap, whole_points
from longneedle.results.row_scores import FLAGS
from longneedle.results.scored_run import Models
from longneedle.results.usage import money
from longneedle.results.verdict import Verdict
from longneedle.results.verdict_views import html_environment
from longneedle.sources.licences import SourceRecord
from longneedle.store.manifest import Entry, sources_of
from longneedle.text.tokenizer import TokenizerRecord

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = ("rows.js", "saving.js")
# The scale runs from dark to light, in colours that colour-blind readers can tell apart.
_SCALE = np.array([(0, 34, 78), (67, 78, 108), (125, 124, 120), (188, 174, 108), (254, 232, 56)])


class _Setup(NamedTuple):
    """How a suite's rows were made, and the models that were given rows made that way."""

    models: list[str]
    lines: Sequence[str]


def page_html(
    models: Models,
    verdict: Verdict,
    plots: Sequence[Plot],
    heat_maps: Sequence[HeatMap],
    bands: DepthBands,
) -> str:
    script = "".join((_ASSETS / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    rows = msgspec.to_builtins(browser_data(models, verdict, bands))
    data = json.dumps(rows, ensure_ascii=False, separators=(",", ":"))
    template = html_environment(_ASSETS).get_template("page.html.jinja")
    return template.render(
        version=__version__,
        models=models,
        verdict=verdict,
        tables={suite.suite: suite_tables(suite, verdict) for suite in verdict.scored_suites},
        plots=[(plot.suite, plot.title, _base64(plot.image("svg"))) for plot in plots],
        grids=heat_maps,
        shade=_shade,
        whole_points=whole_points,
        scale=[f"#{bytes(colour).hex()}" for colour in _SCALE.tolist()],
        said_once=_said_once,
        money=money,
        setups={suite.suite: _setups(models, suite.suite) for suite in verdict.suites},
        flags=FLAGS,
        flag_counts={name: run.flag_counts() for name, run in models.items()},
        style=(_ASSETS / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        data=data.replace("<", "\\u003c"),  # With no "<", a reply cannot end the script element.
    )


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _shade(score: float) -> str:
    """The CSS of a heat map's cell."""
    stops = np.linspace(0, 1, len(_SCALE))
    channels = [int(np.interp(score, stops, channel)) for channel in _SCALE.T]
    text_colour = "#000" if score > 0.5 else "#fff"
    return f"background:#{bytes(channels).hex()};color:{text_colour}"


def _said_once(notes_by_name: Mapping[str, Sequence[str]]) -> list[str]:
    """Each note once, after the names that it is of, unless it is of all."""
    names_by_note: dict[str, list[str]] = {}
    for name, notes in notes_by_name.items():
        for note in notes:
            names_by_note.setdefault(note, []).append(name)
    texts = []
    for note, names in names_by_note.items():
        is_of_all = len(set(names)) == len(notes_by_name)
        texts.append(note if is_of_all else f"{'; '.join(names)}: {note}")
    return texts


def _setups(models: Models, suite: str) -> list[_Setup]:
    models_by_lines: dict[tuple[str, ...], list[str]] = {}
    for name, run in models.items():
        entries = [entry for entry in run.entries.values() if entry.recipe.suite == suite]
        if entries:
            models_by_lines.setdefault(_in_words(entries), []).append(name)
    return [_Setup(names, lines) for lines, names in models_by_lines.items()]


def _in_words(entries: Sequence[Entry]) -> tuple[str, ...]:
    recipes = [entry.recipe for entry in entries]
    tokenizers = _listed(_tokenizer_name(entry.tokenizer) for entry in entries if entry.tokenizer)
    sources = _listed(_source_name(name, source) for name, source in sources_of(entries))
    settings = _listed(
        f"{key}={value}" for recipe in recipes for key, value in recipe.settings.items()
    )
    seeds = _listed(str(recipe.seed) for recipe in recipes)
    versions = _listed(str(entry.generator_version) for entry in entries)
    return (
        f"Tokenizer: {tokenizers}.",
        f"Sources: {sources}.",
        f"Settings: {settings}. Seed {seeds}, generator version {versions}.",
    )


def _listed(values: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(values)) or "none"


def _tokenizer_name(record: TokenizerRecord) -> str:
    name = "a tokenizer file" if record.kind == "file" else record.name
    if record.chat_template_sha256:
        return f"{name} with its chat template"
    return name


def _source_name(name: str, source: SourceRecord) -> str:
    place = ", ".join(filter(None, [source.place, source.origin]))
    return f"{name} ({place}; {source.licence})"
