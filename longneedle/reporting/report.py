"""`report`: writes the page, and the plots and tables if they are asked for."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from longneedle.core.errors import LongneedleError, require, unknown
from longneedle.reporting.page import page_html
from longneedle.reporting.plots import Plot, heat_map_plots, line_plots
from longneedle.reporting.tables import write_tables
from longneedle.results.gathering import gather_results
from longneedle.results.heat_maps import DepthBands, heat_maps
from longneedle.results.usage import Prices, price_of
from longneedle.results.verdict import verdicts

_PLOT_FORMATS = ("png", "svg")
_MARK_OF_A_REPORT = b'<meta name="generator" content="longneedle'


def report(
    results_or_runs: Any,
    out: str | os.PathLike[str],
    *,
    dataset: Any = None,
    plots: str | os.PathLike[str] | None = None,
    plot_format: str = "png",
    tables: str | os.PathLike[str] | None = None,
    price: Prices | None = None,
) -> Path:
    """Write one offline HTML page with the verdict, curves, heat maps and replies.

    Args:
        results_or_runs: `Results`, run folders or files of predictions: one, a list, or a dict by
            the model's name.
        out: The page's path. An earlier report there is replaced.
        dataset: The dataset of the files of predictions, if any are given.
        plots: A folder to save the plots in as well.
        plot_format: "png" or "svg".
        tables: A folder to save the tables in, as CSV.
        price: Of a million prompt, reply and cached tokens. The default is each run's own.

    Returns:
        The page's path.

    Raises:
        LongneedleError: If `out` is another kind of file, or the `report` extra is not installed.
    """
    page = Path(out)
    if page.exists() and not _is_a_report(page):
        raise LongneedleError(f"{out} exists and is not a report. Give `out=` another file name.")
    if plot_format not in _PLOT_FORMATS:
        raise unknown("plot format", plot_format, _PLOT_FORMATS)
    require("matplotlib", "report")
    checked_price = price_of(price)

    runs = gather_results(results_or_runs, dataset)
    models = {name: run.priced(checked_price) for name, run in runs.items()}
    found = verdicts(models)
    bands = DepthBands(row for run in models.values() for row in run.rows)
    maps = [heat_map for verdict in found for heat_map in heat_maps(models, verdict.suite, bands)]
    curves = list(line_plots(models))

    html = page_html(models, found, curves, maps, bands)
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(html, encoding="utf-8", errors="replace")
    if tables:
        write_tables(models, Path(tables))
    if plots:
        _save_plots([curves, heat_map_plots(maps)], Path(plots), plot_format)
    return page


def _is_a_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK_OF_A_REPORT in file.read(1000)


def _save_plots(groups: Iterable[Iterable[Plot]], folder: Path, plot_format: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    every_plot = (plot for group in groups for plot in group)
    for number, plot in enumerate(every_plot, 1):
        words = re.findall("[a-z0-9]+", f"{plot.suite} {plot.title}".lower())
        name = "-".join(words)[:100]
        (folder / f"{number:02}-{name}.{plot_format}").write_bytes(plot.image(plot_format))
