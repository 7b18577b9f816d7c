"""Every command and flag."""

import argparse
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from longneedle.cli import dataset_commands, evaluation_commands, hub_commands, probe_command
from longneedle.core.version import __version__

_DATASET = "a dataset folder, or a Hub id with an optional @version"


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name:
        raise argparse.ArgumentTypeError(f"{text!r} must have the form NAME=VALUE")
    return name, value


def _add_pairs(parser: argparse.ArgumentParser, *flags: str, metavar: str, help: str) -> None:
    parser.add_argument(
        *flags, type=_pair, action="extend", nargs="+", default=[], metavar=metavar, help=help
    )


def _add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tokenizer",
        metavar="NAME|PATH",
        help="a tiktoken encoding, a Hub model id, a tokenizer.json or a model folder",
    )
    _add_pairs(parser, "--source", metavar="NAME=PATH", help="a file, folder, glob or hf:// path")
    _add_encoding(parser)


def _add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding", metavar="NAME", help="of files that are not Unicode, like cp1250"
    )


def _add_engine(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--engine", choices=["local", "ray"], default="local")
    parser.add_argument("--ray-address", metavar="ADDRESS", help="default: a new local Ray")


def _add_recipe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=42, metavar="N", help="default: 42")
    parser.add_argument("--samples", type=int, metavar="N", help="rows for each cell of the grid")
    _add_inputs(parser)
    parser.add_argument(
        "--chat-template", action="store_true", help="count the tokenizer's chat template too"
    )
    parser.add_argument("--official", action="store_true", help="use upstream's pinned files")
    parser.add_argument("--images", action="store_true", help="draw each context as pages too")
    _add_pairs(parser, "--licence", "--license", metavar="NAME=ID", help="a source's licence")
    _add_pairs(parser, "--set", metavar="KEY=VALUE", help="a setting; `list SUITE` names them")
    parser.add_argument(
        "--generator-version", type=_count, metavar="N", help="make the rows of an earlier version"
    )
    parser.add_argument(
        "--headroom",
        type=partial(_count, least=0),
        default=0,
        metavar="N",
        help="leave N tokens of each length free, for a server's template",
    )
    parser.add_argument("--name", metavar="CONFIG", help="store the config under this name")


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="a folder or an fsspec URL")
    parser.add_argument("--workers", type=int, metavar="N", help="processes; changes only speed")


def _count(text: str, least: int = 1) -> int:
    if not re.fullmatch("[0-9]{1,8}", text) or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number, at least {least}")
    return int(text)


def _add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=_DATASET)
    parser.add_argument("configs", nargs="+", metavar="CONFIG|GLOB")


def _add_request(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mode",
        choices=["chat", "completion"],
        default="chat",
        help="completion is for base models, and ends the prompt with answer_prefix",
    )
    parser.add_argument(
        "--prefill", action="store_true", help="open the model's turn with answer_prefix"
    )
    parser.add_argument(
        "--join-user-turns", action="store_true", help="for templates that want turns to alternate"
    )
    parser.add_argument("--text-only", action="store_true", help="send a drawn row's text form")
    parser.add_argument(
        "--max-new-tokens", type=_count, metavar="N", help="the reply budget; default: the row's"
    )
    parser.add_argument(
        "--extra", default="{}", metavar="JSON", help="more request fields; null removes one"
    )


def _tokens(text: str) -> int:
    if not (number := re.fullmatch("([1-9][0-9]{0,14})([km]?)", text.lower())):
        raise argparse.ArgumentTypeError(f"{text!r} must be a number of tokens, like 8192 or 128k")
    return int(number[1]) * 1024 ** " km".index(number[2] or " ")


def _price(text: str) -> tuple[float, float]:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+(,[0-9]*\.?[0-9]+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} must be like 1.25 or 1.25,10")
    prices = list(map(float, text.split(",")))
    return prices[0], prices[-1]


