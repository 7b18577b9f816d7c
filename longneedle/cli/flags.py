"""Flags that several commands share, in the groups that their help shows."""

import argparse
from functools import partial

from longneedle.cli.flag_values import count, pair, prices, stop_string, window

Command = argparse.ArgumentParser
Group = argparse._ActionsContainer  # This is a command, or one group of its flags.
DATASET_HELP = "a dataset folder, or a Hub id with an optional @version"


def add_pairs(group: Group, *flags: str, metavar: str, help: str) -> None:
    group.add_argument(
        *flags, type=pair, action="extend", nargs="+", default=[], metavar=metavar, help=help
    )


def add_selection(command: Command) -> None:
    command.add_argument("dataset", metavar="DATASET", help=DATASET_HELP)
    command.add_argument("configs", nargs="+", metavar="CONFIG|GLOB", help="'*' is all")


def add_suite(command: Command) -> None:
    command.add_argument("suite", metavar="SUITE", help="a benchmark; `list` names them")


def add_output(command: Command, required: bool = True) -> None:
    command.add_argument(
        "--out", required=required, metavar="DIR", help="a folder or an fsspec URL"
    )
    command.add_argument("--workers", type=int, metavar="N", help="processes; changes only speed")


def add_engine(command: Command) -> None:
    group = command.add_argument_group("a cluster")
    group.add_argument("--engine", choices=["local", "ray"], default="local", help="default: local")
    group.add_argument("--ray-address", metavar="ADDRESS", help="default: a new local Ray")


def add_tokenizer(group: Group) -> None:
    group.add_argument(
        "--tokenizer",
        metavar="NAME|PATH",
        help="a tiktoken encoding, a Hub model id, a tokenizer.json or a model folder",
    )


def add_source_files(group: Group) -> None:
    add_pairs(group, "--source", metavar="NAME=PATH", help="a file, folder, glob or hf:// path")
    add_encoding(group)


def add_encoding(group: Group) -> None:
    group.add_argument(
        "--encoding", metavar="NAME", help="of files that are not Unicode, like cp1250"
    )


def add_price(group: Group) -> None:
    group.add_argument(
        "--price", type=prices, metavar="IN[,OUT[,CACHED]]", help="of a million tokens"
    )


def add_same_model(
    group: Group, help: str = "join run folders that you know to be one model's"
) -> None:
    group.add_argument("--same-model", action="store_true", help=help)


def add_overwrite(command: Command) -> None:
    command.add_argument(
        "--overwrite", action="store_true", help="replace a config that has other rows"
    )


def add_recipe(command: Command, can_sweep: bool = False) -> None:
    """Add all the flags that decide what rows are made."""
    _add_rows(command.add_argument_group("the rows"), can_sweep)
    _add_lengths(command.add_argument_group("how lengths are counted"))
    _add_sources(command.add_argument_group("where the texts come from"))


def _add_rows(group: Group, can_sweep: bool) -> None:
    group.add_argument("--samples", type=int, metavar="N", help="rows for each cell of the grid")
    group.add_argument("--seed", type=int, default=42, metavar="N", help="default: 42")
    add_pairs(group, "--set", metavar="KEY=VALUE", help="a setting; `list SUITE` names them")
    if can_sweep:
        add_pairs(
            group,
            "--sweep",
            metavar="KEY=V1,V2",
            help="a config for each value of a setting; images=false,true is text against pages",
        )
    group.add_argument("--images", action="store_true", help="draw each context as pages too")
    group.add_argument("--name", metavar="CONFIG", help="store the config under this name")
    group.add_argument(
        "--generator-version", type=count, metavar="N", help="make the rows of an earlier version"
    )


def _add_lengths(group: Group) -> None:
    add_tokenizer(group)
    group.add_argument(
        "--chat-template", action="store_true", help="count the tokenizer's chat template too"
    )
    group.add_argument(
        "--headroom",
        type=partial(count, least=0),
        default=0,
        metavar="N",
        help="leave N tokens of each length free, for a server's template",
    )


def _add_sources(group: Group) -> None:
    group.add_argument("--official", action="store_true", help="use upstream's pinned files")
    add_source_files(group)
    add_pairs(group, "--licence", "--license", metavar="NAME=ID", help="a source's licence")


def add_model(command: Command, can_batch: bool = True) -> None:
    """Add all the flags that decide which model is asked, and how."""
    _add_which_model(command.add_argument_group("the model"))
    asking = add_request(command)
    _add_asking(asking)
    checkpoint = command.add_argument_group("a local checkpoint")
    _add_loading(checkpoint)
    if can_batch:
        _add_batching(checkpoint)
    else:
        command.set_defaults(batch_size=None, replicas=None, ray_address=None)
    _add_server(command.add_argument_group("a server"))


