"""A model's window, read from its config as `transformers` and vLLM read it."""

from collections.abc import Mapping
from typing import Any

# Families of models state their limit under different names.
_LENGTH_KEYS = (
    "max_position_embeddings",
    "n_positions",
    "max_seq_len",
    "seq_length",
    "max_sequence_length",
    "max_seq_length",
    "seq_len",
)


def window_of(config: Any) -> int | None:
    """None for a model with no limit, such as a recurrent one."""
    config = config.get_text_config()
    # Cohere's models state a short limit of positions, and their real one here.
    if getattr(config, "model_max_length", None):
        return config.model_max_length
    lengths = [getattr(config, key, None) for key in _LENGTH_KEYS]
    stated = min((length for length in lengths if length and length > 0), default=None)
    # Gemma 3's stated length includes its factor.
    if stated is None or "gemma3" in config.model_type:
        return stated
    return max((_stretched(stated, rope) for rope in ropes_of(config)), default=stated)


def ropes_of(config: Any) -> list[Mapping[str, Any]]:
    """The rope settings, of which a model may have one for each type of layer."""
    rope = getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None)
    if not isinstance(rope, Mapping):
        return []
    by_layer_type = [value for value in rope.values() if isinstance(value, Mapping)]
    return by_layer_type or [rope]


def rope_type(rope: Mapping[str, Any]) -> str:
    return rope.get("rope_type") or rope.get("type") or "default"


def _stretched(stated: int, rope: Mapping[str, Any]) -> int:
    factor = rope.get("factor") or 1
    if rope_type(rope) in ("linear", "dynamic"):
        return int(stated * factor)
    if "yarn" in rope_type(rope):
        trained = rope.get("original_max_position_embeddings") or stated
        return max(stated, int(trained * factor))
    # With llama3 and longrope, the stated length is the stretched one.
    return stated
