"""Commands that judge a model. Each imports what it needs when it runs."""

import contextlib
import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from longneedle.cli.dataset_commands import named, recipe_options
from longneedle.cli.score_view import print_scores
from longneedle.core.errors import LongneedleError, require

_LONGEST_BY_DEFAULT = 128 * 1024


def _extra(args: Namespace) -> dict[str, Any]:
    from longneedle.sources.records import parse_json

    return parse_json(args.extra, dict[str, Any], "--extra")


def asking_of(args: Namespace) -> dict[str, Any]:
    return {
        name: getattr(args, name)
        for name in ("text_only", "max_new_tokens", "prefill", "join_user_turns")
    }


def model_of(args: Namespace, name: str, api_url: str | None) -> Any:
    from longneedle import models

    template: dict[str, Any] = named(args.template_option, "--template-option")
    for key, text in template.items():
        with contextlib.suppress(ValueError):
            template[key] = json.loads(text.lower() if text in ("True", "False") else text)
    if api_url is None:
        if args.stream or _extra(args):
            raise LongneedleError("--stream and --extra are for a server. Add --api-url.")
        return models.Transformers(
            name, mode=args.mode, window=args.window, template_options=template
        )
    return models.OpenAI(
        name,
        api_url,
        api_key=args.api_key,
        mode=args.mode,
        extra=_extra(args),
        template_options=template,
        stream=args.stream,
        concurrency=args.concurrency,
        retries=args.retries,
        timeout=args.timeout,
    )


def _run(args: Namespace, model: Any, dataset: Any, configs: list[str], out: Any) -> int:
    from longneedle.evaluation.asking import Asking
    from longneedle.evaluation.costs import cost_lines
    from longneedle.evaluation.runner import prepare, run_job
    from longneedle.evaluation.scores import results_of_run
    from longneedle.models.base import ModelDown

    job = prepare(dataset, configs, model, Asking(**asking_of(args)), out, args.limit)
    if args.dry_run:
        window = args.window or getattr(model, "window", None)
        print(*cost_lines(job, window, args.price), sep="\n")
        return 0
    try:
        run_job(job, args.window)
    except ModelDown as error:
        print(f"longneedle: error: {error}", file=sys.stderr)
    results = results_of_run(job.folder, list(job.run.configs))
    print_scores(results.summary)
    if others := len(job.folder.run().configs) - len(job.run.configs):
        print(f"{out} holds {others} more configs. `longneedle report` shows them all together.")
    return 1 if results.statuses()["failed"] else 0


def run(args: Namespace) -> int:
    """Run a model, behind an endpoint or with transformers. Exits 1 if requests failed."""
    return _run(
        args, model_of(args, args.model, args.api_url), args.dataset, args.configs, args.out
    )


def evaluate(args: Namespace) -> int:
    """Build a dataset for a model, run the model on it, and write the report."""
    import longneedle
    from longneedle.building.planning import config_names
    from longneedle.building.registry import SUITES
    from longneedle.evaluation.model_fit import configs_within, options_for

    require("matplotlib", "report")
    suite, out = SUITES.get(args.suite), Path(args.out)
    config_names(suite, args.configs)  # A wrong name is refused before the model is loaded.
    model = model_of(args, args.model, args.api_url)
    longest = args.window or getattr(model, "window", None) or _LONGEST_BY_DEFAULT
    # A suite's own names are given as a glob, which leaves out those that lack a source.
    configs = args.configs or [f"[{c[0]}]{c[1:]}" for c in configs_within(suite, longest)]
    if not configs:
        raise LongneedleError(
            f"No listed config of {suite.name} fits {longest:,} tokens. Name one."
        )
    options = options_for(model, recipe_options(args))
    built = longneedle.build(suite, configs, out=out / "dataset", workers=args.workers, **options)
    code = _run(args, model, out / "dataset", list(built), out / "run")
    if not args.dry_run:
        longneedle.report(out / "run", out / "report.html")
        print(f"Wrote {out / 'report.html'}")
    return code


def score(args: Namespace) -> None:
    """Score predictions: records of `id` and `prediction`, a batch's output, or a run."""
    import longneedle

    result = longneedle.score(
        args.dataset, args.configs, args.predictions, exclude=args.exclude or ()
    )
    if args.json:
        print(json.dumps(result, indent=1))
    else:
        print_scores(result)


def report(args: Namespace) -> None:
    """Write one HTML page: the verdict, curves, heat maps and every model's replies."""
    import longneedle

    saved: dict[str, Any] = {
        "plots": args.plots,
        "plot_format": args.plot_format,
        "tables": args.tables,
    }
    longneedle.report(args.runs, args.out, dataset=args.dataset, **saved)
    print(f"Wrote {args.out}")


def export(args: Namespace) -> None:
    """Write configs in another tool's format."""
    import longneedle

    request: dict[str, Any] = {
        "model": args.model,
        "mode": args.mode,
        "extra": _extra(args),
        **asking_of(args),
    }
    print(
        longneedle.export(args.dataset, args.configs, format=args.format, out=args.out, **request)
    )
