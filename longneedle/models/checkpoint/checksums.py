"""Checksums of all that makes a checkpoint, since one that is edited or trained keeps its name."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import xxhash

from longneedle.core.hashing import short_checksum
from longneedle.models.checkpoint.loading import Checkpoint

# These keys of a config change with where and how it was loaded, and change no reply.
_INCIDENTAL_KEYS = (
    "_name_or_path",
    "architectures",
    "base_model_name_or_path",
    "dtype",
    "inference_mode",
    "peft_version",
    "torch_dtype",
    "transformers_version",
    "use_cache",
)
_BYTES_AT_A_TIME = 2**26  # This much of a tensor is copied from its device at once.


def checksum_of_config(model: Any) -> str:
    adapters = getattr(model, "peft_config", None) or {}
    configs = {name: adapter.to_dict() for name, adapter in adapters.items()}
    return _checksum_of_json([model.config.to_diff_dict(), configs])


def checksum_of_template(template_holder: Any) -> str:
    return _checksum_of_json(getattr(template_holder, "chat_template", None))


def checksum_of_tokenizer(checkpoint: Checkpoint) -> str:
    """It covers the processor of pages too."""
    tokenizer = checkpoint.tokenizer
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None:
        rules = json.dumps(sorted(tokenizer.get_vocab().items()), default=repr)
    else:
        # Padding and truncation come before the added tokens, and are what the last call set.
        rules = backend.to_str().partition('"added_tokens"')[2]
    image_processor = getattr(checkpoint.processor, "image_processor", None)
    page_settings = image_processor.to_dict() if image_processor else None
    return _checksum_of_json([short_checksum(rules), tokenizer.bos_token, page_settings])


def checksum_of_weights(model: Any) -> str:
    """Every byte counts. xxHash reads them as fast as memory gives them."""
    import torch

    digest = xxhash.xxh3_64()
    seen: dict[int, Any] = {}  # Tied weights are read once.
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        for module in model.modules():
            with _with_offloaded_weights(module):
                own = _own_state(module)
                pieces = _pieces_of([value for value in own if id(value) not in seen])
                for piece_digest in threads.map(_digest_of_piece, pieces):
                    digest.update(piece_digest)
            seen |= {id(weight): weight for weight in module.parameters(recurse=False)}
    return digest.hexdigest()


def _own_state(module: Any) -> list[Any]:
    """What a module would save, with a quantiser's scales, and without caches such as rope's."""
    state: dict[str, Any] = {}
    module._save_to_state_dict(state, prefix="", keep_vars=True)
    return list(state.values())


def _with_offloaded_weights(module: Any) -> contextlib.AbstractContextManager[Any]:
    if not any(weight.is_meta for weight in module.parameters(recurse=False)):
        return contextlib.nullcontext()
    from accelerate.utils import align_module_device

    return align_module_device(module, "cpu")


def _pieces_of(value: Any) -> Iterator[Any]:
    """The bytes of all the tensors in a value."""
    import torch

    if hasattr(value, "__tensor_flatten__"):  # torchao's quantised tensors are made of plain ones.
        value = [getattr(value, name) for name in value.__tensor_flatten__()[0]]
    if isinstance(value, list | tuple):
        for item in value:
            yield from _pieces_of(item)
    elif isinstance(value, torch.Tensor) and value.numel() and not value.is_meta:
        plain = value.dequantize() if value.is_quantized else value.detach()
        yield from plain.contiguous().reshape(-1).view(torch.uint8).split(_BYTES_AT_A_TIME)


def _digest_of_piece(piece: Any) -> bytes:
    return xxhash.xxh3_128_digest(piece.cpu().numpy())


def _checksum_of_json(value: Any) -> str:
    return short_checksum(json.dumps(_without_incidentals(value), sort_keys=True, default=str))


def _without_incidentals(value: Any) -> Any:
    if isinstance(value, Mapping):
        kept = {str(key): item for key, item in value.items() if key not in _INCIDENTAL_KEYS}
        return {key: _without_incidentals(item) for key, item in kept.items()}
    if isinstance(value, set):
        return sorted(map(str, value))
    if isinstance(value, list | tuple):
        return list(map(_without_incidentals, value))
    return value
