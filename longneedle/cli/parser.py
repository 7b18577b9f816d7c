"""Every command, with its flags."""

import argparse
from collections.abc import Callable
from pathlib import Path

from longneedle.cli import dataset_commands, evaluation_commands, flags, hub_commands, probe_command
from longneedle.cli.examples import EXAMPLES
from longneedle.cli.flag_values import count, percent
from longneedle.core.version import __version__

Commands = argparse._SubParsersAction


class _Parser(argparse.ArgumentParser):
    """A command whose help ends with an example."""

    def format_help(self) -> str:
        # The example is added after argparse has wrapped the rest, so that it can be copied.
        return f"{super().format_help()}\nexample:\n  {EXAMPLES[self.prog]}\n"


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="longneedle",
        description="Long-context benchmarks as exact, reproducible Hugging Face datasets.",
    )
    parser.add_argument("--version", action="version", version=f"longneedle {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    _add_list(commands)
    _add_show(commands)
    _add_eval(commands)
    _add_probe(commands)
    _add_build(commands)
    _add_run(commands)
    _add_score(commands)
    _add_report(commands)
    _add_export(commands)
    _add_verify(commands)
    _add_audit(commands)
    _add_push(commands)
    _add_rebuild(commands)
    _add_wording(commands)
    _add_metrics(commands)
    return parser


def _add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], int | None], needs: str = ""
) -> argparse.ArgumentParser:
    """The docstring of `run` is the command's help.

    A command with many flags says what it `needs`, and its usage line then names no others.
    """
    # Abbreviated flags would break when a later release adds a longer one.
    command = commands.add_parser(
        name, help=run.__doc__, description=run.__doc__, allow_abbrev=False
    )
    if needs:
        command.usage = f"%(prog)s {needs} [options]"
    command.set_defaults(command=run)
    return command


def _add_list(commands: Commands) -> None:
    command = _add_command(commands, "list", dataset_commands.list_suites)
    command.add_argument("suite", nargs="?", metavar="SUITE", help="default: name all suites")


def _add_show(commands: Commands) -> None:
    needs = "SUITE CONFIG"
    command = _add_command(commands, "show", dataset_commands.show, needs)
    flags.add_suite(command)
    command.add_argument("config", metavar="CONFIG", help="`list SUITE` names them")
    command.add_argument("--index", type=int, default=0, metavar="N", help="which row; default: 0")
    command.add_argument("--full", action="store_true", help="print the whole haystack")
    command.add_argument(
        "--pages", metavar="DIR", help="for page images; default: pages/CONFIG-INDEX"
    )
    flags.add_recipe(command)


def _add_build(commands: Commands) -> None:
    needs = "SUITE [CONFIG|GLOB ...] --out DIR"
    command = _add_command(commands, "build", dataset_commands.build, needs)
    flags.add_suite(command)
    command.add_argument("configs", nargs="*", metavar="CONFIG|GLOB", help="default: all listed")
    flags.add_output(command, required=False)
    flags.add_overwrite(command)
    command.add_argument("--dry-run", action="store_true", help="only give the rows and their size")
    command.add_argument(
        "--audit", action="store_true", help="put what shortcuts score on the card"
    )
    flags.add_recipe(command, can_sweep=True)
    flags.add_engine(command)


def _add_verify(commands: Commands) -> None:
    command = _add_command(commands, "verify", dataset_commands.verify)
    command.add_argument("dataset", metavar="DATASET", help=flags.DATASET_HELP)
    command.add_argument("configs", nargs="*", metavar="CONFIG|GLOB", help="default: all")
    command.add_argument("--tokenizer", metavar="NAME|PATH", help="where the build's one is now")
    command.add_argument("--workers", type=int, metavar="N", help="processes; default: threads")
    flags.add_engine(command)
    command.add_argument("--sample", type=count, metavar="N", help="check N rows of each config")


def _add_audit(commands: Commands) -> None:
    command = _add_command(commands, "audit", dataset_commands.audit)
    command.add_argument("dataset", metavar="DATASET", help=flags.DATASET_HELP)
    command.add_argument("configs", nargs="*", metavar="CONFIG|GLOB", help="default: all")
    command.add_argument(
        "--limit",
        type=count,
        default=100,
        metavar="N",
        help="rows of each config; default: 100",
    )
    command.add_argument("--json", action="store_true", help="print JSON")


def _add_rebuild(commands: Commands) -> None:
    command = _add_command(commands, "rebuild", dataset_commands.rebuild)
    command.add_argument("dataset", metavar="DATASET", help=flags.DATASET_HELP)
    command.add_argument("configs", nargs="*", metavar="CONFIG|GLOB", help="default: all")
    flags.add_output(command)
    flags.add_tokenizer(command)
    flags.add_source_files(command)


def _add_push(commands: Commands) -> None:
    command = _add_command(commands, "push", hub_commands.push)
    command.add_argument("folder", metavar="DIR", help="a dataset folder")
    command.add_argument("repo_id", metavar="REPO_ID", help="ORG/NAME")
    command.add_argument("--version", required=True, metavar="X.Y.Z", help="tagged as vX.Y.Z")
    command.add_argument("--private", action="store_true", help="create a private repository")
    command.add_argument("--dry-run", action="store_true", help="only list what would change")
    command.add_argument(
        "--allow-restricted",
        action="store_true",
        help="publish data from a source that is non-commercial or has no stated licence",
    )


