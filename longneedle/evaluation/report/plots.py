"""Heat maps and curves, in colours that colour-blind readers can tell apart."""

import io
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import resources
from itertools import product
from typing import Any

import numpy as np

from longneedle.core.errors import require
from longneedle.evaluation.report.grids import Grid
from longneedle.scoring.aggregate import Curve

# Okabe and Ito's palette. Markers differ too, so that colour is never the only cue.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^DvPX*"


@cache
def _add_chinese_font() -> None:
    package = resources.files(require("noto_cjk_sans_otc", "report"))
    fonts = require("matplotlib.font_manager", "report")
    fonts.fontManager.addfont(str(package / "NotoSansCJK-Regular.ttc"))


def _named(text: Any) -> None:
    """A model's name is drawn as typed, in any script."""
    text.set(parse_math=False, fontfamily=["DejaVu Sans", "Noto Sans CJK JP"])


def _axes(width: float, height: float, title: str) -> Any:
    _add_chinese_font()
    figure = require("matplotlib.figure", "report").Figure((width, height), layout="constrained")
    axes = figure.subplots()
    _named(axes.set_title(title.replace(": ", "\n", 1), fontsize=10))
    return axes


def heat_map(grid: Grid, model: str) -> Any:
    scores = np.full((len(grid.lines), len(grid.lengths)), np.nan)
    size = max(4.6, 2.6 + 0.5 * len(grid.lengths)), max(3.2, 1.3 + 0.24 * len(grid.lines))
    axes = _axes(*size, f"{grid.title}: {model}")
    for (y, (line, _)), (x, (length, _)) in product(enumerate(grid.lines), enumerate(grid.lengths)):
        if (cell := grid.cells[model].get((line, length))) and cell.score is not None:
            scores[y, x] = score = 100 * cell.score
            colour = "black" if score > 55 else "white"
            axes.text(x, y, f"{score:.0f}", ha="center", va="center", color=colour, fontsize=8)
    axes.set_facecolor("#e6e6e6")  # Shows where nothing was measured.
    image = axes.imshow(
        scores, cmap="cividis", vmin=0, vmax=100, aspect="auto", interpolation="none"
    )
    axes.set_xticks(range(len(grid.lengths)), [label for _, label in grid.lengths])
    axes.set_yticks(range(len(grid.lines)), [label for _, label in grid.lines], parse_math=False)
    axes.set(xlabel="length in tokens", ylabel=grid.axis)
    axes.figure.colorbar(image, label="score (%)")
    return axes.figure


def spending(title: str, lengths: Sequence[Mapping[str, Any]]) -> Any:
    """Where a probe's tokens went."""
    axes = _axes(5.6, 3.6, title)
    bars = axes.bar(
        [one["label"] for one in lengths],
        [one["prompt_tokens"] / 1e6 for one in lengths],
        color=_COLOURS[0],
    )
    axes.bar_label(bars, [f"{one['rows']:,} rows" for one in lengths], fontsize=8)
    axes.set(xlabel="length", ylabel="million prompt tokens")
    return axes.figure


def curves(title: str, by_model: Mapping[str, Curve], models: Sequence[str]) -> Any:
    axes = _axes(5.6, 3.6, title)
    handles, names = [], []
    for model, curve in by_model.items():
        number = models.index(model)
        colour, marker = _COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)]
        xs, ys, lows, highs = np.array(
            [
                (p.x, *((p.score, p.low, p.high) if p.measured else [np.nan] * 3))
                for p in curve.points
            ]
        ).T
        errors = [100 * (ys - lows), 100 * (highs - ys)]
        handles.append(axes.errorbar(xs, 100 * ys, errors, color=colour, marker=marker, capsize=3))
        names.append(model)
        if curve.threshold is not None:
            axes.axhline(100 * curve.threshold, color=colour, linestyle=":", linewidth=1)
        if curve.effective_length:
            axes.axvline(curve.effective_length, color=colour, linestyle="--", linewidth=1)
    if any(curve.threshold is not None for curve in by_model.values()):
        handles += [axes.plot([], [], color="grey", linestyle=style)[0] for style in (":", "--")]
        names += ["the bar to pass", "effective length"]
    if all(curve.log_axis for curve in by_model.values()):
        axes.set_xscale("log", base=2)
    ticks = {point.x: point.label for curve in by_model.values() for point in curve.points}
    axes.set_xticks(list(ticks), list(ticks.values()), rotation=45 if len(ticks) > 11 else 0)
    if len(ticks) > 1:  # Keeps a length that was not measured in view.
        axes.update_datalim([(x, 50) for x in ticks])
        axes.autoscale_view()
    axes.minorticks_off()
    axes.set(
        ylim=(-3, 103), ylabel="score (%), with 95% interval", xlabel=title.rpartition(" by ")[2]
    )
    axes.grid(alpha=0.25)
    for text in axes.legend(handles, names, fontsize=8).get_texts():
        _named(text)
    return axes.figure


def image_bytes(figure: Any, form: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The page's own text has the name.
        figure.savefig(buffer, format=form, dpi=150)
    return buffer.getvalue()
