"""Exports that are files of JSON lines: our own rows, RULER's, kvpress's and OpenAI's batches."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from longneedle.core.columns import Record
from longneedle.core.errors import LongneedleError
from longneedle.core.rows import Row
from longneedle.exporting.selection import Selection, write_jsonl
from longneedle.models.redaction import has_credential
from longneedle.models.wire import body_of, path_of
from longneedle.text.tokenizer import Tokenizer
from longneedle.text.tokenizer_loading import recorded_tokenizer

# These are OpenAI's limits for one file.
_BATCH_REQUESTS = 50_000
_BATCH_BYTES = 200_000_000


def write_plain(selection: Selection, out: Path) -> None:
    write_jsonl(selection.all_records(), out)  # An image's bytes become base64.


def write_ruler(selection: Selection, out: Path) -> None:
    for config, entry in selection.entries.items():
        if not entry.tokenizer:
            raise LongneedleError(f"RULER's form has lengths. Build {config} with `tokenizer=`.")
        path = out
        if len(selection.entries) > 1:
            path = out / config / "validation.jsonl"
        tokenizer = recorded_tokenizer(entry.tokenizer, None)
        write_jsonl(_ruler_records(selection, config, tokenizer), path)


def _ruler_records(selection: Selection, config: str, tokenizer: Tokenizer) -> Iterator[Record]:
    for index, row in enumerate(selection.rows(config)):
        prompt_tokens = (row.n_tokens or 0) + tokenizer.count(row.answer_prefix)
        yield {
            "index": index,
            "input": selection.asking.request(row).as_one_text("RULER's form"),
            "outputs": row.answers,
            "length": prompt_tokens + row.max_new_tokens,
            "answer_prefix": row.answer_prefix,
        }


def write_kvpress(selection: Selection, out: Path) -> None:
    write_jsonl((_kvpress_record(selection, row) for row in selection.all_rows()), out)


def _kvpress_record(selection: Selection, row: Row) -> Record:
    """kvpress compresses `context` before it sees `question`."""
    request = selection.asking.request(row)
    prompt = request.as_one_text("kvpress's form")
    request.check_question_is_apart("kvpress")
    question = row.split_context()[2]
    return {
        "id": row.id,
        "context": prompt.removesuffix(question),
        "question": question,
        "answer_prefix": row.answer_prefix,
        "answer": row.answers,
        "task": row.task,
        "max_new_tokens": request.max_new_tokens,
    }


def write_openai_batch(selection: Selection, out: Path) -> None:
    if not selection.model:
        raise LongneedleError("Every request of a batch names its model. Add `model=`.")
    if has_credential(selection.extra):
        raise LongneedleError("`extra=` holds a key, which a batch would store. Leave it out.")
    out.mkdir()
    lines = (_batch_line(selection, row) for row in selection.all_rows())
    line = next(lines, None)
    number = 0
    while line is not None:
        with (out / f"batch-{number:03}.jsonl").open("wb") as file:
            for _ in range(_BATCH_REQUESTS):
                if line is None or file.tell() + len(line) > _BATCH_BYTES:
                    break
                file.write(line)
                line = next(lines, None)
        number += 1


def _batch_line(selection: Selection, row: Row) -> bytes:
    request = selection.asking.request(row)
    record = {
        "custom_id": row.id,
        "method": "POST",
        "url": f"/v1{path_of(selection.mode)}",
        "body": body_of(request, selection.model, selection.mode, selection.extra),
    }
    line = msgspec.json.encode(record) + b"\n"
    if len(line) > _BATCH_BYTES:
        raise LongneedleError(f"{row.id} alone is over a batch file's size limit.")
    return line
