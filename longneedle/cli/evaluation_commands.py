"""Commands that judge a model."""

import json
from argparse import Namespace
from typing import Any


def _line(figure: dict[str, Any], indent: int = 0) -> str:
    interval = f"[{figure['low']:.1%}, {figure['high']:.1%}]"
    label = " " * indent + figure["label"]
    return f"{label:30} {figure['score']:7.2%}  {interval:18} n={figure['rows']:,}"


def print_scores(result: dict[str, Any]) -> None:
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


def score(args: Namespace) -> None:
    """Score predictions: records of `id` and `prediction`."""
    import longneedle

    result = longneedle.score(
        args.dataset, args.configs, args.predictions, exclude=args.exclude or ()
    )
    if args.json:
        print(json.dumps(result, indent=1))
    else:
        print_scores(result)


def export(args: Namespace) -> None:
    """Write configs in another tool's format."""
    from longneedle.evaluation.export import export

    print(export(args.dataset, args.configs, args.format, args.out))
