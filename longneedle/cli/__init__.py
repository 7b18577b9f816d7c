"""The `longneedle` command: argument parsing and printing only."""

import contextlib
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence

from longneedle.cli.flags_in_messages import NoteFormatter
from longneedle.cli.os_errors import describe_os_error
from longneedle.cli.parser import make_parser
from longneedle.cli.printing import print_error
from longneedle.core.errors import LongneedleError
from longneedle.sources.reading_log import reading_files


@contextlib.contextmanager
def _tidy_on_sigterm() -> Iterator[None]:
    """Make SIGTERM unwind the stack as Ctrl-C does, so that temporary files are removed."""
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
    handler = logging.StreamHandler()
    handler.setFormatter(NoteFormatter())
    log = logging.getLogger("longneedle")
    log.addHandler(handler)
    try:
        with _tidy_on_sigterm(), reading_files(getattr(args, "encoding", None)):
            return args.command(args) or 0
    except BrokenPipeError:  # The output was piped into a program such as `head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except LongneedleError as error:
        print_error(error)
        return 2
    except OSError as error:
        print_error(describe_os_error(error, getattr(args, "out", None)))
        return 2
    except KeyboardInterrupt:
        print("\nlongneedle: interrupted. The same command goes on from here.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
