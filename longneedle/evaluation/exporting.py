"""A dataset's configs in other tools' formats."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from longneedle.building.registry import SUITES
from longneedle.core.columns import Record
from longneedle.core.errors import LongneedleError, unknown
from longneedle.core.rows import Row
from longneedle.evaluation import harnesses
from longneedle.evaluation.asking import Asking
from longneedle.evaluation.datasets import open_dataset
from longneedle.evaluation.selection import Selection, write_jsonl
from longneedle.models.wire import body_of, path_of
from longneedle.text.tokenizer_loading import recorded_tokenizer

_BATCH_REQUESTS, _BATCH_BYTES = 50_000, 200_000_000  # OpenAI's limits for one file.


def _plain(selection: Selection, out: Path) -> None:
    write_jsonl(selection.all_records(), out)  # An image's bytes become base64.


def _ruler(selection: Selection, out: Path) -> None:
    for name, entry in selection.entries.items():
        if not entry.tokenizer:
            raise LongneedleError(f"RULER's form has lengths. Build {name} with a --tokenizer.")
        tokenizer = recorded_tokenizer(entry.tokenizer, None)
        records = (
            {
                "index": index,
                "input": selection.asking.request(row).as_one_text("RULER's form"),
                "outputs": row.answers,
                "length": (row.n_tokens or 0)
                + tokenizer.count(row.answer_prefix)
                + row.max_new_tokens,
                "answer_prefix": row.answer_prefix,
            }
            for index, row in enumerate(selection.rows(name))
        )
        write_jsonl(
            records, out if len(selection.entries) == 1 else out / name / "validation.jsonl"
        )


def _batch(selection: Selection, out: Path) -> None:
    if not selection.model:
        raise LongneedleError("Every request of a batch names its model. Add --model.")

    def lines() -> Iterator[bytes]:
        for row in selection.all_rows():
            head = {"custom_id": row.id, "method": "POST", "url": f"/v1{path_of(selection.mode)}"}
            body = body_of(
                selection.asking.request(row), selection.model, selection.mode, selection.extra
            )
            line = msgspec.json.encode(head | {"body": body}) + b"\n"
            if len(line) > _BATCH_BYTES:
                raise LongneedleError(f"{row.id} alone is over a batch file's size limit.")
            yield line

    out.mkdir()
    remaining = lines()
    line = next(remaining, None)
    for number in count():
        with (out / f"batch-{number:03}.jsonl").open("wb") as file:
            for _ in range(_BATCH_REQUESTS):
                if line is None or file.tell() + len(line) > _BATCH_BYTES:
                    break
                file.write(line)
                line = next(remaining, None)
        if line is None:
            return


def _kvpress(selection: Selection, out: Path) -> None:
    """kvpress compresses `context` before it sees `question`."""

    def record(row: Row) -> Record:
        whole = selection.asking.request(row).as_one_text("kvpress's form")
        question = row.split_context()[2]
        return {
            "id": row.id,
            "context": whole[: len(whole) - len(question)],
            "question": question,
            "answer_prefix": row.answer_prefix,
            "answer": row.answers,
            "task": row.task,
            "max_new_tokens": selection.asking.reply_room(row),
        }

    write_jsonl(map(record, selection.all_rows()), out)


_FORMATS: dict[str, Callable[[Selection, Path], Any]] = {
    "jsonl": _plain,
    "ruler": _ruler,
    "kvpress": _kvpress,
    "openai-batch": _batch,
    "lm-eval": harnesses.write_lm_eval,
    "inspect": harnesses.write_inspect,
}


def export(
    dataset: Any,
    configs: str | Sequence[str] = "*",
    *,
    format: str,
    out: str | os.PathLike[str],
    model: str = "",
    mode: str = "chat",
    extra: Mapping[str, Any] | None = None,
    max_new_tokens: int | None = None,
    text_only: bool = False,
    prefill: bool = False,
    join_user_turns: bool = False,
) -> str:
    """Write configs in another tool's format, and say how to use them."""
    if mode not in ("chat", "completion"):
        raise unknown("mode", mode, ["chat", "completion"])
    if prefill and format != "openai-batch":
        raise LongneedleError("Of the exports, only openai-batch can prefill. Drop --prefill.")
    opened, asking = (
        open_dataset(dataset),
        Asking(text_only, max_new_tokens, prefill, join_user_turns),
    )
    selection = Selection(opened, opened.select(configs), asking, model, mode, extra or {})
    suites = [SUITES.find(entry.recipe.suite) for entry in selection.entries.values()]
    first, *others = (suite.exports if suite else {} for suite in suites)
    own = [name for name in first if all(name in exports for exports in others)]
    if format not in _FORMATS and format not in own:
        raise unknown("format for these configs:", format, [*_FORMATS, *own])
    target = Path(out).absolute()
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise LongneedleError(f"{out} exists. Give --out a new path, or remove it.")
    target.parent.mkdir(parents=True, exist_ok=True)
    # Written beside the target and then renamed, so that a failure leaves nothing.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".export-") as scratch:
        partial, usage = Path(scratch, "out"), None
        if format in own:
            first[format](selection.all_rows(), partial)
        else:
            usage = _FORMATS[format](selection, partial)
        if target.exists():
            target.rmdir()
        partial.replace(target)
    return f"Wrote {out}" + (f". In that folder, run:\n  {usage}" if usage else "")