def _add_wording(commands: Commands) -> None:
    command = _add_command(commands, "wording", dataset_commands.wording)
    flags.add_suite(command)


def _add_run(commands: Commands) -> None:
    needs = "DATASET CONFIG|GLOB ... --model M --out RUN"
    command = _add_command(commands, "run", evaluation_commands.run, needs)
    flags.add_selection(command)
    flags.add_model(command)
    command.add_argument("--out", required=True, metavar="RUN", help="the run folder")
    command.add_argument("--limit", type=count, metavar="N", help="rows of each config")


def _add_eval(commands: Commands) -> None:
    needs = "SUITE [CONFIG|GLOB ...] --model M --out DIR"
    command = _add_command(commands, "eval", evaluation_commands.evaluate, needs)
    flags.add_suite(command)
    command.add_argument(
        "configs",
        nargs="*",
        metavar="CONFIG|GLOB",
        help="default: all that fit the window, or 128k",
    )
    flags.add_model(command)
    command.add_argument(
        "--out", required=True, metavar="DIR", help="for dataset/, run/ and report.html"
    )
    command.add_argument("--limit", type=count, metavar="N", help="rows of each config")
    command.add_argument("--workers", type=int, metavar="N", help="processes for the build")
    flags.add_overwrite(command)
    flags.add_recipe(command, can_sweep=True)


def _add_probe(commands: Commands) -> None:
    needs = "[SUITE] --model M"
    command = _add_command(commands, "probe", probe_command.probe, needs)
    command.add_argument(
        "suite", nargs="?", default="ruler", metavar="SUITE", help="default: ruler"
    )
    flags.add_search(command)
    flags.add_model(command, can_batch=False)
    command.add_argument("--out", metavar="RUN", help="the run folder")
    command.add_argument("--json", action="store_true", help="print JSON")
    flags.add_recipe(command)


def _add_score(commands: Commands) -> None:
    command = _add_command(commands, "score", evaluation_commands.score)
    flags.add_selection(command)
    command.add_argument(
        "predictions",
        metavar="PREDICTIONS",
        help="a JSONL, JSON, CSV or .xlsx file, or run folders",
    )
    command.add_argument("--json", action="store_true", help="print JSON")
    command.add_argument("--exclude", metavar="FILE", help="ids to leave out, one a line")
    command.add_argument(
        "--fail-under",
        type=percent,
        metavar="PERCENT",
        help="exit 1 if a headline is lower, or a config has no score at some length",
    )
    flags.add_same_model(command)
    flags.add_price(command)
    flags.add_encoding(command)


def _add_report(commands: Commands) -> None:
    needs = "RUN ... --out report.html"
    command = _add_command(commands, "report", evaluation_commands.report, needs)
    command.add_argument("runs", nargs="+", metavar="RUN", help="run folders or prediction files")
    command.add_argument("--out", required=True, metavar="report.html", help="the page to write")
    command.add_argument("--dataset", help="the dataset of the prediction files")
    command.add_argument(
        "--configs",
        action="append",
        metavar="GLOB",
        help="the configs that those files were asked for; default: all of their suites",
    )
    saved = command.add_argument_group("files for a paper")
    saved.add_argument("--plots", type=Path, metavar="DIR", help="save the plots here too")
    saved.add_argument("--plot-format", choices=["png", "svg"], default="png", help="default: png")
    saved.add_argument("--tables", type=Path, metavar="DIR", help="save the tables here too")
    saved.add_argument(
        "--table-format", choices=["csv", "markdown", "latex"], default="csv", help="default: csv"
    )
    command.add_argument(
        "--baseline", metavar="NAME", help="the model or run to compare with; default: the best"
    )
    flags.add_same_model(command)
    flags.add_price(command)
    flags.add_encoding(command)


def _add_export(commands: Commands) -> None:
    needs = "DATASET CONFIG|GLOB ... --format F --out PATH"
    command = _add_command(commands, "export", evaluation_commands.export, needs)
    flags.add_selection(command)
    formats = (
        "jsonl, ruler, kvpress, openai-batch, lm-eval, inspect, or a suite's own: see `list SUITE`"
    )
    command.add_argument("--format", required=True, metavar="F", help=formats)
    command.add_argument("--out", required=True, metavar="PATH", help="a new file or folder")
    command.add_argument("--model", default="", metavar="M", help="for openai-batch")
    flags.add_request(command)


def _add_metrics(commands: Commands) -> None:
    metrics = commands.add_parser("metrics", help="Install or publish the `evaluate` modules.")
    actions = metrics.add_subparsers(required=True, metavar="ACTION")
    _add_command(actions, "install", hub_commands.install_metrics)
    push = _add_command(actions, "push", hub_commands.push_metrics)
    push.add_argument("namespace", metavar="NAMESPACE", help="your account or organisation")
