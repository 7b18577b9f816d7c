"""Whatever a user passes as a model, made a `Backend`."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from longneedle.core.errors import LongneedleError
from longneedle.core.names import names_a_model
from longneedle.models.backend import Adaptation, Backend, Capabilities
from longneedle.models.base import Model, Reply, Request
from longneedle.models.checkpoint.loading import unwrapped
from longneedle.models.function import Function
from longneedle.models.transformers import Transformers

ModelLike = Model | Callable[..., Any] | str


def as_backend(model: ModelLike, batch_size: int | None = None) -> Backend:
    """Make a `Backend` of a `Model`, a `transformers` model or its name, or a function."""
    model = unwrapped(model)
    if isinstance(model, str | os.PathLike) or _is_from_transformers(model):
        return Transformers(model, batch_size=batch_size)
    if isinstance(model, Transformers) and batch_size:
        return model._with_batch_size(batch_size)
    if isinstance(model, Model) and batch_size:
        raise LongneedleError("`batch_size=` is for a plain function or a `transformers` model.")
    if isinstance(model, Backend):
        return model
    if isinstance(model, Model):
        return _PlainModel(model)
    if callable(model):
        return Function(model, batch_size=batch_size)
    raise LongneedleError(
        f"The model must be a function, a Model or a `transformers` model, not a "
        f"{type(model).__name__}. Wrap it in a function from messages to the reply's text."
    )


def as_probed_backend(model: ModelLike, batch_size: int | None) -> Backend:
    """A probe chooses each row from the replies so far, so it fills no batch unasked."""
    backend = as_backend(model, batch_size)
    if isinstance(backend, Transformers) and backend.batch_size is None:
        return backend._batching_only_one_context()
    return backend


def _is_from_transformers(model: object) -> bool:
    """Wrappers such as PEFT's are of another class, so a model is known by its config."""
    transformers = sys.modules.get("transformers")
    if transformers is None or not hasattr(model, "generate"):
        return False
    return isinstance(getattr(model, "config", None), transformers.PretrainedConfig)


class _PlainModel(Backend):
    """A `Model` that does not extend `Backend`.

    Release 0.2 used such a model's `window`, `tokenizer`, `check` and `notes` if it had them, so
    they are read here, and nowhere else.
    """

    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def identity(self) -> Mapping[str, Any]:
        return self._model.identity

    @property
    def capabilities(self) -> Capabilities:
        tokenizer = getattr(self._model, "tokenizer", None)
        if tokenizer is None and names_a_model(self.name):
            tokenizer = self.name
        return Capabilities(
            window=getattr(self._model, "window", None),
            tokenizer=tokenizer,
            chat=self.identity.get("mode") == "chat",
            template_options=self.identity.get("template_options") or {},
        )

    def replies(self, requests: Iterator[Request]) -> Iterator[Reply]:
        return self._model.replies(requests)

    def check(self, request: Request) -> None:
        own_check = getattr(self._model, "check", None)
        if own_check:
            own_check(request)

    def adaptations(self) -> Sequence[Adaptation]:
        return [Adaptation(note) for note in getattr(self._model, "notes", ())]
