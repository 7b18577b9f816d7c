"""Heat maps and curves, in colours that colour-blind readers can tell apart."""

import io
import warnings
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from longneedle.core.errors import require
from longneedle.core.rows import ScoredRow
from longneedle.core.settings import length_label
from longneedle.scoring.aggregate import Curve, grouped, mean

# Okabe and Ito's palette. Markers differ too, so that colour is never the only cue.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^DvPX*"


def _axes(width: float, height: float, title: str) -> Any:
    figure = require("matplotlib.figure", "report").Figure((width, height), layout="constrained")
    axes = figure.subplots()
    axes.set_title(title.replace(": ", "\n", 1), fontsize=10, parse_math=False)
    return axes


def heat_map(title: str, rows: Sequence[ScoredRow], kilo: int) -> Any:
    # A grid's own depths are kept. Drawn ones are pooled by 10%, or most cells would be empty.
    steps = {round(b - a, 6) for a, b in pairwise(sorted({row.depth or 0 for row in rows}))}
    fine = len(steps) <= 1 and min(steps, default=1) >= 0.04
    cells = grouped(
        rows, lambda row: (round(row.depth or 0, 2 if fine else 1), row.target_tokens or 0)
    )
    depths, lengths = (sorted({cell[axis] for cell in cells}) for axis in (0, 1))
    scores = np.full((len(depths), len(lengths)), np.nan)
    axes = _axes(max(4.6, 2 + 0.5 * len(lengths)), max(3.2, 1.3 + 0.24 * len(depths)), title)
    for (depth, length), group in cells.items():
        y, x, score = depths.index(depth), lengths.index(length), 100 * mean("", group).score
        scores[y, x] = score
        colour = "black" if score > 55 else "white"
        axes.text(x, y, f"{score:.0f}", ha="center", va="center", color=colour, fontsize=8)
    image = axes.imshow(
        scores, cmap="cividis", vmin=0, vmax=100, aspect="auto", interpolation="none"
    )
    axes.set_xticks(range(len(lengths)), [length_label(int(length), kilo) for length in lengths])
    axes.set_yticks(range(len(depths)), [f"{depth:.0%}" for depth in depths])
    axes.set(xlabel="length in tokens", ylabel="depth")
    axes.figure.colorbar(image, label="score (%)")
    return axes.figure


def curves(title: str, by_model: Mapping[str, Curve], models: Sequence[str]) -> Any:
    axes = _axes(5.6, 3.6, title)
    handles, names = [], []
    for model, curve in by_model.items():
        number = models.index(model)
        colour, marker = _COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)]
        xs, ys, lows, highs = np.array([(p.x, p.score, p.low, p.high) for p in curve.points]).T
        errors = [100 * (ys - lows), 100 * (highs - ys)]
        handles.append(axes.errorbar(xs, 100 * ys, errors, color=colour, marker=marker, capsize=3))
        names.append(model)
        if curve.threshold is not None:
            axes.axhline(100 * curve.threshold, color=colour, linestyle=":", linewidth=1)
        if curve.effective_length:
            handles.append(axes.axvline(curve.effective_length, color=colour, linestyle="--"))
            names.append("its effective length")
    if all(curve.log_axis for curve in by_model.values()):
        axes.set_xscale("log", base=2)
    ticks = {point.x: point.label for curve in by_model.values() for point in curve.points}
    axes.set_xticks(list(ticks), list(ticks.values()), rotation=45 if len(ticks) > 11 else 0)
    axes.minorticks_off()
    axes.set(
        ylim=(-3, 103), ylabel="score (%), with 95% interval", xlabel=title.rpartition(" by ")[2]
    )
    axes.grid(alpha=0.25)
    for text in axes.legend(handles, names, fontsize=8).get_texts():
        text.set_parse_math(False)
    return axes.figure


def image_bytes(figure: Any, form: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The page's own text has the name.
        figure.savefig(buffer, format=form, dpi=150)
    return buffer.getvalue()
