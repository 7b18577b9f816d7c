"""A `transformers` model in this process."""

import contextlib
import copy
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from longneedle.core.arguments import check_optional_count
from longneedle.models.backend import Backend, Capabilities
from longneedle.models.base import Reply, Request
from longneedle.models.checkpoint.batches import Batches
from longneedle.models.checkpoint.decoding import Decoding, checked_choices
from longneedle.models.checkpoint.generating import Generation, generate_alone
from longneedle.models.checkpoint.loading import load_checkpoint
from longneedle.models.checkpoint.lockstep import Lockstep, why_no_lockstep
from longneedle.models.checkpoint.prompts import Prompt, Prompter
from longneedle.models.checkpoint.weights import checksum_of_weights
from longneedle.models.checkpoint.window import window_of
from longneedle.render.visual_tokens import PageCounting

log = logging.getLogger("longneedle")

# These options of `from_pretrained` stay out of the identity. The type has a key of its own, a
# token is a secret, and the others change no reply.
_UNRECORDED_OPTIONS = (
    "dtype",
    "torch_dtype",
    "token",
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
        self._was_loaded_by_name = isinstance(model, str | os.PathLike)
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
        self._batches = self._new_batches()

    @property
    def identity(self) -> Mapping[str, Any]:
        options = self._model_options
        recorded = {name: options[name] for name in options if name not in _UNRECORDED_OPTIONS}
        return {
            "model": self._name,
            "backend": "transformers",
            "mode": "chat" if self.chat else "completion",
            "weights": checksum_of_weights(self.model, self._was_loaded_by_name),
            "dtype": str(self.model.dtype).removeprefix("torch."),
            "model_options": msgspec.to_builtins(recorded, enc_hook=str),
            "template_options": self._template_options,
            "processor_options": msgspec.to_builtins(self._processor_options, enc_hook=str),
            "extra": msgspec.to_builtins(self._decoding.choices),
            "decoding": self._decoding.identity(),
        }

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
        )

    def check(self, request: Request) -> None:
        self._prompter.encode(request)
        reason = self._why_alone(request)
        if reason and (self.batch_size or 1) > 1:
            log.warning(f"Rows like {request.id} go one at a time, since {reason}.")

    def replies(self, requests: Iterator[Request]) -> Iterator[Reply]:
        batches = self._batches
        batches.waiting.clear()  # An earlier call may have been cut short.
        with _evaluating(self.model), self._decoding.in_force():
            for request in requests:
                prompt = self._prompter.encode(request)
                if self.window and prompt.size + prompt.room > self.window:
                    yield _over_the_window(prompt, self.window)
                elif self._why_alone(request):
                    yield self._reply_alone(prompt)
                else:
                    batches.waiting.append(prompt)
                while batches.is_ready():
                    yield from self._replies_to_next_batch(batches)
            while batches.waiting:
                yield from self._replies_to_next_batch(batches)

    def _with_batch_size(self, batch_size: int) -> "Transformers":
        check_optional_count("batch_size", batch_size)
        twin = copy.copy(self)
        twin.batch_size = batch_size
        twin._batches = twin._new_batches()
        return twin

    def _new_batches(self) -> Batches:
        return Batches(self.batch_size, on_cpu=self.model.device.type == "cpu")

    def _page_counting(self) -> PageCounting | None:
        if not self._checkpoint.processor_name:
            return None
        return PageCounting(self._checkpoint.processor_name, self._processor_options)

    def _why_alone(self, request: Request) -> str | None:
        if request.has_images:
            return "they have pages"
        return why_no_lockstep(self.model, self._decoding)

    def _replies_to_next_batch(self, batches: Batches) -> Iterator[Reply]:
        batch = batches.take()
        if len(batch) == 1:
            yield self._reply_alone(batch[0])
            return
        unfinished = list(batch)
        try:
            for generation in Lockstep(self.model, self._decoding).generate(batch):
                unfinished.remove(generation.prompt)
                yield self._reply(generation)
        except (RuntimeError, MemoryError) as error:
            if not _is_out_of_memory(error):
                raise
            log.warning(f"Memory ran out on a batch of {len(batch)}, so batches are halved.")
            batches.halve(batch, unfinished)

    def _reply_alone(self, prompt: Prompt) -> Reply:
        try:
            return self._reply(generate_alone(self.model, self._decoding, prompt))
        except (RuntimeError, MemoryError) as error:
            if not _is_out_of_memory(error):
                raise
            detail = f"out of memory at {prompt.size:,} tokens"
            return Reply(prompt.request.id, "", "too_long", detail, prompt.size)

    def _reply(self, generation: Generation) -> Reply:
        prompt = generation.prompt
        text, reasoning = self._decoding.texts(prompt.text, generation.tokens)
        return Reply(
            id=prompt.request.id,
            prediction=text,
            status=self._decoding.status(generation.tokens),
            prompt_tokens=prompt.size,
            completion_tokens=len(generation.tokens),
            reasoning=reasoning,
            seconds=round(generation.seconds, 3),
        )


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


def _over_the_window(prompt: Prompt, window: int) -> Reply:
    needed = f"{prompt.size:,} tokens and {prompt.room:,} for the reply"
    detail = f"{needed} are over the window of {window:,}"
    return Reply(prompt.request.id, "", "too_long", detail, prompt.size, window=window)


def _is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA's error has a class of its own. The CPU's and Apple's are known by their words."""
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return "out of memory" in str(error) or "can't allocate memory" in str(error)
