"""Loads and scores a longneedle export for lm-evaluation-harness."""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

import datasets

HERE = Path(__file__).parent
sys.path.append(str(HERE))
rules = importlib.import_module("longneedle_rules")


def load(config: str, window: int, max_length: int | None = None, **model: Any) -> Any:
    """The harness passes the model's arguments here too, so its window can be checked."""
    if max_length is None:
        raise ValueError(
            f"{config} needs max_length={window} or more in --model_args. Some models default to "
            "2,048, and the harness cuts longer prompts from the left."
        )
    if int(max_length) < window:
        raise ValueError(f"{config} needs max_length={window}; {max_length} would cut its prompts.")
    with (HERE / f"{config}.jsonl").open("rb") as file:
        documents = list(map(json.loads, file))
    if model.get("tokenized_requests") is not False:
        _check_with_the_models_tokenizer(config, documents, int(max_length), model)
    return datasets.DatasetDict(test=datasets.Dataset.from_list(documents))


def _check_with_the_models_tokenizer(
    config: str, documents: list[dict[str, Any]], max_length: int, model: dict[str, Any]
) -> None:
    """The harness counts with that one, which may need more tokens than the build's."""
    if not (name := model.get("tokenizer") or model.get("pretrained") or model.get("model")):
        return
    try:
        import transformers

        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    except Exception:  # Not a name that `transformers` knows.
        raise ValueError(
            f"Cannot count {config} with the tokenizer of {name}, so the harness may cut its "
            "prompts unseen. Name a tokenizer of `transformers` with tokenizer=, or for a server "
            "add tokenized_requests=False,tokenizer_backend=None."
        ) from None
    needed = max(
        len(tokenizer(d["system"] + d["prompt"]).input_ids) + d["max_new_tokens"] for d in documents
    )
    if needed > max_length:
        raise ValueError(
            f"With the tokenizer of {name}, {config} needs max_length={needed} and room for any "
            f"chat template; {max_length} would cut its prompts."
        )


def process_results(doc: dict[str, Any], results: list[str]) -> dict[str, float]:
    rule = getattr(rules, doc["metric"])
    return {"score": rule(results[0], doc["answers"], **json.loads(doc["metric_kwargs"]))}
