"""How tokens are chosen and where a reply ends. A checkpoint's own settings play no part."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from longneedle.core.errors import LongneedleError, brief
from longneedle.core.rows import Status
from longneedle.models.base import checked_stop_strings
from longneedle.models.checkpoint.loading import Checkpoint
from longneedle.models.checkpoint.template_marks import TemplateMarks
from longneedle.scoring.reasoning import opens_reasoning, split_reasoning

# These tell a model how to begin, so they are the only settings taken from a checkpoint.
_START_TOKENS = ("bos_token_id", "decoder_start_token_id", "forced_bos_token_id")
# Settings that change even a greedy reply, each with the value at which it does nothing.
_NEUTRAL_VALUES = {
    "repetition_penalty": 1,
    "encoder_repetition_penalty": 1,
    "no_repeat_ngram_size": 0,
    "encoder_no_repeat_ngram_size": 0,
    "exponential_decay_length_penalty": None,
    "penalty_alpha": 0,
    "min_length": 0,
    "min_new_tokens": 0,
    "bad_words_ids": None,
    "suppress_tokens": None,
    "begin_suppress_tokens": None,
    "sequence_bias": None,
}


class Choices(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a user may ask for in `extra`. The defaults are greedy decoding."""

    temperature: Annotated[float, Meta(ge=0)] = 0.0
    top_p: Annotated[float, Meta(gt=0, le=1)] = 1.0
    top_k: Annotated[int, Meta(ge=0)] = 0
    min_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    seed: int = 0
    repetition_penalty: Annotated[float, Meta(gt=0)] = 1.0
    no_repeat_ngram_size: Annotated[int, Meta(ge=0)] = 0
    num_beams: Annotated[int, Meta(ge=1)] = 1
    stop: str | list[str] = []


def checked_choices(extra: Mapping[str, Any], stop: str | Sequence[str]) -> Choices:
    try:
        choices = msgspec.convert(dict(extra), Choices)
    except msgspec.ValidationError as error:
        names = ", ".join(Choices.__struct_fields__)
        raise LongneedleError(f"`extra=`: {brief(error)}. A local model takes {names}.") from None
    return msgspec.structs.replace(choices, stop=checked_stop_strings(stop or choices.stop))


class Decoding:
    def __init__(self, checkpoint: Checkpoint, choices: Choices) -> None:
        self.choices = choices
        self.end_tokens = _end_tokens(checkpoint)
        self._model = checkpoint.model
        self._tokenizer = checkpoint.tokenizer
        own_settings = checkpoint.model.generation_config
        self._start_tokens = {name: getattr(own_settings, name, None) for name in _START_TOKENS}
        self.ignored_settings = {
            name: getattr(own_settings, name)
            for name, neutral in _NEUTRAL_VALUES.items()
            if getattr(own_settings, name, None) not in (None, neutral, [])
        }

    @property
    def is_sampling(self) -> bool:
        return self.choices.temperature > 0

    @property
    def is_plain_greedy(self) -> bool:
        return self.choices == Choices(stop=self.choices.stop)

    def identity(self) -> dict[str, Any]:
        return {"do_sample": self.is_sampling, "use_cache": True, "end_tokens": self.end_tokens}

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        """Put our settings in the place of the model's, from which `generate` fills any gap."""
        holders = [part for part in self._model.modules() if "generation_config" in vars(part)]
        originals = [holder.generation_config for holder in holders]
        try:
            for holder in holders:
                holder.generation_config = self._generation_config()
            yield
        finally:
            for holder, original in zip(holders, originals, strict=True):
                holder.generation_config = original

    def has_ended(self, tokens: Sequence[int]) -> bool:
        """Whether a reply has just reached an end token or a stop string."""
        if tokens[-1] in self.end_tokens:
            return True
        if not self.choices.stop:
            return False
        # A token is at least one byte, so this many tokens hold any stop string.
        longest = max(len(stop.encode()) for stop in self.choices.stop)
        tail = self._tokenizer.decode(tokens[-longest - 1 :])
        return any(stop in tail for stop in self.choices.stop)

    def status(self, tokens: Sequence[int]) -> Status:
        return "ok" if self.has_ended(tokens) else "cut_off"

    def texts(
        self, prompt: str, tokens: Sequence[int], marks: TemplateMarks | None
    ) -> tuple[str, str]:
        """The reply and the reasoning before it.

        Special tokens are kept at first, since the marks around reasoning may be among them. A
        template may also have opened the reasoning in the prompt.
        """
        if tokens[-1] in self.end_tokens:
            tokens = tokens[:-1]
        written = self._before_stop(self._tokenizer.decode(tokens))
        by_template = marks.split(written) if marks else None
        text, reasoning = by_template or split_reasoning(opens_reasoning(prompt) + written)
        if text == written:
            return self._before_stop(self._tokenizer.decode(tokens, skip_special_tokens=True)), ""
        for special in self._tokenizer.all_special_tokens:
            text = text.replace(special, "")
        return text, reasoning

    def _before_stop(self, text: str) -> str:
        starts = [text.index(stop) for stop in self.choices.stop if stop in text]
        return text[: min(starts, default=len(text))]

    def _generation_config(self) -> Any:
        from transformers import GenerationConfig

        choices = self.choices
        sampling = {}
        if self.is_sampling:
            names = ("temperature", "top_p", "top_k", "min_p")
            sampling = {name: getattr(choices, name) for name in names}
        return GenerationConfig(
            do_sample=self.is_sampling,
            num_beams=choices.num_beams,
            repetition_penalty=choices.repetition_penalty,
            no_repeat_ngram_size=choices.no_repeat_ngram_size,
            use_cache=True,
            eos_token_id=self.end_tokens or None,
            pad_token_id=min(self.end_tokens, default=None),
            **self._start_tokens,
            **sampling,
        )


def _end_tokens(checkpoint: Checkpoint) -> list[int]:
    tokenizer = checkpoint.tokenizer
    config = checkpoint.model.config
    tokens = _as_set(tokenizer.eos_token_id)
    tokens |= _as_set(checkpoint.model.generation_config.eos_token_id)
    # A config may hold its class's default, which in this vocabulary is an ordinary piece of text.
    marks = {*tokenizer.all_special_ids, *tokenizer.get_added_vocab().values()}
    for part in (config, config.get_text_config()):
        tokens |= _as_set(getattr(part, "eos_token_id", None)) & marks
    return sorted(tokens)


def _as_set(tokens: int | Sequence[int] | None) -> set[int]:
    if tokens is None:
        return set()
    if isinstance(tokens, int):
        return {tokens}
    return set(tokens)
