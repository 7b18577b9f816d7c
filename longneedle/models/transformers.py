"""A `transformers` model in this process."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any

from longneedle.core.errors import LongneedleError, brief, require
from longneedle.models.base import Reply, Request
from longneedle.scoring.reasoning import opens_reasoning, split_reasoning

_VALUES_SAMPLED = 64


class Transformers:
    """Decodes greedily on the model's own device, and never truncates a prompt.

    `model` is a Hub id, a folder or a loaded model. One with no chat template, or any with
    `mode="completion"`, continues from the row's `answer_prefix`. A prompt that does not fit
    `window` with its reply is `too_long`; the default is the model's own limit.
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
    ) -> None:
        self._torch, library = (
            require("torch", "transformers"),
            require("transformers", "transformers"),
        )
        given = isinstance(model, str | os.PathLike)
        origin = os.fspath(model) if given else getattr(model, "name_or_path", "")
        if not given and not hasattr(model, "generate"):
            raise LongneedleError(f"A {type(model).__name__} is not a `transformers` model.")
        if tokenizer is None and not origin:
            raise LongneedleError(
                "This model has no name to find its tokenizer by. Pass `tokenizer`."
            )
        try:
            if tokenizer is None or isinstance(tokenizer, str | os.PathLike):
                tokenizer = library.AutoTokenizer.from_pretrained(tokenizer or origin)
            if given:
                model = _load(library, origin)
        except Exception as error:  # `transformers` and the Hub's client have many.
            raise LongneedleError(
                f"Cannot load {origin} with transformers: {brief(error)}. Check the name, or add "
                "--api-url if a server has this model."
            ) from None
        self.model, self.tokenizer = model, tokenizer
        self._name, self._options = (
            name or origin or type(model).__name__,
            dict(template_options or {}),
        )
        self.chat = mode == "chat" and bool(getattr(tokenizer, "chat_template", None))
        self.window = window or _own_window(model.config)

    @property
    def identity(self) -> Mapping[str, Any]:
        # A checkpoint in training keeps its name, so some of its weights are recorded too.
        weights = hashlib.sha256()
        for parameter in self.model.parameters():
            if parameter.device.type != "meta":
                flat = parameter.detach().flatten()
                sampled = flat[:: max(len(flat) // _VALUES_SAMPLED, 1)]
                weights.update(str(sampled.float().tolist()).encode())
        return {
            "model": self._name,
            "backend": "transformers",
            "mode": "chat" if self.chat else "completion",
            "weights": weights.hexdigest()[:16],
            "template_options": self._options,
        }

    def replies(self, requests: Iterator[Request]) -> Iterator[Reply]:
        training = {module: module.training for module in self.model.modules()}
        self.model.eval()
        try:
            yield from map(self._reply, requests)
        finally:
            for module, was in training.items():
                module.training = was

    def _prompt(self, request: Request) -> str:
        if request.has_images or not self.chat:
            return request.as_one_text("This model") + request.answer_prefix
        try:
            text = self.tokenizer.apply_chat_template(
                list(request.messages), tokenize=False, add_generation_prompt=True, **self._options
            )
        except Exception as error:  # A template is a program, and can fail in any way.
            raise LongneedleError(
                f"The chat template refuses {request.id}: {brief(error)}. If it wants turns to "
                "alternate, add --join-user-turns."
            ) from None
        return text + (request.answer_prefix if request.prefill else "")

    def _reply(self, request: Request) -> Reply:
        began, prompt = time.monotonic(), self._prompt(request)
        encoded = self.tokenizer(
            prompt,
            add_special_tokens=not self.chat,
            truncation=False,
            return_tensors="pt",
            verbose=False,
        )
        size, room = encoded["input_ids"].shape[1], request.max_new_tokens
        if self.window and size + room > self.window:
            detail = (
                f"{size:,} tokens and {room:,} for the reply are over the window of {self.window:,}"
            )
            return Reply(request.id, "", "too_long", detail, size)
        inputs = {
            name: encoded[name].to(self.model.device)
            for name in ("input_ids", "attention_mask")
            if name in encoded
        }
        ends = self.model.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        try:
            with self._torch.no_grad():
                output = self.model.generate(
                    **inputs,
                    max_new_tokens=room,
                    do_sample=False,
                    num_beams=1,
                    pad_token_id=ends[0],
                )
        except self._torch.cuda.OutOfMemoryError:
            return Reply(request.id, "", "too_long", f"out of memory at {size:,} tokens", size)
        new = output[0, 1 if self.model.config.is_encoder_decoder else size :].tolist()
        text, reasoning = self._decoded(prompt, new)
        cut_off = len(new) >= room and new[-1] not in ends
        seconds = round(time.monotonic() - began, 3)
        return Reply(
            request.id, text, "cut_off" if cut_off else "ok", "", size, len(new), reasoning, seconds
        )

    def _decoded(self, prompt: str, tokens: list[int]) -> tuple[str, str]:
        """Reasoning's marks may be special tokens, and a template may have opened it already."""
        text, reasoning = split_reasoning(opens_reasoning(prompt) + self.tokenizer.decode(tokens))
        if not reasoning:
            return self.tokenizer.decode(tokens, skip_special_tokens=True), ""
        for special in self.tokenizer.all_special_tokens:
            text = text.replace(special, "")
        return text, reasoning


def _load(library: Any, name: str) -> Any:
    two_parts = library.AutoConfig.from_pretrained(name).is_encoder_decoder
    kind = library.AutoModelForSeq2SeqLM if two_parts else library.AutoModelForCausalLM
    return kind.from_pretrained(name, device_map="auto")


def _own_window(config: Any) -> int | None:
    config = config.get_text_config()
    window = getattr(config, "max_position_embeddings", None)
    scaling = getattr(config, "rope_scaling", None) or {}
    if window and scaling.get("factor"):  # A model may be stretched past the length in its config.
        trained = scaling.get("original_max_position_embeddings") or window
        return max(window, int(trained * scaling["factor"]))
    return window
