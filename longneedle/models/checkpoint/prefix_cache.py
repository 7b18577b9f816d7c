"""The cache of the last prompt, from which the next one is read on."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from longneedle.models.checkpoint import families
from longneedle.models.checkpoint.attention import attending_with, causal_on_a_cpu, has_sdpa
from longneedle.models.checkpoint.forward import read
from longneedle.models.checkpoint.prompts import Prompt, Prompter, common_length

# A CPU reads fastest in pieces of this many tokens, whose states fit its own caches.
_PIECE = 1024
# Elsewhere, tokens that follow a cache need a mask, under which nothing is skipped for causality.
# Pieces skip most of that again, but a beginning that is less than this share still saves no time.
_LEAST_SHARE_UNDER_A_MASK = 0.25
_LEFT_TO_GENERATE = 8  # `generate` must read at least one token itself.


class Start(NamedTuple):
    """Where the reading of a prompt goes on."""

    inputs: Mapping[str, Any]  # The prompt's, less the pages that the cache holds.
    cache: Any = None  # None leaves it to the model to make one.
    cached_tokens: int = 0  # How many were read for an earlier prompt.


class PrefixCache:
    """What is kept between two prompts. This base keeps nothing, and reads each in full."""

    can_be_cut = False

    def __init__(self, model: Any) -> None:
        self._model = model

    def how_it_reads(self, prompt: Prompt) -> str | None:
        """What to tell a user whose rows share their context, if they get less than the most."""
        return None

    def expect(self, prompts: Sequence[Prompt]) -> None:
        """These prompts on one context come next."""

    def has_a_copy_for(self, prompt: Prompt) -> bool:
        """Whether the prompt goes on from a copied cache, which only `start` can give."""
        return False

    def start(self, prompt: Prompt) -> Start:
        """Give what `generate` is to go on from."""
        return Start(prompt.inputs)

    def take(self, prompt: Prompt, most: int) -> tuple[Any, int]:
        """A cache of up to `most` of a text prompt's first tokens, and their number."""
        from longneedle.models.checkpoint.roomy_cache import new_cache

        return new_cache(), 0

    def read(self, prompt: Prompt, cache: Any, start: int, stop: int) -> int | None:
        """Take a cache from `start` of a prompt's tokens to `stop`, and give the next token."""
        return read(self._model, prompt.tokens, cache, start, stop, piece=prompt.size)

    def keep(self, prompt: Prompt, cache: Any) -> None:
        """`cache` has read all of `prompt`, and maybe more."""

    def forget(self) -> None:
        """Free the memory."""


class NoReuse(PrefixCache):
    """`reason` says why, unless the user asked for it."""

    def __init__(self, model: Any, reason: str | None = None) -> None:
        super().__init__(model)
        self._reason = reason

    def how_it_reads(self, prompt: Prompt) -> str | None:
        if self._reason is None:
            return None
        return f"Rows on one context are each read in full, since {self._reason}."


