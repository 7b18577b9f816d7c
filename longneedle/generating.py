"""One config as a `datasets` object, with no folder."""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from longneedle.errors import LongneedleError
from longneedle.options import Options
from longneedle.planning import is_glob, plan_configs
from longneedle.rows import Row, content_hash
from longneedle.suites.base import Task


def generate(suite: str, config: str, *, streaming: bool = False, **options: Any) -> Any:
    """The rows of one config, as a `datasets.Dataset`, or an `IterableDataset` if `streaming`.

    Options are `seed`, `samples`, `tokenizer`, `chat_template`, `official`, `images`, `sources`,
    `licences` and `name`. Any other keyword is a setting, as `--set` gives it. A config with
    several splits gives a dict of them.
    """
    import datasets

    if is_glob(config):
        raise LongneedleError(f"`generate` takes one config, not {config!r}. Use `build` for many.")
    [plan] = plan_configs(suite, [config], Options.from_keywords(options))
    make = _streamed if streaming else _materialised
    splits = {split: make(plan.task, split) for split in plan.task.splits}
    if len(splits) == 1:
        return next(iter(splits.values()))
    return (datasets.IterableDatasetDict if streaming else datasets.DatasetDict)(splits)


class _Rows:
    """Holds a task for `datasets`, which would otherwise copy and hash it whole."""

    def __init__(self, task: Task, split: str) -> None:
        self.task, self.split = task, split

    def __deepcopy__(self, _: object) -> "_Rows":
        return self

    def __call__(self) -> Iterator[Row]:
        return self.task.rows(self.split, 0, self.task.splits[self.split])


def _streamed(task: Task, split: str) -> Any:
    import datasets

    from longneedle.store.parquet import arrow_schema

    features = datasets.Features.from_arrow_schema(arrow_schema(task.columns))
    return datasets.IterableDataset.from_generator(
        _Rows(task, split), features=features, split=datasets.NamedSplit(split)
    )


@cache
def _scratch() -> str:
    folder = tempfile.mkdtemp(prefix="longneedle-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _materialised(task: Task, split: str) -> Any:
    """Mapped from a temporary file. The cache of `datasets` is not used, so nothing goes stale."""
    import datasets
    import pyarrow as pa

    from longneedle.store.parquet import arrow_schema, batches

    schema = arrow_schema(task.columns)
    path = str(Path(tempfile.mkdtemp(dir=_scratch()), "rows.arrow"))
    digests: list[str] = []
    with pa.OSFile(path, "wb") as file, pa.ipc.new_stream(file, schema) as writer:
        for table in batches(_Rows(task, split)(), schema, digests):
            writer.write_table(table)
    return datasets.Dataset(
        datasets.table.MemoryMappedTable.from_file(path),
        split=datasets.NamedSplit(split),
        fingerprint=content_hash(digests),
    )
