"""One copy of a model, inside a Ray actor."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from longneedle.core.errors import require
from longneedle.models.backend import Capabilities
from longneedle.models.base import Reply, Request
from longneedle.models.generation import GenerationSettings
from longneedle.models.transformers import Transformers


class Replica:
    def machine(self) -> str:
        import ray

        return ray.get_runtime_context().get_node_id()

    def load(
        self, model: str, options: Mapping[str, Any], threads: int
    ) -> tuple[Mapping[str, Any], GenerationSettings, Capabilities]:
        """Load the model, and give what it declares."""
        require("torch", "transformers").set_num_threads(threads)
        require("transformers", "transformers").logging.disable_progress_bar()
        self._model = Transformers(model, **options)
        capabilities = replace(self._model.capabilities, tokenizer=self._plain_tokenizer())
        return self._model.identity, self._model.generation, capabilities

    def check(self, request: Request) -> None:
        self._model.check(request)

    def replies(self, requests: list[Request]) -> Iterator[Reply]:
        # The next share may go on with this one's context, and nothing trains a replica meanwhile.
        yield from self._model._replies_keeping_the_cache(iter(requests))

    def _plain_tokenizer(self) -> SimpleNamespace:
        """What a build needs of the tokenizer. The caller may not have the code of its class."""
        tokenizer = self._model.tokenizer
        return SimpleNamespace(
            backend_tokenizer=getattr(tokenizer, "backend_tokenizer", None),
            special_tokens_map=dict(tokenizer.special_tokens_map),
            chat_template=getattr(self._model.capabilities.tokenizer, "chat_template", None),
        )