class CutCache(PrefixCache):
    """For a model whose layers keep every position, so that its cache can be cut back anywhere."""

    can_be_cut = True

    def __init__(self, model: Any, prompter: Prompter) -> None:
        super().__init__(model)
        self._prompter = prompter
        self._prompt: Prompt | None = None
        self._cache: Any = None
        self._reuses_some_pages = model.config.model_type in families.FAMILIES_THAT_REUSE_SOME_PAGES
        reuses_all_pages = model.config.model_type in families.FAMILIES_THAT_REUSE_ALL_PAGES
        self._reuses_pages = self._reuses_some_pages or reuses_all_pages

    @property
    def _needs_a_mask(self) -> bool:
        """The model is asked each time, since its owner may move it between two runs."""
        return self._model.device.type != "cpu" or not has_sdpa(self._model)

    def how_it_reads(self, prompt: Prompt) -> str | None:
        if prompt.request.has_images and not self._reuses_pages:
            return _pages_are_read_in_full(self._model)
        return None

    def start(self, prompt: Prompt) -> Start:
        if prompt.request.has_images:
            return self._start_with_pages(prompt)
        cache, shared = self.take(prompt, prompt.size - 1)
        if shared or (prompt.size > _PIECE and not self._needs_a_mask):
            self.read(prompt, cache, shared, prompt.size - _LEFT_TO_GENERATE)
        return Start(prompt.inputs, cache, shared)

    def take(self, prompt: Prompt, most: int) -> tuple[Any, int]:
        shared = 0
        if self._prompt and not self._prompt.request.has_images:
            shared = min(common_length([self._prompt, prompt]), most)
        if self._needs_a_mask and shared < _LEAST_SHARE_UNDER_A_MASK * prompt.size:
            shared = 0
        _forget_places_of_pages(self._model)
        return self._cut_to(shared), shared

    def read(self, prompt: Prompt, cache: Any, start: int, stop: int) -> int | None:
        if self._needs_a_mask:
            piece = _PIECE if start else prompt.size
            return read(self._model, prompt.tokens, cache, start, stop, piece)
        with attending_with(causal_on_a_cpu, self._model):
            return read(self._model, prompt.tokens, cache, start, stop, _PIECE)

    def keep(self, prompt: Prompt, cache: Any) -> None:
        from longneedle.models.checkpoint.roomy_cache import first_tokens

        self._prompt = prompt
        self._cache = first_tokens(cache, prompt.size)

    def forget(self) -> None:
        self._prompt = None
        self._cache = None

    def _cut_to(self, tokens: int) -> Any:
        """The kept cache is let go, so that its memory is freed as the new one grows."""
        from longneedle.models.checkpoint.roomy_cache import first_tokens, new_cache

        cache = first_tokens(self._cache, tokens) if tokens else new_cache()
        self.forget()
        return cache

    def _start_with_pages(self, prompt: Prompt) -> Start:
        if not self._reuses_pages:
            self.forget()
            return Start(prompt.inputs)
        pages = self._pages_to_reuse(prompt)
        if self._prompt is None or not pages:
            return Start(prompt.inputs, self._cut_to(0))
        image_token = self._model.config.image_token_id
        places = (prompt.tokens[0] == image_token).nonzero().flatten().tolist()
        unread = self._prompter.without_first_pages(prompt, pages)
        first_unread = len(places) - int((unread.tokens == image_token).sum())
        shared = min(
            common_length([self._prompt, prompt]), [*places, prompt.size - 1][first_unread]
        )
        if shared <= places[first_unread - 1]:  # The text before the pages differs.
            return Start(prompt.inputs, self._cut_to(0))
        return Start({**unread.inputs, **prompt.inputs_by_token}, self._cut_to(shared), shared)

    def _pages_to_reuse(self, prompt: Prompt) -> int:
        kept = self._prompt.request.pages if self._prompt else []
        pages = prompt.request.pages
        if kept != pages and not self._reuses_some_pages:
            return 0
        are_equal = [one == other for one, other in zip(kept, pages, strict=False)]
        return [*are_equal, False].index(False)


class CopiedCache(PrefixCache):
    """For a model with sliding windows or recurrent layers, which forget what a cut would need."""

    def __init__(self, model: Any, prompter: Prompter) -> None:
        super().__init__(model)
        self._prompter = prompter
        self._tokens: Any = None  # Those that the copy has read, or is to read.
        self._copy: Any = None

    def how_it_reads(self, prompt: Prompt) -> str | None:
        if prompt.request.has_images:
            return _pages_are_read_in_full(self._model)
        return "The model's cache cannot be cut back, so a copy is kept at each context's end."

    def has_a_copy_for(self, prompt: Prompt) -> bool:
        if self._tokens is None or prompt.request.has_images:
            return False
        length = self._tokens.shape[1]
        return length < prompt.size and prompt.tokens[:, :length].equal(self._tokens)

    def expect(self, prompts: Sequence[Prompt]) -> None:
        first = prompts[0]
        if all(map(self.has_a_copy_for, prompts)):
            return
        self.forget()
        if len(prompts) > 1 and not first.request.has_images:
            length = min(common_length(prompts) - 1, self._prompter.context_tokens(first))
            self._tokens = first.tokens[:, :length] if length > 0 else None

    def start(self, prompt: Prompt) -> Start:
        if not self.has_a_copy_for(prompt):
            return Start(prompt.inputs)
        length = self._tokens.shape[1]
        cached_tokens = length
        if self._copy is None:
            cache = _own_cache(self._model)
            read(self._model, self._tokens, cache, 0, length, piece=length)
            self._copy = cache
            cached_tokens = 0
        _forget_places_of_pages(self._model)
        return Start(prompt.inputs, copy.deepcopy(self._copy), cached_tokens)

    def forget(self) -> None:
        self._tokens = None
        self._copy = None


def prefix_cache_for(model: Any, prompter: Prompter, reason: str | None) -> PrefixCache:
    """`reason` is why the model cannot go on from a cache, if it cannot."""
    from transformers import DynamicLayer

    if reason:
        return NoReuse(model, reason)
    if all(type(layer) is DynamicLayer for layer in _own_cache(model).layers):
        return CutCache(model, prompter)
    return CopiedCache(model, prompter)


def _own_cache(model: Any) -> Any:
    from transformers import DynamicCache

    return DynamicCache(config=model.config.get_text_config(decoder=True))


def _forget_places_of_pages(model: Any) -> None:
    """Qwen's vision models shift all that follows a cache by the last pages that they saw."""
    if hasattr(model.base_model, "rope_deltas"):
        model.base_model.rope_deltas = None


def _pages_are_read_in_full(model: Any) -> str:
    family = model.config.model_type
    return f"Pages are read in full for each row, since reusing them is not tested for {family}."
