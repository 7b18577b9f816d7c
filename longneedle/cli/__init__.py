"""The `longneedle` command: argument parsing and printing only."""

import contextlib
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence

from longneedle.cli.parser import make_parser
from longneedle.core.errors import LongneedleError, brief
from longneedle.sources.encodings import files_encoded_as


@contextlib.contextmanager
def _tidy_on_sigterm() -> Iterator[None]:
    """Unwinds as Ctrl-C does, so that temporary files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit codes: 0 done, 1 a fault was found, 2 a usage or input error, 130 interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    args = make_parser().parse_args(arguments)
    log, handler = logging.getLogger("longneedle"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("note: %(message)s"))
    log.addHandler(handler)
    try:
        with _tidy_on_sigterm(), files_encoded_as(getattr(args, "encoding", None)):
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
