"""Commands that make and check datasets. Each imports what it needs when it runs."""

import textwrap
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from longneedle.cli.arguments import by_name, recipe_options, sweep_of
from longneedle.cli.printing import print_json
from longneedle.core.errors import LongneedleError

if TYPE_CHECKING:
    from longneedle.authoring.suite import Suite
    from longneedle.building.build import Built

_MOST_FAULTS_EXPLAINED = 50


def list_suites(args: Namespace) -> None:
    """List the suites, or one suite's configs, sources and settings."""
    from longneedle.building.registry import SUITES

    if args.suite:
        _describe(SUITES.get(args.suite))
        return
    for name in SUITES.names():
        try:
            print(f"{name:15} {SUITES.get(name).summary}".rstrip())
        except LongneedleError as error:  # One broken package must not hide the others.
            print(f"{name:15} {error}")


def _describe(suite: "Suite") -> None:
    from longneedle.render.style import DrawingSettings

    print(f"{suite.title}: {suite.summary}".removesuffix(": "))
    print(f"\nConfigs ({suite.config_forms}):")
    print(_wrapped(" ".join(suite.configs)))
    print("\nSources (--source NAME=PATH):")
    for name, description in suite.sources.items():
        print(f"  {name:15}{description}")
    parsed_names = filter(None, map(suite.parse_name, suite.configs))
    settings = dict.fromkeys(name for kind, _ in parsed_names for name in kind.__struct_fields__)
    print("\nSettings (--set KEY=VALUE):")
    print(_wrapped(" ".join(settings)))
    condition = "" if suite.drawn else " (with --images)"
    print(f"\nSettings of the pages{condition}:")
    print(_wrapped(" ".join(DrawingSettings.__struct_fields__)))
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


def build(args: Namespace) -> None:
    """Build configs into a dataset folder."""
    import longneedle

    if args.dry_run:
        _print_sizes(args)
        return
    if args.out is None:
        raise LongneedleError("Name a dataset folder with --out, or add --dry-run.")
    built = longneedle.build(
        args.suite,
        args.configs,
        out=args.out,
        workers=args.workers,
        engine=args.engine,
        ray_address=args.ray_address,
        audit=args.audit,
        sweep=sweep_of(args),
        overwrite=args.overwrite,
        **recipe_options(args),
    )
    _print_built(built)


def _print_sizes(args: Namespace) -> None:
    from longneedle.building.build import size_configs
    from longneedle.core.options import Options

    options = Options(**recipe_options(args))
    sizes = size_configs(
        args.suite, args.configs, options, args.out, sweep_of(args), args.overwrite
    )
    total = {key: sum(size[key] for size in sizes.values()) for key in ("rows", "bytes")}
    for name, size in [*sizes.items(), ("in all", total)]:
        noun = "drawn rows" if size.get("drawn") else "rows"
        megabytes = max(size["bytes"] / 1e6, 0.1)
        print(f"{name}: {size['rows']:,} {noun}, about {megabytes:,.1f} MB")


def rebuild(args: Namespace) -> None:
    """Build a dataset again from its manifest, with the same content hash."""
    import longneedle

    built = longneedle.rebuild(
        args.dataset,
        args.configs,
        out=args.out,
        sources=by_name(args.source, "--source"),
        tokenizer=args.tokenizer,
        workers=args.workers,
        encoding=args.encoding,
    )
    _print_built(built)


def _print_built(built: "Built") -> None:
    width = max(map(len, built))
    for name, config in built.items():
        print(f"{name:{width}}  {config['rows']:>7,} rows  {config['content_hash']}")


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
        counts = [f"{count:,} {kind}" for kind, count in tally.items() if count or kind == "rows"]
        print(f"{name}: {', '.join(counts)}")
    for number, fault in enumerate(result["faults"]):
        line = f"FAULT {fault['id'] or fault['config']}"
        if number < _MOST_FAULTS_EXPLAINED or not fault["id"]:
            line += f": {fault['problem']}"
        print(line)
    return 0 if result["ok"] else 1


def audit(args: Namespace) -> None:
    """Show what shortcuts score on a dataset, beside chance."""
    import longneedle

    result = longneedle.audit(args.dataset, args.configs, limit=args.limit)
    if args.json:
        print_json(result)
        return
    for name, config in result["configs"].items():
        print(f"{name}: {config['rows']:,} rows\n  {'':16}  score  chance")
        for shortcut, figures in config["shortcuts"].items():
            scores = f"{figures['score']:6.0%} {figures['chance']:7.0%}"
            print(f"  {shortcut:16} {scores}  {result['descriptions'][shortcut]}")


def wording(args: Namespace) -> None:
    """Print a suite's built-in wording, to edit and pass as --source wording=FILE."""
    from longneedle.building.registry import SUITES

    file = SUITES.get(args.suite).wording
    if file is None:
        raise LongneedleError(f"{args.suite} has no wording file: its prompts are in its code.")
    print(file.read_text(encoding="utf-8"), end="")
