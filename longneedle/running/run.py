"""`run`: asks a model for the rows that a run folder still lacks, and scores them all."""

import contextlib
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from longneedle.models.adapting import ModelLike, as_backend
from longneedle.models.asking import Asking
from longneedle.results.loading import held_in_memory
from longneedle.results.results import Results
from longneedle.results.run_folder import RunFolder
from longneedle.results.usage import Prices
from longneedle.running.job import prepare_job
from longneedle.running.setup import RunSetup

log = logging.getLogger("longneedle")


def run(
    dataset: Any,
    configs: str | Sequence[str] = "*",
    *,
    model: ModelLike,
    out: str | os.PathLike[str] | None = None,
    limit: int | None = None,
    window: int | None = None,
    max_new_tokens: int | None = None,
    prefill: bool = False,
    text_only: bool = False,
    join_user_turns: bool = False,
    batch_size: int | None = None,
    price: Prices | None = None,
    same_model: bool = False,
) -> Results:
    """Ask a model for a dataset's rows, and score its replies.

    Args:
        dataset: A folder, a URL, a Hub id or a `datasets.Dataset`.
        configs: A name, a glob or a list of them.
        model: One of `longneedle.models`, a `transformers` model or its name, or a function from
            `messages` to the reply's text.
        out: A folder that keeps the replies. Only the rows that it lacks are asked.
        limit: How many rows of each config to ask, spread over its grid.
        window: Rows that need more tokens than this, with their reply, are not sent.
        max_new_tokens: The room for every reply, in place of each row's own.
        prefill: Open the model's turn with the row's `answer_prefix`.
        text_only: Send a drawn row's text in place of its pages.
        join_user_turns: Join user turns that follow each other, for templates that refuse them.
        batch_size: For a function: give it lists of up to this many chats. For a `transformers`
            model: the most rows that are decoded together.
        price: Of a million prompt, reply and cached tokens, for the cost in `summary["usage"]`.
        same_model: Go on from the replies in `out`, though nothing shows that they are this
            model's. Its generation settings and the rows must still be the same.

    Returns:
        The scored rows, with their `summary`.

    Raises:
        LongneedleError: If `out` may hold another model's replies, or requests keep failing.
    """
    asking = Asking(
        text_only=text_only,
        max_new_tokens=max_new_tokens,
        prefill=prefill,
        join_user_turns=join_user_turns,
    )
    backend = as_backend(model, batch_size)
    with folder_or_temporary(out) as folder:
        setup = RunSetup(backend, asking, RunFolder(folder), same_model)
        job = prepare_job(setup, dataset, configs, limit=limit, window=window, price=price)
        job.run()
        return held_in_memory(job.results())


@contextlib.contextmanager
def folder_or_temporary(out: str | os.PathLike[str] | None) -> Iterator[str | os.PathLike[str]]:
    """A temporary folder is kept only if the run fails, so that no reply is lost."""
    if out is not None:
        yield out
        return
    folder = tempfile.mkdtemp(prefix="longneedle-run-")
    try:
        yield folder
    except BaseException:
        if any(RunFolder(folder).each_reply()):
            log.warning(
                f"The replies so far are kept. To go on from them, pass out={folder!r}, and "
                "same_model=True."
            )
        else:
            shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)
