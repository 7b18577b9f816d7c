"""Commands that judge a model."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from longneedle.core.rows import BriefRow


def _line(figure: dict[str, Any], indent: int = 0) -> str:
    interval = f"[{figure['low']:.1%}, {figure['high']:.1%}]"
    label = " " * indent + figure["label"]
    return f"{label:30} {figure['score']:7.2%}  {interval:18} n={figure['rows']:,}"


def _print_scores(result: dict[str, Any]) -> None:
    for figure in result["configs"].values():
        print(_line(figure))
    for name, summary in result["suites"].items():
        print(f"\n{name} (95% intervals)")
        for figure in summary["figures"]:
            print(_line(figure, 2))
        if summary["effective_length"]:
            print(f"  effective length: {summary['effective_length']}")
        for curve in summary["curves"]:
            if len(curve["points"]) > 1:
                print(f"  {curve['title']}", *(_line(p, 4) for p in curve["points"]), sep="\n")
        for note in summary["notes"]:
            print(f"  {note}")
    print("", *result["notes"], f"signature: {result['signature']}", sep="\n")


def _request(args: Namespace) -> Any:
    from longneedle.evaluation.requests import RequestSettings
    from longneedle.sources.records import parse_json

    extra = parse_json(args.extra, dict[str, Any], "--extra")
    return RequestSettings(args.model, args.mode, args.text_only, args.max_new_tokens, extra)


def run(args: Namespace) -> int:
    """Run a model behind an OpenAI-compatible endpoint. Exits 1 if requests failed."""
    from longneedle.evaluation.datasets import open_dataset
    from longneedle.evaluation.endpoint import Endpoint
    from longneedle.evaluation.runner import prepare, run_job

    request = _request(args)
    job = prepare(open_dataset(args.dataset), args.configs, request, args.out, args.limit)
    if args.dry_run:
        pending = job.pending(job.folder.replies())
        for config in job.run.configs:
            print(f"{config}: {_cost([row for row in pending if row.config == config], request)}")
        print(f"in all: {_cost(pending, request)}")
        return 0
    endpoint = Endpoint(args.api_url, args.api_key, request, args.timeout, args.retries)
    scored = run_job(job, endpoint, args.concurrency)
    _print_scores(scored.as_dict())
    return 1 if scored.statuses()["failed"] else 0


def _cost(rows: list[BriefRow], request: Any) -> str:
    from longneedle.render.drawn_rows import drawing_of

    drawings = list(filter(None, map(drawing_of, rows)))
    replies = sum(map(request.reply_room, rows))
    prompts = f"{sum(row.n_tokens or 0 for row in rows):,} prompt tokens"
    if uncounted := sum(row.n_tokens is None for row in rows):
        prompts += f" (and {uncounted:,} rows built with no tokenizer)"
    if not request.text_only and (pages := sum(each.n_pages for each in drawings)):
        visual = sum(each.visual_tokens for each in drawings)
        prompts += f" as text, sent as {pages:,} pages of about {visual:,} visual tokens"
    return f"{len(rows):,} rows, {prompts}, up to {replies:,} reply tokens"


def score(args: Namespace) -> None:
    """Score predictions: records of `id` and `prediction`, a batch's output, or a run."""
    import longneedle

    result = longneedle.score(
        args.dataset, args.configs, args.predictions, exclude=args.exclude or ()
    )
    if args.json:
        print(json.dumps(result, indent=1))
    else:
        _print_scores(result)


def report(args: Namespace) -> None:
    """Write one HTML page of scores, heat maps and failed rows."""
    from longneedle.evaluation.report import write_report

    write_report(args.runs, Path(args.out), args.dataset, args.plots, args.plot_format, args.tables)
    print(f"Wrote {args.out}")


def export(args: Namespace) -> None:
    """Write configs in another tool's format."""
    from longneedle.evaluation.export import export

    print(export(args.dataset, args.configs, args.format, args.out, _request(args)))
