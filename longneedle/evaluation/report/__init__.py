"""One self-contained HTML page about one or more models' results."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from longneedle.building.registry import SUITES
from longneedle.core.errors import LongneedleError
from longneedle.core.rows import RowId
from longneedle.core.spreading import spread_over_grid
from longneedle.core.version import __version__
from longneedle.evaluation.datasets import open_dataset
from longneedle.evaluation.predictions import read_replies
from longneedle.evaluation.report import plots
from longneedle.evaluation.report.tables import paired_differences, write_tables
from longneedle.evaluation.run_folder import RunFolder
from longneedle.evaluation.scores import Scored, score_replies, score_run
from longneedle.scoring.aggregate import grouped

_MOST_FAILURES = 100
_MARK = '<meta name="generator" content="longneedle'


class Plot(NamedTuple):
    suite: str
    title: str
    figure: Any

    def data_url(self) -> str:
        svg = base64.b64encode(plots.image_bytes(self.figure, "svg")).decode()
        return f"data:image/svg+xml;base64,{svg}"


def _load(results: Sequence[str], dataset: str | None) -> dict[str, Scored]:
    models: dict[str, Scored] = {}
    opened = open_dataset(dataset) if dataset else None
    for result in results:
        if (folder := RunFolder(result)).exists():
            name, scored = folder.run().request.model, score_run(folder)
        elif opened:
            replies = read_replies(result)
            named = {RowId.parse(key).config for key in replies}
            entries = opened.select([name for name in opened.manifest.configs if name in named])
            name, scored = Path(result).stem, score_replies(opened, entries, replies)
        else:
            raise LongneedleError(
                f"{result} is not a run folder. For a file of predictions, add --dataset."
            )
        while name in models:
            name += f" ({Path(result).name})"
        models[name] = scored
    return models


def _plots(models: Mapping[str, Scored]) -> Iterator[Plot]:
    curves: dict[tuple[str, str], dict[str, Any]] = {}
    for model, scored in models.items():
        for suite, summary in scored.summaries.items():
            for curve in summary.curves:
                curves.setdefault((suite, curve.title), {})[model] = curve
    for (suite, title), by_model in curves.items():
        yield Plot(suite, title, plots.curves(title, by_model, list(models)))
    placed = [
        (model, row)
        for model, scored in models.items()
        for row in scored.rows
        if row.depth is not None and row.target_tokens and row.status != "missing"
    ]
    groups = grouped(placed, lambda pair: (pair[1].suite, pair[1].task, pair[1].language, pair[0]))
    for (suite, task, language, model), rows in groups.items():
        title = f"{task} ({language}): {model}"
        yield Plot(
            suite,
            title,
            plots.heat_map(
                title,
                [row for _, row in rows],
                found.kilo if (found := SUITES.find(suite)) else 1000,
            ),
        )


def _page(models: Mapping[str, Scored], figures: Sequence[Plot]) -> str:
    import jinja2

    suites: dict[str, dict[str, Any]] = {}
    for model, scored in models.items():
        for suite, summary in scored.summaries.items():
            suites.setdefault(suite, {})[model] = summary
    failures = {model: [r for r in scored.rows if r.score < 1] for model, scored in models.items()}
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    environment.filters["percent"] = lambda share, sign="": f"{100 * share:{sign}.1f}"
    source = (Path(__file__).parent / "page.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        version=__version__,
        models=models,
        suites=suites,
        titles={suite: found.title if (found := SUITES.find(suite)) else suite for suite in suites},
        headlines={s: {m: one.figures for m, one in suites[s].items()} for s in suites},
        configs={model: scored.config_means() for model, scored in models.items()},
        plots=figures,
        differences=list(paired_differences(models)),
        failures={
            m: (len(rows), spread_over_grid(rows, _MOST_FAILURES)) for m, rows in failures.items()
        },
    )


def write_report(
    results: Sequence[str],
    out: Path,
    dataset: str | None,
    plots_folder: Path | None,
    plot_format: str,
    tables_folder: Path | None,
) -> None:
    if out.exists() and (out.is_dir() or _MARK.encode() not in out.read_bytes()[:1000]):
        raise LongneedleError(f"{out} exists and is not a report. Give --out another file name.")
    models = _load(results, dataset)
    figures = list(_plots(models))
    page = _page(models, figures)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, encoding="utf-8")
    if tables_folder:
        write_tables(models, tables_folder)
    if plots_folder:
        plots_folder.mkdir(parents=True, exist_ok=True)
        for number, plot in enumerate(figures, 1):
            name = re.sub("[^a-z0-9]+", "-", f"{plot.suite} {plot.title}".lower()).strip("-")[:100]
            path = plots_folder / f"{number:02}-{name}.{plot_format}"
            path.write_bytes(plots.image_bytes(plot.figure, plot_format))