def _add_which_model(group: Group) -> None:
    group.add_argument(
        "--model", required=True, metavar="M", help="without --api-url, a transformers model"
    )
    group.add_argument(
        "--window", type=window, metavar="N", help="skip rows that need more; 1k is 1,024"
    )
    group.add_argument("--dry-run", action="store_true", help="only count what would be sent")
    add_same_model(group, help="go on from the replies in --out, which you know to be this model's")
    add_price(group)


def add_request(command: Command) -> Group:
    """Add the flags that shape a request, and give their group."""
    group = command.add_argument_group("how rows are asked")
    group.add_argument(
        "--mode",
        choices=["chat", "completion"],
        default="chat",
        help="completion is for base models, and ends the prompt with answer_prefix",
    )
    group.add_argument(
        "--prefill", action="store_true", help="open the model's turn with answer_prefix"
    )
    group.add_argument(
        "--join-user-turns", action="store_true", help="for templates that want turns to alternate"
    )
    group.add_argument("--text-only", action="store_true", help="send a drawn row's text form")
    group.add_argument(
        "--max-new-tokens", type=count, metavar="N", help="the reply budget; default: the row's"
    )
    group.add_argument(
        "--extra", default="{}", metavar="JSON", help="request fields; null removes one"
    )
    return group


def _add_asking(group: Group) -> None:
    add_pairs(group, "--template-option", metavar="KEY=VALUE", help="such as enable_thinking=false")
    group.add_argument(
        "--stop",
        type=stop_string,
        action="append",
        default=[],
        metavar="TEXT",
        help="end a reply at this text, in which \\n is a line break; may be repeated",
    )
    group.add_argument(
        "--no-prefix-cache",
        dest="prefix_cache",
        action="store_false",
        help="ask rows in their stored order, and reuse no text that they share",
    )


def _add_loading(group: Group) -> None:
    add_pairs(
        group,
        "--model-option",
        metavar="KEY=VALUE",
        help="for from_pretrained: dtype, attn_implementation, revision, trust_remote_code",
    )
    add_pairs(
        group, "--processor-option", metavar="KEY=VALUE", help="such as do_image_splitting=false"
    )


def _add_batching(group: Group) -> None:
    group.add_argument("--batch-size", type=count, metavar="N", help="default: by the rows' length")
    group.add_argument(
        "--replicas", type=count, metavar="N", help="copies of the model, one on each GPU"
    )
    group.add_argument("--ray-address", metavar="HOST:PORT", help="a Ray cluster for the copies")


def _add_server(group: Group) -> None:
    group.add_argument("--api-url", metavar="URL", help="OpenAI-compatible; usually ends in /v1")
    group.add_argument(
        "--api-key",
        metavar="K",
        help="default: LONGNEEDLE_API_KEY, or for OpenAI and loopback OPENAI_API_KEY",
    )
    group.add_argument(
        "--concurrency", type=count, default=8, metavar="N", help="requests at a time; default: 8"
    )
    group.add_argument(
        "--retries", type=partial(count, least=0), default=4, metavar="N", help="default: 4"
    )
    group.add_argument(
        "--timeout", type=count, default=600, metavar="S", help="seconds a request; default: 600"
    )
    group.add_argument(
        "--stream", action="store_true", help="for gateways that cut silent requests"
    )
    group.add_argument(
        "--trust-prompts", action="store_true", help="do not check whether a server cuts prompts"
    )


def add_search(command: Command) -> None:
    _add_search_limits(command.add_argument_group("the search"))
    _add_second_model(command.add_argument_group("a second model"))


def _add_search_limits(group: Group) -> None:
    group.add_argument("--tasks", nargs="+", metavar="GLOB", help="default: the suite's own")
    group.add_argument("--min-length", metavar="N", help="default: the suite's shortest")
    group.add_argument("--max-length", default="128k", metavar="N", help="default: 128k")
    group.add_argument("--tolerance", type=float, default=2, metavar="POINTS", help="default: 2")
    group.add_argument(
        "--threshold", type=float, metavar="POINTS", help="the score to beat; default: the suite's"
    )
    group.add_argument("--budget", metavar="TOKENS", help="the most prompt tokens, like 20m")


def _add_second_model(group: Group) -> None:
    group.add_argument(
        "--against", metavar="M", help="a second model; exits 3 if it is worse, 4 if undecided"
    )
    group.add_argument("--against-api-url", metavar="URL", help="default: --api-url")
    group.add_argument("--length", metavar="N", help="for --against; default: --max-length")
