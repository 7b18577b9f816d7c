"""Commands that judge a model. Each imports what it needs when it runs."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from longneedle.cli.arguments import (
    asking_options,
    extra_fields,
    model_of,
    recipe_options,
    sweep_of,
)
from longneedle.cli.flags_in_messages import with_flags
from longneedle.cli.printing import print_error, print_json

if TYPE_CHECKING:
    from longneedle.results.results import Results
    from longneedle.running.job import Job


def run(args: Namespace) -> int:
    """Run a model, behind an endpoint or with transformers. Exits 1 if requests failed."""
    from longneedle.models.asking import Asking
    from longneedle.results.run_folder import RunFolder
    from longneedle.running.job import prepare_job
    from longneedle.running.setup import RunSetup

    with model_of(args, args.model, args.api_url) as model:
        asking = Asking(**asking_options(args))
        setup = RunSetup(model, asking, RunFolder(args.out), args.same_model, args.dry_run)
        job = prepare_job(
            setup,
            args.dataset,
            args.configs,
            limit=args.limit,
            window=args.window,
            price=args.price,
        )
        if args.dry_run:
            _print_costs(job)
            return 0
        return _exit_code(_run_and_print(job))


def evaluate(args: Namespace) -> int:
    """Build a dataset for a model, run the model on it, and write the report."""
    from longneedle.workflows.evaluation import Evaluation

    evaluation = Evaluation(args.suite, args.configs, args.out)
    with model_of(args, args.model, args.api_url) as model:
        options = recipe_options(args) | asking_options(args)
        options |= {"limit": args.limit, "window": args.window, "workers": args.workers}
        options |= {"price": args.price, "sweep": sweep_of(args)}
        options |= {"same_model": args.same_model, "overwrite": args.overwrite}
        job = evaluation.build(model, options, args.dry_run)
        if args.dry_run:
            _print_costs(job)
            return 0
        results = _run_and_print(job)
    print(f"Wrote {evaluation.write_report(job, results)}")
    return _exit_code(results)


def _print_costs(job: "Job") -> None:
    from longneedle.running.costs import cost_lines

    for line in cost_lines(job):
        print(with_flags(line))


def _run_and_print(job: "Job") -> "Results":
    """The replies so far are scored and shown, even if the model went down."""
    from longneedle.cli.score_view import print_scores
    from longneedle.models.base import ModelDown

    try:
        job.run()
    except ModelDown as error:
        print_error(error)
    results = job.results()
    print_scores(results)
    folder = job.setup.folder
    other_configs = len(folder.record().configs) - len(job.entries)
    if other_configs:
        print(
            f"{folder.path} holds {other_configs} more configs. `longneedle report` shows "
            "them all together."
        )
    return results


def _exit_code(results: "Results") -> int:
    return 1 if results.statuses()["failed"] or results.measured_nothing() else 0


def score(args: Namespace) -> int:
    """Score predictions: records of `id` and `prediction`, a batch's output, or a run."""
    from longneedle.cli.score_view import print_scores
    from longneedle.results.datasets import open_dataset
    from longneedle.results.gate import shortfalls
    from longneedle.results.joined_folders import find_run_folder
    from longneedle.results.score import score_as_results
    from longneedle.results.usage import price_of

    dataset = open_dataset(args.dataset)
    configs = list(args.configs)
    folders: list[str] = []
    # The parser takes every word but the last for a config, and some may be run folders.
    while configs[1:] and configs[-1] not in dataset.manifest.configs:
        if find_run_folder(configs[-1]) is None:
            break
        folders.insert(0, configs.pop())
    predictions = [*folders, args.predictions] if folders else args.predictions
    results = score_as_results(dataset, configs, predictions, args.exclude or (), args.same_model)
    results = results.priced(price_of(args.price))
    if args.json:
        print_json(results.summary)
    else:
        print_scores(results)
    if args.fail_under is None:
        return 0
    failures = list(shortfalls(results, args.fail_under))
    for failure in failures:
        print(f"longneedle: fails: {failure}", file=sys.stderr)
    return 1 if failures else 0


def report(args: Namespace) -> None:
    """Write one HTML page: the verdict, curves, heat maps and every model's replies."""
    from longneedle.reporting.report import write_report
    from longneedle.results.verdict_views import verdict_lines

    verdict = write_report(
        args.runs,
        Path(args.out),
        dataset=args.dataset,
        configs=args.configs,
        baseline=args.baseline,
        plots=args.plots,
        plot_format=args.plot_format,
        tables=args.tables,
        table_format=args.table_format,
        same_model=args.same_model,
        price=args.price,
    )
    for line in verdict_lines(verdict):
        print(with_flags(line))
    print(f"Wrote {args.out}")


def export(args: Namespace) -> None:
    """Write configs in another tool's format."""
    import longneedle

    message = longneedle.export(
        args.dataset,
        args.configs,
        format=args.format,
        out=args.out,
        model=args.model,
        mode=args.mode,
        extra=extra_fields(args),
        **asking_options(args),
    )
    print(message)
