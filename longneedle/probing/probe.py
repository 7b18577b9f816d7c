"""`probe`: a model's effective length, or a regression between two models, from few rows."""

import os
from collections.abc import Sequence
from typing import Any

from longneedle.authoring.suite import Suite
from longneedle.models.adapting import ModelLike, as_probed_backend
from longneedle.probing.job import Tokens, prepare_probe
from longneedle.results.loading import held_in_memory
from longneedle.results.results import Results
from longneedle.running.run import folder_or_temporary


def probe(
    model: ModelLike,
    suite: str | Suite = "ruler",
    *,
    tasks: str | Sequence[str] | None = None,
    max_length: Tokens = "128k",
    tolerance: float = 2,
    budget: Tokens | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Results:
    """Find a model's effective length, asking only as many rows as it takes to be sure.

    Args:
        model: Whatever `run` takes as a model.
        suite: A suite's name, or a `Suite`.
        tasks: A glob or a list of them. The default is the suite's own choice.
        max_length: The longest length to try, as a number of tokens or as text such as "128k".
        tolerance: The answer is right to within this many points, with 95% confidence.
        budget: The most prompt tokens to send, such as "20m".
        out: A folder that keeps the replies, so that a stopped probe can go on.
        **options: The options of `run` and of `generate`, and these:
            `min_length`: the shortest length to try;
            `threshold`: the score that a length must beat, in points;
            `against`: a second model, to tell instead whether that one is worse;
            `length`: the length at which to compare the two.

    Returns:
        The scored rows. The answer is in `summary["probe"]`; see docs/reference/probe.md.

    Raises:
        LongneedleError: If the suite has no lengths, or no threshold of its own and none is given.
    """
    batch_size = options.pop("batch_size", None)
    against = options.pop("against", None)
    given = [model] if against is None else [model, against]
    models = [as_probed_backend(each, batch_size) for each in given]
    options |= {"tasks": tasks, "max_length": max_length, "tolerance": tolerance, "budget": budget}
    job = prepare_probe(models, suite, options, out)
    with folder_or_temporary(out) as folder:
        job.run(folder)
        return held_in_memory(job.results(folder))
