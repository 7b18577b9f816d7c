"""Loads and scores a longneedle export for lm-evaluation-harness."""

import importlib
import json
import logging
import sys
from pathlib import Path
from typing import Any

import datasets

HERE = Path(__file__).parent
sys.path.append(str(HERE))
rules = importlib.import_module("longneedle_rules")


def load(config: str, window: int, max_length: int | None = None, **_: Any) -> Any:
    """The harness passes the model's arguments here too, so its window can be checked."""
    if max_length is None:
        logging.getLogger("lm_eval").warning(
            f"{config} needs about {window} tokens. Set max_length in --model_args: some models "
            "default to 2,048, and the harness cuts longer prompts from the left."
        )
    elif int(max_length) < window:
        raise ValueError(f"{config} needs max_length={window}; {max_length} would cut its prompts.")
    with (HERE / f"{config}.jsonl").open("rb") as file:
        return datasets.DatasetDict(test=datasets.Dataset.from_list(list(map(json.loads, file))))


def process_results(doc: dict[str, Any], results: list[str]) -> dict[str, float]:
    rule = getattr(rules, doc["metric"])
    return {"score": rule(results[0], doc["answers"], **json.loads(doc["metric_kwargs"]))}
