"""Which models may batch their rows, or go on from a cache, and still give the same replies.

A few families pass every check of their interface, and yet reply otherwise. So only those are
listed for which a test shows the replies to be the same.
"""

import inspect
from typing import Any

from longneedle.models.checkpoint.decoding import Decoding
from longneedle.models.checkpoint.window import rope_type, ropes_of

BATCHED_FAMILIES = frozenset(
    "apertus cohere cohere2 deepseek_v2 deepseek_v3 ernie4_5 exaone4 gemma gemma2 gemma3 "
    "gemma3_text glm glm4 glm4_moe gpt2 gpt_neox gpt_oss granite granitemoe idefics3 internvl "
    "llama llava minimax_m2 ministral ministral3 mistral mistral3 mixtral nemotron olmo olmo2 "
    "olmo3 olmoe opt phi phi3 qwen2 qwen2_5_vl qwen2_moe qwen3 qwen3_moe qwen3_vl seed_oss smollm3 "
    "smolvlm stablelm starcoder2".split()
)
# These have recurrent layers, and go on from a cache. Mamba's own layers, which Jamba has too, give
# other replies when they do.
RECURRENT_FAMILIES = frozenset(
    "bamba falcon_h1 granitemoehybrid lfm2 nemotron_h qwen3_5 qwen3_5_moe qwen3_next".split()
)
# These go on from a cache that holds a row's first pages.
FAMILIES_THAT_REUSE_SOME_PAGES = frozenset(["idefics3", "llava", "smolvlm"])
# These place a page by all the pages before it, so they reuse all of a row's pages or none.
FAMILIES_THAT_REUSE_ALL_PAGES = frozenset(["qwen2_5_vl", "qwen3_vl"])
# Recurrent and vision models treat a given cache differently from one release to the next.
_TESTED_TRANSFORMERS = "5.27"


def why_no_lockstep(model: Any, decoding: Decoding) -> str | None:
    """Why a batch might not give the replies of one row at a time, or None if it does."""
    if not decoding.is_plain_greedy:
        return "decoding is not plain greedy"
    untested = _untested(model, BATCHED_FAMILIES)
    if untested:
        return f"batches are not tested for {untested}"
    if _has_changing_rope(model):
        return "the model's rope changes with the longest row of a batch"
    return None


def why_no_reuse(model: Any, decoding: Decoding) -> str | None:
    """Why going on from a cache might not give the reply of a full reading, or None if it does."""
    import transformers
    from packaging.version import Version

    if decoding.choices.num_beams > 1:
        return "each beam needs a cache of its own"
    untested = _untested(model, BATCHED_FAMILIES | RECURRENT_FAMILIES)
    if untested:
        return f"going on from a cache is not tested for {untested}"
    if _has_changing_rope(model):
        return "the model's rope changes with the length of a row"
    is_plain = not _untested(model, BATCHED_FAMILIES) and not hasattr(model.config, "vision_config")
    if not is_plain and Version(transformers.__version__) < Version(_TESTED_TRANSFORMERS):
        return f"this model's cache is tested only from transformers {_TESTED_TRANSFORMERS} on"
    return None


def _untested(model: Any, families: frozenset[str]) -> str | None:
    """What the model is, in words, if it is not of these families."""
    is_built_in = type(model).__module__.startswith("transformers.")
    if not is_built_in or "logits_to_keep" not in inspect.signature(model.forward).parameters:
        return f"a {type(model).__name__}"
    for model_type in (model.config.model_type, model.config.get_text_config().model_type):
        # A vision model's own text part is named after it, as qwen3_vl_text is.
        if model_type.removesuffix("_text") not in families:
            return f"{model_type} models"
    return None


def _has_changing_rope(model: Any) -> bool:
    ropes = ropes_of(model.config.get_text_config())
    return any(rope_type(rope) in ("dynamic", "longrope") for rope in ropes)
