"""A `transformers` model in this process."""

import contextlib
import copy
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from longneedle.core.arguments import check_optional_count
from longneedle.models.backend import Backend, Capabilities
from longneedle.models.base import Reply, Request
from longneedle.models.checkpoint import checksums
from longneedle.models.checkpoint.answering import Answering
from longneedle.models.checkpoint.batches import DEFAULT_ROWS, Batches
from longneedle.models.checkpoint.decoding import Decoding, checked_choices
from longneedle.models.checkpoint.families import why_no_reuse
from longneedle.models.checkpoint.loading import load_checkpoint
from longneedle.models.checkpoint.prefix_cache import NoReuse, PrefixCache, prefix_cache_for
from longneedle.models.checkpoint.prompts import Prompter
from longneedle.models.checkpoint.window import window_of
from longneedle.models.generation import GenerationSettings, settings_of_request
from longneedle.render.visual_tokens import PageCounting

log = logging.getLogger("longneedle")

# These options of `from_pretrained` stay out of the identity. The type has a key of its own,
# tokens and proxies are secrets, and the others change no reply.
_UNRECORDED_OPTIONS = (
    "dtype",
    "torch_dtype",
    "token",
    "use_auth_token",
    "proxies",
    "trust_remote_code",
    "device_map",
    "max_memory",
    "offload_folder",
    "cache_dir",
    "local_files_only",
)


class Transformers(Backend):
    """A language or vision-language model of `transformers`. It never cuts a prompt.

    Decoding is greedy, whatever the checkpoint's `generation_config` says, unless `extra` is given.

    Args:
        model: A Hub id, a folder or a loaded model.
        tokenizer: A Hub id, a folder, a tokenizer or a processor. The default is the model's own.
        prefix_cache: Keep the last prompt's cache, and read only what the next one adds to it.
        name: What results and run folders call it. The default is where it was loaded from.
        mode: With "completion", or with a tokenizer that has no chat template, the model
            continues from the row's `answer_prefix`.
        window: A prompt that does not fit this many tokens with its reply is `too_long`. The
            default is the model's own limit.
        template_options: Keywords for the chat template.
        model_options: Keywords for `from_pretrained`, such as `dtype`, `attn_implementation`,
            `revision` and `trust_remote_code`. On a CPU, the default type is float32.
        processor_options: Keywords for the processor, such as `do_image_splitting`.
        extra: Other decoding: `temperature` with `top_p`, `top_k`, `min_p` and `seed`;
            `repetition_penalty`, `no_repeat_ngram_size` or `num_beams`.
        stop: Texts at which a reply ends.
        batch_size: The most rows that are decoded together. By default it follows their length.

    Raises:
        LongneedleError: If the model or its tokenizer cannot be loaded, or an option is wrong.
    """

    def __init__(
        self,
        model: Any,
        tokenizer: Any = None,
        *,
        prefix_cache: bool = True,
        name: str | None = None,
        mode: str = "chat",
        window: int | None = None,
        template_options: Mapping[str, Any] | None = None,
        model_options: Mapping[str, Any] | None = None,
        processor_options: Mapping[str, Any] | None = None,
        extra: Mapping[str, Any] | None = None,
        stop: str | Sequence[str] = (),
        batch_size: int | None = None,
    ) -> None:
        check_optional_count("batch_size", batch_size)
        choices = checked_choices(extra or {}, stop)
        self._template_options = dict(template_options or {})
        self._model_options = dict(model_options or {})
        self._processor_options = dict(processor_options or {})
        checkpoint = load_checkpoint(model, tokenizer, self._model_options)
        self._checkpoint = checkpoint
        self._prompter = Prompter(checkpoint, mode, self._template_options, self._processor_options)
        self._decoding = Decoding(checkpoint, choices)
        self._name = name or checkpoint.origin or type(checkpoint.model).__name__
        self.model = checkpoint.model
        self.tokenizer = checkpoint.tokenizer
        self.chat = self._prompter.chat
        self.window = window or window_of(self.model.config)
        self.batch_size = batch_size
        self._reuses_prefixes = prefix_cache
        self._answering = self._new_answering(batch_size)

    @property
    def identity(self) -> Mapping[str, Any]:
        options = self._model_options
        recorded = {name: options[name] for name in options if name not in _UNRECORDED_OPTIONS}
        return {
            "model": self._name,
            "backend": "transformers",
            "mode": self.generation.mode,
            "dtype": str(self.model.dtype).removeprefix("torch."),
            "config": checksums.checksum_of_config(self.model),
            "chat_template": checksums.checksum_of_template(self._prompter.template_holder),
            "tokenizer": checksums.checksum_of_tokenizer(self._checkpoint),
            "weights": checksums.checksum_of_weights(self.model),
            "model_options": msgspec.to_builtins(recorded, enc_hook=str),
            "template_options": self._template_options,
            "processor_options": msgspec.to_builtins(self._processor_options, enc_hook=str),
            "extra": msgspec.to_builtins(self._decoding.choices),
            "decoding": self._decoding.identity(),
        }

    @property
    def name(self) -> str:
        return self._name

    @property
    def generation(self) -> GenerationSettings:
        fields = msgspec.to_builtins(self._decoding.choices)
        if self._template_options:
            fields["chat_template_kwargs"] = self._template_options
        return settings_of_request("chat" if self.chat else "completion", fields)

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            window=self.window,
            tokenizer=self._prompter.template_holder,
            takes_images=self._checkpoint.processor is not None,
            chat=self.chat,
            template_options=self._template_options,
            page_counting=self._page_counting(),
            ignored_decoding=self._decoding.ignored_settings,
            prefix_caching="last prompt" if self._reuses_prefixes else "none",
        )

    def check(self, request: Request) -> None:
        self._prompter.encode(request)
        reason = self._answering.why_alone(request)
        if reason and (self.batch_size or 1) > 1:
            log.warning(f"Rows like {request.id} go one at a time, since {reason}.")

    def replies(self, requests: Iterator[Request]) -> Iterator[Reply]:
        try:
            yield from self._replies_keeping_the_cache(requests)
        finally:  # The weights may be trained before the next call.
            self._answering.prefix_cache.forget()

    def _replies_keeping_the_cache(self, requests: Iterator[Request]) -> Iterator[Reply]:
        with _evaluating(self.model), self._decoding.in_force():
            yield from self._answering.replies(requests, self.window)

    def _with_batch_size(self, batch_size: int) -> "Transformers":
        check_optional_count("batch_size", batch_size)
        twin = copy.copy(self)
        twin.batch_size = batch_size
        twin._answering = twin._new_answering(batch_size)
        return twin

    def _batching_only_one_context(self) -> "Transformers":
        twin = copy.copy(self)
        twin._answering = twin._new_answering(batch_size=1)
        return twin

    def _new_answering(self, batch_size: int | None) -> Answering:
        prefix_cache: PrefixCache = NoReuse(self.model)
        if self._reuses_prefixes:
            reason = why_no_reuse(self.model, self._decoding)
            prefix_cache = prefix_cache_for(self.model, self._prompter, reason)
        batches = Batches(batch_size, self.model)
        most_questions = self.batch_size or DEFAULT_ROWS
        return Answering(
            self.model, self._prompter, self._decoding, prefix_cache, batches, most_questions
        )

    def _page_counting(self) -> PageCounting | None:
        if not self._checkpoint.processor_name:
            return None
        return PageCounting(self._checkpoint.processor_name, self._processor_options)


@contextlib.contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    """A model that is being trained goes back to training afterwards."""
    was_training = {module: module.training for module in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for module, training in was_training.items():
            module.training = training
