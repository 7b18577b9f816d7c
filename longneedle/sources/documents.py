"""A haystack's documents, from text, Markdown, JSONL, CSV or Parquet files."""

from collections.abc import Sequence
from pathlib import Path

from longneedle.core.errors import LongneedleError, some
from longneedle.core.limits import MAX_SOURCE_BYTES
from longneedle.sources.files import read_text, suffix_of
from longneedle.sources.records import RECORD_SUFFIXES, read_records

DOCUMENT_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown", ".rst", *RECORD_SUFFIXES)


def read_documents(paths: Sequence[Path]) -> list[str]:
    """One document for each text file, and one for each record of a structured file."""
    if sum(path.stat().st_size for path in paths) > MAX_SOURCE_BYTES:
        raise LongneedleError(
            f"The haystack is over the limit of {MAX_SOURCE_BYTES:,} bytes. Give a part of it."
        )
    texts = (_trimmed(text) for path in paths for text in _texts(path))
    documents = [text for text in texts if text]
    if not documents:
        names = some([str(path) for path in paths])
        raise LongneedleError(f"The haystack is empty: no text in {names}. Give a file with text.")
    return documents


def _trimmed(text: str) -> str:
    """Without the spaces at line ends, which editors add and remove unasked."""
    return "\n".join([line.rstrip(" \t") for line in text.split("\n")]).strip(" \t\n\u3000\ufeff")


def _texts(path: Path) -> list[str]:
    if suffix_of(path) not in RECORD_SUFFIXES:
        return [read_text(path)]
    texts = []
    for number, record in enumerate(read_records(path), 1):
        text = record.get("text", 0) if isinstance(record, dict) else record
        if not isinstance(text, str | None):
            raise LongneedleError(
                f'{path}, record {number}, has no "text" string. Put each document under "text".'
            )
        texts.append((text or "").replace("\r\n", "\n").replace("\r", "\n"))
    return texts
