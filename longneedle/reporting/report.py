"""`report`: writes the page, and the plots and tables if they are asked for."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from longneedle.core.errors import LongneedleError, require, unknown
from longneedle.core.output_files import output_folder, write_whole
from longneedle.reporting.long_csv import write_long_files
from longneedle.reporting.page import page_html
from longneedle.reporting.plots import Plot, heat_map_plots, line_plots
from longneedle.reporting.table_files import TABLE_FORMATS, file_stem, write_tables
from longneedle.reporting.tables import all_tables
from longneedle.results.gathering import gather_results
from longneedle.results.heat_maps import DepthBands, heat_maps
from longneedle.results.scored_run import Models
from longneedle.results.usage import Prices, price_of
from longneedle.results.verdict import Verdict, verdict_of

_PLOT_FORMATS = ("png", "svg")
_MARK_OF_A_REPORT = b'<meta name="generator" content="longneedle'


def report(
    results_or_runs: Any,
    out: str | os.PathLike[str],
    *,
    dataset: Any = None,
    configs: str | Sequence[str] | None = None,
    plots: str | os.PathLike[str] | None = None,
    plot_format: str = "png",
    tables: str | os.PathLike[str] | None = None,
    price: Prices | None = None,
    baseline: str | None = None,
    table_format: str = "csv",
    same_model: bool = False,
) -> Path:
    """Write one offline HTML page with the verdict, curves, heat maps and replies.

    Args:
        results_or_runs: `Results`, run folders or files of predictions: one, a list, or a dict by
            the model's name.
        out: The page's path. An earlier report there is replaced.
        dataset: The dataset of the files of predictions, if any are given.
        configs: The configs that those files were asked for. The default is all that the dataset
            has of their suites.
        plots: A folder to save the plots in as well.
        plot_format: "png" or "svg".
        tables: A folder to save the tables in as well.
        price: Of a million prompt, reply and cached tokens. The default is each run's own.
        baseline: The model to compare the others with, by its name or its folder's. The default is
            the best on each suite.
        table_format: "csv", "markdown" or "latex".
        same_model: Join the run folders, though nothing shows that they are of one model.

    Returns:
        The page's path.

    Raises:
        LongneedleError: If `out` is another kind of file, or the `report` extra is not installed.
    """
    write_report(
        results_or_runs,
        Path(out),
        dataset=dataset,
        configs=configs,
        baseline=baseline,
        plots=plots,
        plot_format=plot_format,
        tables=tables,
        table_format=table_format,
        price=price,
        same_model=same_model,
    )
    return Path(out)


def write_report(
    results_or_runs: Any,
    page: Path,
    *,
    dataset: Any,
    configs: str | Sequence[str] | None,
    baseline: str | None,
    plots: str | os.PathLike[str] | None,
    plot_format: str,
    tables: str | os.PathLike[str] | None,
    table_format: str,
    price: Prices | None,
    same_model: bool,
) -> Verdict:
    """Do what `report` does, and give the verdict, which the command prints."""
    check_replaceable(page)
    if plot_format not in _PLOT_FORMATS:
        raise unknown("plot format", plot_format, _PLOT_FORMATS)
    if table_format not in TABLE_FORMATS:
        raise unknown("table format", table_format, TABLE_FORMATS)
    if table_format != "csv" and not tables:
        raise LongneedleError("`table_format=` needs a folder for the tables. Add `tables=`.")
    require("matplotlib", "report")
    checked_price = price_of(price)

    gathered = gather_results(results_or_runs, dataset, configs, same_model)
    models = {name: run.priced(checked_price) for name, run in gathered.models.items()}
    verdict = verdict_of(models, gathered.baseline_named(baseline))
    bands = DepthBands(row for run in models.values() for row in run.rows)
    maps = [heat_map for suite in verdict.suites for heat_map in heat_maps(suite, bands)]
    curves = list(line_plots(verdict))

    html = page_html(models, verdict, curves, maps, bands)
    if tables:
        with output_folder(Path(tables)) as scratch:
            _save_tables(models, verdict, scratch, table_format)
    if plots:
        with output_folder(Path(plots)) as scratch:
            _save_plots([curves, heat_map_plots(maps)], scratch, plot_format)
    write_whole(page, html.encode(errors="replace"))
    return verdict


def check_replaceable(page: Path) -> None:
    if page.exists() and not _is_a_report_or_empty(page):
        raise LongneedleError(f"{page} exists and is not a report. Move it, or change `out=`.")


def _is_a_report_or_empty(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(1000)
    return not head or _MARK_OF_A_REPORT in head


def _save_tables(models: Models, verdict: Verdict, folder: Path, table_format: str) -> None:
    write_tables(all_tables(verdict), folder, table_format, verdict.baseline)
    if table_format == "csv":
        write_long_files(models, verdict, folder)


def _save_plots(groups: Iterable[Iterable[Plot]], folder: Path, plot_format: str) -> None:
    every_plot = (plot for group in groups for plot in group)
    for number, plot in enumerate(every_plot, 1):
        name = file_stem(plot.suite, plot.title)
        (folder / f"{number:02}-{name}.{plot_format}").write_bytes(plot.image(plot_format))
