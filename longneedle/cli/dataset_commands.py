"""Commands that make and check datasets. Each imports what it needs when it runs."""

import json
import textwrap
from argparse import Namespace
from pathlib import Path
from typing import Any

from longneedle.core.errors import LongneedleError

_MOST_FAULTS_SHOWN = 50


def named(pairs: list[tuple[str, str]], flag: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in pairs:
        if values.setdefault(name, value) != value:
            raise LongneedleError(f"{flag} gives {name} twice. Keep one; a glob names many files.")
    return values


def recipe_options(args: Namespace) -> dict[str, Any]:
    return {
        "seed": args.seed,
        "samples": args.samples,
        "tokenizer": args.tokenizer,
        "chat_template": args.chat_template,
        "official": args.official,
        "images": args.images,
        "sources": named(args.source, "--source"),
        "licences": named(args.licence, "--licence"),
        "settings": named(args.set, "--set"),
        "name": args.name,
        "headroom": args.headroom,
        "encoding": args.encoding,
        "generator_version": args.generator_version,
    }


def list_suites(args: Namespace) -> None:
    """List the suites, or one suite's configs, sources and settings."""
    from longneedle.building.registry import SUITES
    from longneedle.render.style import DrawingSettings

    if not args.suite:
        for name in SUITES.names():
            try:
                print(f"{name:15} {SUITES.get(name).summary}".rstrip())
            except LongneedleError as error:  # One broken package must not hide the others.
                print(f"{name:15} {error}")
        return
    suite = SUITES.get(args.suite)
    kinds = [parsed[0] for parsed in map(suite.parse_name, suite.configs) if parsed]
    settings = dict.fromkeys(name for kind in kinds for name in kind.__struct_fields__)
    print(f"{suite.title}: {suite.summary}".removesuffix(": "))
    print(f"\nConfigs ({suite.config_forms}):")
    print(_wrapped(" ".join(suite.configs)))
    print("\nSources (--source NAME=PATH):")
    for name, description in suite.sources.items():
        print(f"  {name:15}{description}")
    print(f"\nSettings (--set KEY=VALUE):\n{_wrapped(' '.join(settings))}")
    drawing = _wrapped(" ".join(DrawingSettings.__struct_fields__))
    print(f"\nSettings of the pages{'' if suite.drawn else ' (with --images)'}:\n{drawing}")
    if suite.exports:
        print(f"\nIts own export formats: {', '.join(suite.exports)}")


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="  ")


def show(args: Namespace) -> None:
    """Print one row, with its needles marked."""
    from longneedle.building.planning import plan_configs
    from longneedle.cli.row_view import format_row
    from longneedle.core.names import is_glob
    from longneedle.core.options import Options
    from longneedle.core.rows import Row
    from longneedle.render.drawn_rows import save_outlined

    if is_glob(args.config):
        raise LongneedleError(f"`show` takes one config, not the glob {args.config!r}.")
    [plan] = plan_configs(args.suite, [args.config], Options(**recipe_options(args)))
    row = Row.from_record(plan.record(args.index))
    print(format_row(row, args.full))
    if plan.entry.recipe.images:
        paths = save_outlined(row, Path(args.pages or f"pages/{plan.name}-{args.index}"))
        print("\nPages, with the needles outlined:", *paths, sep="\n")


def print_built(built: dict[str, dict[str, Any]]) -> None:
    width = max(map(len, built))
    for name, config in built.items():
        print(f"{name:{width}}  {config['rows']:>7,} rows  {config['content_hash']}")


def build(args: Namespace) -> None:
    """Build configs into a dataset folder."""
    import longneedle

    how = {
        "workers": args.workers,
        "engine": args.engine,
        "ray_address": args.ray_address,
        "audit": args.audit,
    }
    print_built(
        longneedle.build(args.suite, args.configs, out=args.out, **how, **recipe_options(args))
    )


def rebuild(args: Namespace) -> None:
    """Build a dataset again from its manifest, with the same content hash."""
    import longneedle

    inputs: dict[str, Any] = {
        "sources": named(args.source, "--source"),
        "tokenizer": args.tokenizer,
    }
    print_built(
        longneedle.rebuild(
            args.dataset,
            args.configs,
            encoding=args.encoding,
            out=args.out,
            workers=args.workers,
            **inputs,
        )
    )


def verify(args: Namespace) -> int:
    """Recount and re-solve every row. Exits 1 and names the rows on a fault."""
    import longneedle

    result = longneedle.verify(
        args.dataset,
        args.configs,
        tokenizer=args.tokenizer,
        workers=args.workers,
        engine=args.engine,
        ray_address=args.ray_address,
        sample=args.sample,
    )
    if result.get("sampled"):
        print(
            f"A sample: only {args.sample:,} rows of each config are checked, and all the "
            f"files' checksums."
        )
    for name, tally in result["configs"].items():
        verdicts = "".join(f", {tally[key]:,} {key}" for key in list(tally)[1:] if tally[key])
        print(f"{name}: {tally['rows']:,} rows{verdicts}")
    for number, fault in enumerate(result["faults"]):
        problem = f": {fault['problem']}" if number < _MOST_FAULTS_SHOWN or not fault["id"] else ""
        print(f"FAULT {fault['id'] or fault['config']}{problem}")
    return 0 if result["ok"] else 1


def audit(args: Namespace) -> None:
    """Show what shortcuts score on a dataset, beside chance."""
    import longneedle

    result = longneedle.audit(args.dataset, args.configs, limit=args.limit)
    if args.json:
        print(json.dumps(result, indent=1))
        return
    for name, config in result["configs"].items():
        print(f"{name}: {config['rows']:,} rows\n  {'':16}  score  chance")
        for shortcut, figures in config["shortcuts"].items():
            scores = f"{figures['score']:6.0%} {figures['chance']:7.0%}"
            print(f"  {shortcut:16} {scores}  {result['descriptions'][shortcut]}")


def wording(args: Namespace) -> None:
    """Print a suite's built-in wording, to edit and pass as --source wording=FILE."""
    from longneedle.building.registry import SUITES

    if not (file := SUITES.get(args.suite).wording):
        raise LongneedleError(f"{args.suite} has no wording file: its prompts are in its code.")
    print(file.read_text(encoding="utf-8"), end="")
