"""The `longneedle` command: argument parsing and printing only."""

import io
import logging
import os
import sys
from collections.abc import Sequence

from longneedle.cli.parser import make_parser
from longneedle.core.errors import LongneedleError, brief


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit codes: 0 done, 1 a fault was found, 2 a usage or input error, 130 interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    args = make_parser().parse_args(arguments)
    log, handler = logging.getLogger("longneedle"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("note: %(message)s"))
    log.addHandler(handler)
    try:
        return args.command(args) or 0
    except BrokenPipeError:  # Piped into `head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (LongneedleError, OSError) as error:
        message = error if isinstance(error, LongneedleError) else f"{brief(error)}."
        print(f"longneedle: error: {message}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nlongneedle: interrupted. The same command goes on from here.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
