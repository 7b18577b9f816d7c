"""A file's bytes as text."""

import codecs
import contextlib
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from longneedle.core.errors import LongneedleError, brief
from longneedle.core.limits import MAX_SOURCE_BYTES
from longneedle.sources.reading_log import codec_name, current_log

log = logging.getLogger("longneedle")

_HEAD_BYTES = 1 << 20  # A file that is streamed has its encoding found from this much.
_BYTE_ORDER_MARK = "\ufeff"
_END_OF_FILE_MARK = "\x1a"  # DOS programs write one.
_WORD_BEYOND_ASCII = re.compile(r"[A-Za-z]{0,12}[^\x00-\x7f](?:[A-Za-z]|[^\x00-\x7f]){0,12}")
_WORDS_LOOKED_AT = 100


def read_text(path: Path, first_bytes: int | None = None) -> str:
    """Read a text file, whatever its encoding, line endings or gzip wrapper.

    Args:
        path: The file.
        first_bytes: If given, only that much of it is read.

    Returns:
        Its text, with plain newlines.

    Raises:
        LongneedleError: If it cannot be read, is too large, or is not text.
    """
    with _opened(path) as file:
        if not first_bytes:
            _check_size(path, path.stat().st_size)
        data = file.read(first_bytes or MAX_SOURCE_BYTES + 1)
    _check_size(path, len(data))
    is_whole = len(data) != first_bytes
    encoding = _encoding_of(data, path, is_whole)
    try:
        text = _decode(data, encoding, is_whole)
    except UnicodeError:
        raise _not_in(encoding, path) from None
    text = text.lstrip(_BYTE_ORDER_MARK).rstrip(_END_OF_FILE_MARK)
    if "\r" in text:
        return re.sub("\r\r\n|\r\n?", "\n", text)
    return text


def encoding_of_head(path: Path) -> str:
    """The encoding of a file that may be too large to read whole."""
    with _opened(path) as file:
        head = file.read(_HEAD_BYTES)
    return _encoding_of(head, path, is_whole=len(head) < _HEAD_BYTES)


@contextlib.contextmanager
def streamed_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """Open a file as text, with its own line endings."""
    if encoding == "utf-8":
        encoding = "utf-8-sig"
    try:
        with _opened(path) as file:
            yield io.TextIOWrapper(file, encoding, newline="")
    except UnicodeError:
        raise LongneedleError(f"{path} is not {encoding} throughout. Save it as UTF-8.") from None


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or brief(error)
        raise LongneedleError(f"Cannot read {path}: {reason}. Check the path.") from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_SOURCE_BYTES:
        raise LongneedleError(
            f"{path} is over the limit of {MAX_SOURCE_BYTES:,} bytes. Give a part of it."
        )


def _encoding_of(data: bytes, path: Path, is_whole: bool) -> str:
    # Text holds zero bytes only in UTF-16 and UTF-32, which may be valid as UTF-8 too.
    has_zero_bytes = b"\0" in data
    if not has_zero_bytes and _is_utf_8(data, is_whole):
        return "utf-8"
    reading = current_log()
    if reading.named_encoding and not has_zero_bytes:
        encoding = reading.named_encoding
    else:
        encoding = _detected(data, path)
        log.warning(
            f"{path} is not UTF-8; read as {encoding}{_example(data, encoding)}. "
            "Pass `encoding=` if that is wrong."
        )
    reading.encodings.add(encoding)
    return encoding


def _example(data: bytes, encoding: str) -> str:
    """An early word with the most letters beyond ASCII, where a wrong guess shows best."""
    matches = _WORD_BEYOND_ASCII.finditer(data.decode(encoding, "replace").lstrip(_BYTE_ORDER_MARK))
    words = [match[0] for match in islice(matches, _WORDS_LOOKED_AT)]
    if not words:
        return ""
    word = max(words, key=lambda word: sum(not letter.isascii() for letter in word))
    return f", which gives {word!r}"


def _is_utf_8(data: bytes, is_whole: bool) -> bool:
    try:
        _decode(data, "utf-8", is_whole)
    except UnicodeError:
        return False
    return True


def _decode(data: bytes, encoding: str, is_whole: bool) -> str:
    """The last character of a file's first part may be cut in two."""
    return codecs.getincrementaldecoder(encoding)().decode(data, final=is_whole)


def _detected(data: bytes, path: Path) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data), prefer_superset=True)
    if found["encoding"] is None:
        raise LongneedleError(f"{path} is binary, not text. Give a text file, in UTF-8 if you can.")
    return codec_name(found["encoding"])


def _not_in(encoding: str, path: Path) -> LongneedleError:
    return LongneedleError(
        f"{path} is not {encoding}. Name its encoding with `encoding=`, or save it as UTF-8."
    )
