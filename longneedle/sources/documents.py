"""A haystack's documents: one for each file, or for each record of a structured file."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from longneedle.core.errors import LongneedleError, some
from longneedle.core.limits import MAX_SOURCE_BYTES
from longneedle.sources.files import read_text, suffix_of
from longneedle.sources.formats import html_text, office_text
from longneedle.sources.records import RECORD_SUFFIXES, read_records
from longneedle.sources.streamed import stream_records

log = logging.getLogger("longneedle")

PLAIN_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown", ".rst", *RECORD_SUFFIXES)
_HTML, _OFFICE = (".html", ".htm", ".xhtml"), (".pdf", ".docx")
_CODE_AND_LOGS = """.log .out .tex .mdx .adoc .org .xml .yaml .yml .toml .ini .cfg .py .pyi .c .h
.cc .cpp .hpp .cs .go .rs .java .kt .scala .swift .js .jsx .mjs .ts .tsx .vue .css .rb .php .pl
.lua .r .jl .hs .sh .sql""".split()
# More than the longest row takes, and so more than any row would use.
_MOST_READ = 64_000_000
_LONGEST_DOCUMENT = 4_000_000


def document_suffixes() -> tuple[str, ...]:
    """Without the extra, a folder's PDF and Word files are skipped, and named."""
    office = _OFFICE if find_spec("pypdf") and find_spec("docx") else ()
    return (*PLAIN_SUFFIXES, *_HTML, *_CODE_AND_LOGS, *office)


def read_documents(paths: Sequence[Path]) -> list[str]:
    documents: list[str] = []
    left, skipped = _MOST_READ, []
    for path in paths:
        before = left
        try:
            for text in _texts(path, left):
                documents += filter(None, map(_trimmed, _pieces(text)))
                if (left := left - len(text.strip())) <= _MOST_READ // 100:
                    log.warning(f"Only the haystack's start is read, up to a part of {path}.")
                    return documents
        except _NoText:
            if len(paths) == 1:
                raise
        if left == before:
            skipped.append(path.name)
    if skipped and documents:
        log.warning(f"Skipped, as they hold no text: {some(skipped)}.")
    return _not_empty(documents, paths)


def read_plain_documents(paths: Sequence[Path]) -> list[str]:
    """As generator version 1 reads them: whole, and any markup as text."""
    if sum(path.stat().st_size for path in paths) > MAX_SOURCE_BYTES:
        raise LongneedleError(
            f"The haystack is over the limit of {MAX_SOURCE_BYTES:,} bytes. Give a part of it."
        )
    texts: list[str] = []
    for path in paths:
        structured = suffix_of(path) in RECORD_SUFFIXES
        texts += _record_texts(read_records(path), path) if structured else [read_text(path)]
    return _not_empty(list(filter(None, map(_trimmed, texts))), paths)


class _NoText(LongneedleError):
    """Such as a package.json among source code."""


def _not_empty(documents: list[str], paths: Sequence[Path]) -> list[str]:
    if not documents:
        names = some([str(path) for path in paths])
        raise LongneedleError(f"The haystack is empty: no text in {names}. Give a file with text.")
    return documents


def _pieces(text: str) -> Iterator[str]:
    """A huge document is cut at paragraphs, so that only what rows reach gets indexed."""
    start = 0
    while (stop := start + _LONGEST_DOCUMENT) < len(text):
        cuts = (
            text.rfind(mark, start + _LONGEST_DOCUMENT // 2, stop) for mark in ("\n\n", "\n", " ")
        )
        yield text[start : (start := next((cut for cut in cuts if cut > 0), stop))]
    yield text[start:]


def _trimmed(text: str) -> str:
    """Without the spaces at line ends, which editors add and remove unasked."""
    return "\n".join([line.rstrip(" \t") for line in text.split("\n")]).strip(" \t\n\u3000\ufeff")


def _texts(path: Path, most: int) -> Iterable[str]:
    if (suffix := suffix_of(path)) in _OFFICE:
        return [office_text(path)]
    if suffix not in RECORD_SUFFIXES:
        text = read_text(path, first_bytes=_MOST_READ)[:most]
        return [html_text(text) if suffix in _HTML else text]
    huge = path.stat().st_size > _MOST_READ // (8 if path.suffix in (".gz", ".parquet") else 1)
    return _record_texts(stream_records(path) if huge else read_records(path), path)


def _record_texts(records: Iterable[Any], path: Path) -> Iterator[str]:
    for number, record in enumerate(records, 1):
        text = record.get("text", 0) if isinstance(record, dict) else record
        if not isinstance(text, str | None):
            raise (_NoText if number == 1 else LongneedleError)(
                f'{path}, record {number}, has no "text" string. Put each document under "text".'
            )
        yield (text or "").replace("\r\n", "\n").replace("\r", "\n")
