"""Heat maps and curves, in colours that colour-blind readers can tell apart."""

import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from longneedle.building.registry import title_of
from longneedle.core.errors import require
from longneedle.results.findings import Spending
from longneedle.results.heat_maps import HeatMap, whole_points
from longneedle.results.setting_curves import SettingCurve
from longneedle.results.verdict import SuiteVerdict, Verdict
from longneedle.scoring.aggregate import Curve, percent

# This is Okabe and Ito's palette. Markers differ too, so that colour is never the only cue.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^DvPX*"
_NOT_MEASURED_COLOUR = "#e6e6e6"
_DARKEST_UNDER_BLACK_TEXT = 55  # In points of score.
_MOST_LEVEL_LABELS = 11  # More labels than this on an axis are slanted.
_PLOT_INCHES = (5.6, 3.6)


class Plot(NamedTuple):
    suite: str
    title: str
    figure: Any  # A matplotlib `Figure`.

    def image(self, image_format: str) -> bytes:
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            # A name in a script that no font has is still legible in the page's own text.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.figure.savefig(buffer, format=image_format, dpi=150, facecolor="white")
        return buffer.getvalue()


def line_plots(verdict: Verdict) -> Iterator[Plot]:
    """Each suite's curves with all the models on them, and where each probe's tokens went."""
    standings = [standing for suite in verdict.suites for standing in suite.standings]
    names = list(dict.fromkeys(standing.name for standing in standings))
    models = list(dict.fromkeys(standing.model for standing in standings))
    for suite in verdict.suites:
        for title, by_model in suite.setting_curves.items():
            yield Plot(suite.suite, title, _draw_curves(suite.title, title, by_model, models))
        for title, by_name in _own_curves(suite).items():
            yield Plot(suite.suite, title, _draw_curves(suite.title, title, by_name, names))
        for standing in suite.standings:
            if standing.variant.probe:
                title = f"prompt tokens by length: {standing.name}"
                figure = _draw_spending(suite.title, title, standing.variant.probe.lengths)
                yield Plot(suite.suite, title, figure)


def _own_curves(suite: SuiteVerdict) -> dict[str, dict[str, SettingCurve]]:
    by_title: dict[str, dict[str, SettingCurve]] = {}
    for standing in suite.standings:
        for curve in standing.variant.summary.curves:
            if curve.points:
                by_title.setdefault(curve.title, {})[standing.name] = SettingCurve(curve, None)
    return by_title


def heat_map_plots(heat_maps: Iterable[HeatMap]) -> Iterator[Plot]:
    for heat_map in heat_maps:
        for model in heat_map.cells:
            title = f"{heat_map.title}: {model}"
            yield Plot(heat_map.suite, title, _draw_heat_map(title, heat_map, model))


@cache
def _add_chinese_font() -> None:
    package = resources.files(require("noto_cjk_sans_otc", "report"))
    fonts = require("matplotlib.font_manager", "report")
    fonts.fontManager.addfont(str(package / "NotoSansCJK-Regular.ttc"))


def _draw_as_typed(text: Any) -> None:
    """A model's name may be in any script, and its dollar signs are not mathematics."""
    text.set(parse_math=False, fontfamily=["DejaVu Sans", "Noto Sans CJK JP"])


def _new_axes(suite_title: str, title: str, inches: tuple[float, float]) -> Any:
    _add_chinese_font()
    figure = require("matplotlib.figure", "report").Figure(inches, layout="constrained")
    axes = figure.subplots()
    two_lines = title.replace(": ", "\n", 1)
    _draw_as_typed(axes.set_title(f"{suite_title}, {two_lines}", fontsize=10))
    return axes


def _draw_heat_map(title: str, heat_map: HeatMap, model: str) -> Any:
    lines = heat_map.lines
    lengths = heat_map.lengths
    width = max(4.6, 2.6 + 0.5 * len(lengths))
    height = max(3.2, 1.3 + 0.24 * len(lines))
    axes = _new_axes(title_of(heat_map.suite), title, (width, height))
    scores = np.full((len(lines), len(lengths)), np.nan)
    for y, x in np.ndindex(scores.shape):
        cell = heat_map.cells[model].get((lines[y].value, lengths[x].value))
        if cell is None:
            continue
        if cell.score is None:
            axes.text(x, y, cell.counts_mark, ha="center", va="center", color="grey", fontsize=6)
            continue
        score = 100 * cell.score
        scores[y, x] = score
        colour = "black" if score > _DARKEST_UNDER_BLACK_TEXT else "white"
        text = f"{whole_points(cell.score)} {cell.counts_mark}".strip()
        axes.text(x, y, text, ha="center", va="center", color=colour, fontsize=8)
    axes.set_facecolor(_NOT_MEASURED_COLOUR)
    image = axes.imshow(
        scores, cmap="cividis", vmin=0, vmax=100, aspect="auto", interpolation="none"
    )
    axes.set_xticks(range(len(lengths)), [tick.label for tick in lengths])
    axes.set_yticks(range(len(lines)), [tick.label for tick in lines], parse_math=False)
    axes.set(xlabel="length in tokens", ylabel=heat_map.axis)
    axes.figure.colorbar(image, label="score (%)")
    return axes.figure


