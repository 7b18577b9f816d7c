"""A checksum of some of a model's weights, since a checkpoint in training keeps its name."""

import hashlib
from typing import Any

_VALUES_SAMPLED = 64  # Of each weight tensor.


def checksum_of_weights(model: Any, was_loaded_by_name: bool) -> str:
    parameters = list(model.parameters())
    if was_loaded_by_name and _has_a_text_only_class(model):
        # Releases 0.1 and 0.2 loaded that class, and their run folders hold its checksum.
        parts = [model.get_decoder(), model.get_output_embeddings()]
        parameters = list(dict.fromkeys(weight for part in parts for weight in part.parameters()))
    digest = hashlib.sha256()
    for parameter in parameters:
        if parameter.device.type == "meta":  # Its values are offloaded to disk.
            continue
        values = parameter.detach().flatten()
        step = max(len(values) // _VALUES_SAMPLED, 1)
        digest.update(str(values[::step].float().tolist()).encode())
    return digest.hexdigest()[:16]


def _has_a_text_only_class(model: Any) -> bool:
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING

    if model.config.is_encoder_decoder or model.config.get_text_config() is model.config:
        return False
    return MODEL_FOR_CAUSAL_LM_MAPPING.get(type(model.config), type(model)) is not type(model)
