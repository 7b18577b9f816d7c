"""A cache that keeps every position, in sliding layers too, and grows in place.

The cache of `transformers` is copied whole for each new token, which for a long prompt takes
longer than the token itself. This module needs `transformers`, so import it only when it is used.
"""

import copy
from typing import Any

from transformers import DynamicCache, DynamicLayer

_SPARE_TOKENS = 256


class _RoomyLayer(DynamicLayer):
    """Its keys and values are the beginnings of longer tensors, whose rest is free."""

    keys: Any
    values: Any
    _whole_keys: Any = None
    _whole_values: Any = None

    def update(self, key_states: Any, value_states: Any, *args: Any, **kwargs: Any) -> Any:
        start = self.get_seq_length()
        stop = start + key_states.shape[-2]
        if start == 0:  # The base class notes the device and the type.
            super().update(key_states[..., :0, :], value_states[..., :0, :], *args, **kwargs)
        if self._whole_keys is None or self._whole_keys.shape[-2] < stop:
            self._whole_keys = _longer(self.keys, stop + _SPARE_TOKENS)
            self._whole_values = _longer(self.values, stop + _SPARE_TOKENS)
        self._whole_keys[..., start:stop, :] = key_states
        self._whole_values[..., start:stop, :] = value_states
        self.keys = self._whole_keys[..., :stop, :]
        self.values = self._whole_values[..., :stop, :]
        return self.keys, self.values

    def hold(self, keys: Any, values: Any) -> None:
        """Take these states, which may be another layer's too, and so are never written to."""
        self.keys = keys
        self.values = values
        self._whole_keys = None
        self._whole_values = None

    def batch_select_indices(self, indices: Any) -> None:
        self.hold(self.keys[indices], self.values[indices])


def _longer(states: Any, tokens: int) -> Any:
    rows, heads, length, size = states.shape
    longer = states.new_empty(rows, heads, tokens, size)
    longer[..., :length, :] = states
    return longer


def new_cache() -> Any:
    cache = DynamicCache()
    cache.layer_class_to_replicate = _RoomyLayer
    return cache


def first_tokens(cache: Any, count: int) -> Any:
    """A cache of only the first tokens. It shares their memory until it grows."""
    shorter = copy.copy(cache)
    shorter.layers = [copy.copy(layer) for layer in cache.layers]
    for layer in shorter.layers:
        layer.hold(layer.keys[..., :count, :], layer.values[..., :count, :])
    return shorter