def _draw_spending(suite_title: str, title: str, lengths: Sequence[Spending]) -> Any:
    axes = _new_axes(suite_title, title, _PLOT_INCHES)
    labels = [spending.label for spending in lengths]
    millions = [spending.prompt_tokens / 1e6 for spending in lengths]
    bars = axes.bar(labels, millions, color=_COLOURS[0])
    axes.bar_label(bars, [f"{spending.rows:,} rows" for spending in lengths], fontsize=8)
    axes.set(xlabel="length", ylabel="million prompt tokens")
    return axes.figure


def _draw_curves(
    suite_title: str, title: str, by_name: Mapping[str, SettingCurve], all_names: Sequence[str]
) -> Any:
    """A line's colour follows its place in `all_names`, so it is the same in every plot."""
    axes = _new_axes(suite_title, title, _PLOT_INCHES)
    curves = [each.curve for each in by_name.values()]
    xs = _x_of_each_label(curves)
    legend = {}
    for name, (curve, as_text) in by_name.items():
        number = all_names.index(name)
        if curve.points:
            legend[name] = _draw_curve(axes, curve, xs, number)
        if as_text and as_text.score is not None:
            colour = _COLOURS[number % len(_COLOURS)]
            line = axes.axhline(100 * as_text.score, color=colour, linestyle="-.", linewidth=1)
            legend[f"{name}, as text"] = line
    if any(curve.threshold is not None for curve in curves):
        legend[_bar_in_words(curves)] = axes.plot([], [], color="grey", linestyle=":")[0]
    if any(curve.effective_length for curve in curves):
        legend[_reach_in_words(curves)] = axes.plot([], [], color="grey", linestyle="--")[0]
    _set_x_axis(axes, xs, log_axis=all(curve.log_axis for curve in curves if curve.points))
    axes.set(ylim=(-3, 103), ylabel="score (%), with 95% interval")
    axes.set_xlabel(title.rpartition(" by ")[2], parse_math=False)
    axes.grid(alpha=0.25)
    for text in axes.legend(legend.values(), legend.keys(), fontsize=8).get_texts():
        _draw_as_typed(text)
    return axes.figure


def _bar_in_words(curves: Sequence[Curve]) -> str:
    bars = {percent(curve.threshold) for curve in curves if curve.threshold is not None}
    if len(bars) > 1:
        return "the bar to pass"
    return f"the bar to pass, {bars.pop()}"


def _reach_in_words(curves: Sequence[Curve]) -> str:
    [curve, *others] = curves
    labels = [point.label for point in curve.points if point.x == curve.effective_length]
    if others or not labels:
        return "passes up to here"
    return f"passes up to {labels[0]}"


def _x_of_each_label(curves: Sequence[Curve]) -> dict[str, float]:
    """Values that are not numbers stand one step apart."""
    xs = {point.label: point.x for curve in curves for point in curve.points}
    numbers = {label: x for label, x in xs.items() if x is not None}
    if len(numbers) == len(xs):
        return numbers
    return {label: step for step, label in enumerate(xs)}


def _draw_curve(axes: Any, curve: Curve, xs: Mapping[str, float], number: int) -> Any:
    colour = _COLOURS[number % len(_COLOURS)]
    marker = _MARKERS[number % len(_MARKERS)]
    places = [xs[point.label] for point in curve.points]
    # A score of None becomes NaN, which leaves a gap.
    figures = 100 * np.array(
        [(point.score, point.low, point.high) for point in curve.points], float
    )
    scores, lows, highs = figures.T
    errors = [scores - lows, highs - scores]
    handle = axes.errorbar(places, scores, errors, color=colour, marker=marker, capsize=3)
    if curve.threshold is not None:
        axes.axhline(100 * curve.threshold, color=colour, linestyle=":", linewidth=1)
    if curve.effective_length:
        axes.axvline(curve.effective_length, color=colour, linestyle="--", linewidth=1)
    return handle


def _set_x_axis(axes: Any, xs: Mapping[str, float], log_axis: bool) -> None:
    if log_axis:
        axes.set_xscale("log", base=2)
    rotation = 45 if len(xs) > _MOST_LEVEL_LABELS else 0
    axes.set_xticks(list(xs.values()), list(xs), rotation=rotation, parse_math=False)
    if len(xs) > 1:  # This keeps a length that was not measured in view.
        axes.update_datalim([(x, 50) for x in xs.values()])
        axes.autoscale_view()
    axes.minorticks_off()