def _add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", required=True, metavar="M", help="without --api-url, a transformers model"
    )
    parser.add_argument("--api-url", metavar="URL", help="usually ends in /v1")
    parser.add_argument("--api-key", metavar="K", help="default: OPENAI_API_KEY; never stored")
    _add_request(parser)
    _add_pairs(
        parser, "--template-option", metavar="KEY=VALUE", help="such as enable_thinking=false"
    )
    parser.add_argument(
        "--window", type=_tokens, metavar="N", help="skip rows that need more; 1k is 1,024"
    )
    parser.add_argument(
        "--stream", action="store_true", help="for gateways that cut silent requests"
    )
    parser.add_argument("--concurrency", type=_count, default=8, metavar="N", help="default: 8")
    parser.add_argument(
        "--retries", type=partial(_count, least=0), default=4, metavar="N", help="default: 4"
    )
    parser.add_argument("--timeout", type=_count, default=600, metavar="S", help="default: 600")
    parser.add_argument("--dry-run", action="store_true", help="only count what would be sent")
    parser.add_argument(
        "--price", type=_price, metavar="IN[,OUT]", help="of a million tokens, for --dry-run"
    )


def _add_search(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tasks", nargs="+", metavar="GLOB", help="default: the suite's own")
    parser.add_argument("--min-length", metavar="N", help="default: the suite's shortest")
    parser.add_argument("--max-length", default="128k", metavar="N", help="default: 128k")
    parser.add_argument("--tolerance", type=float, default=2, metavar="POINTS", help="default: 2")
    parser.add_argument(
        "--threshold", type=float, metavar="POINTS", help="the score to beat; default: the suite's"
    )
    parser.add_argument("--budget", metavar="TOKENS", help="the most prompt tokens, like 20m")
    parser.add_argument(
        "--against", metavar="M", help="a second model; exits 3 if it is worse, 4 if undecided"
    )
    parser.add_argument("--against-api-url", metavar="URL", help="default: --api-url")
    parser.add_argument("--length", metavar="N", help="for --against; default: --max-length")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="longneedle",
        description="Long-context benchmarks as exact, reproducible Hugging Face datasets.",
    )
    parser.add_argument("--version", action="version", version=f"longneedle {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str, run: Callable[..., int | None], under: argparse._SubParsersAction = commands
    ) -> argparse.ArgumentParser:
        # Abbreviated flags would break when a later release adds a longer one.
        command = under.add_parser(
            name, help=run.__doc__, description=run.__doc__, allow_abbrev=False
        )
        command.set_defaults(command=run)
        return command

    command = add("list", dataset_commands.list_suites)
    command.add_argument("suite", nargs="?", metavar="SUITE")

    command = add("show", dataset_commands.show)
    command.add_argument("suite", metavar="SUITE")
    command.add_argument("config", metavar="CONFIG")
    command.add_argument("--index", type=int, default=0, metavar="N", help="default: 0")
    command.add_argument("--full", action="store_true", help="print the whole haystack")
    command.add_argument("--pages", metavar="DIR", help="default: pages/CONFIG-INDEX")
    _add_recipe(command)

    command = add("build", dataset_commands.build)
    command.add_argument("suite", metavar="SUITE")
    command.add_argument("configs", nargs="*", metavar="CONFIG|GLOB", help="default: all listed")
    _add_output(command)
    command.add_argument(
        "--audit", action="store_true", help="put what shortcuts score on the card"
    )
    _add_engine(command)
    _add_recipe(command)

    command = add("verify", dataset_commands.verify)
    command.add_argument("dataset", metavar="DATASET", help=_DATASET)
    command.add_argument("configs", nargs="*", metavar="CONFIG|GLOB", help="default: all")
    command.add_argument("--tokenizer", metavar="NAME|PATH", help="where the build's one is now")
    command.add_argument("--workers", type=int, metavar="N", help="processes; default: threads")
    _add_engine(command)
    command.add_argument("--sample", type=_count, metavar="N", help="check N rows of each config")

    command = add("audit", dataset_commands.audit)
    command.add_argument("dataset", metavar="DATASET", help=_DATASET)
    command.add_argument("configs", nargs="*", metavar="CONFIG|GLOB", help="default: all")
    command.add_argument(
        "--limit", type=_count, default=100, metavar="N", help="rows of each config; default: 100"
    )
    command.add_argument("--json", action="store_true", help="print JSON")

    command = add("rebuild", dataset_commands.rebuild)
    command.add_argument("dataset", metavar="DATASET", help=_DATASET)
    command.add_argument("configs", nargs="*", metavar="CONFIG|GLOB", help="default: all")
    _add_output(command)
    _add_inputs(command)

    command = add("push", hub_commands.push)
    command.add_argument("folder", metavar="DIR")
    command.add_argument("repo_id", metavar="REPO_ID", help="ORG/NAME")
    command.add_argument("--version", required=True, metavar="X.Y.Z")
    command.add_argument("--private", action="store_true", help="create a private repository")
    command.add_argument("--dry-run", action="store_true", help="only list what would change")
    command.add_argument(
        "--allow-restricted",
        action="store_true",
        help="publish data from a source that is non-commercial or has no stated licence",
    )

    command = add("wording", dataset_commands.wording)
    command.add_argument("suite", metavar="SUITE")

    command = add("run", evaluation_commands.run)
    _add_selection(command)
    _add_model(command)
    command.add_argument("--out", required=True, metavar="RUN", help="the run folder")
    command.add_argument("--limit", type=_count, metavar="N", help="rows of each config")

    command = add("eval", evaluation_commands.evaluate)
    command.add_argument("suite", metavar="SUITE")
    command.add_argument(
        "configs",
        nargs="*",
        metavar="CONFIG|GLOB",
        help="default: all that fit the window, or 128k",
    )
    _add_model(command)
    command.add_argument(
        "--out", required=True, metavar="DIR", help="for dataset/, run/ and report.html"
    )
    command.add_argument("--limit", type=_count, metavar="N", help="rows of each config")
    command.add_argument("--workers", type=int, metavar="N", help="processes for the build")
    _add_recipe(command)

    command = add("probe", probe_command.probe)
    command.add_argument(
        "suite", nargs="?", default="ruler", metavar="SUITE", help="default: ruler"
    )
    _add_model(command)
    _add_search(command)
    command.add_argument("--out", metavar="RUN", help="the run folder")
    command.add_argument("--json", action="store_true", help="print JSON")
    _add_recipe(command)

    command = add("score", evaluation_commands.score)
    _add_selection(command)
    command.add_argument("predictions", metavar="PREDICTIONS", help="JSONL, CSV or a run folder")
    command.add_argument("--json", action="store_true", help="print JSON")
    command.add_argument("--exclude", metavar="FILE", help="ids to leave out, one a line")
    _add_encoding(command)

    command = add("report", evaluation_commands.report)
    command.add_argument("runs", nargs="+", metavar="RUN", help="run folders or prediction files")
    command.add_argument("--out", required=True, metavar="report.html")
    command.add_argument("--dataset", help="the dataset of the prediction files")
    command.add_argument("--plots", type=Path, metavar="DIR", help="save the plots here too")
    command.add_argument("--plot-format", choices=["png", "svg"], default="png")
    command.add_argument("--tables", type=Path, metavar="DIR", help="save the tables here as CSV")
    _add_encoding(command)

    command = add("export", evaluation_commands.export)
    _add_selection(command)
    formats = (
        "jsonl, ruler, kvpress, openai-batch, lm-eval, inspect, or a suite's own: see `list SUITE`"
    )
    command.add_argument("--format", required=True, metavar="F", help=formats)
    command.add_argument("--out", required=True, metavar="PATH", help="a new file or folder")
    command.add_argument("--model", default="", metavar="M", help="for openai-batch")
    _add_request(command)

    metrics = commands.add_parser("metrics", help="Install or publish the `evaluate` modules.")
    actions = metrics.add_subparsers(required=True, metavar="ACTION")
    add("install", hub_commands.install_metrics, actions)
    add("push", hub_commands.push_metrics, actions).add_argument("namespace", metavar="NAMESPACE")
    return parser
