"""A request as a model's inputs: through its template, and its tokenizer or processor."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from longneedle.core.errors import LongneedleError, brief
from longneedle.models.base import Request, cannot_carry_images
from longneedle.models.checkpoint.loading import Checkpoint
from longneedle.models.checkpoint.template_marks import TemplateMarks, marks_in_template
from longneedle.render.visual_tokens import check_processor_options
from longneedle.scoring.reasoning import opens_reasoning, split_reasoning
from longneedle.text.chat import ChatTemplate

_INPUTS_BY_TOKEN = ("input_ids", "attention_mask", "token_type_ids", "mm_token_type_ids")


@dataclass(eq=False)
class Prompt:
    request: Request
    text: str
    inputs: Mapping[str, Any]  # Tensors, each for a batch of one.

    @property
    def size(self) -> int:
        return self.tokens.shape[1]

    @property
    def tokens(self) -> Any:
        return self.inputs["input_ids"]

    @property
    def inputs_by_token(self) -> dict[str, Any]:
        """The inputs that have a value for each token, and so are not those of the pages."""
        return {name: self.inputs[name] for name in _INPUTS_BY_TOKEN if name in self.inputs}

    @property
    def room(self) -> int:
        return self.request.max_new_tokens


def common_length(prompts: Sequence[Prompt]) -> int:
    """How many tokens all these prompts begin with."""
    length = min(prompt.size for prompt in prompts)
    for prompt in prompts[1:]:
        differences = (prompt.tokens[0, :length] != prompts[0].tokens[0, :length]).nonzero()
        if len(differences):
            length = int(differences[0])
    return length


class Prompter:
    def __init__(
        self,
        checkpoint: Checkpoint,
        mode: str,
        template_options: Mapping[str, Any],
        processor_options: Mapping[str, Any],
    ) -> None:
        self._checkpoint = checkpoint
        self._template_options = template_options
        self._processor_options = processor_options
        # The template is the processor's, or else the tokenizer's.
        self.template_holder = checkpoint.tokenizer
        if getattr(checkpoint.processor, "chat_template", None):
            self.template_holder = checkpoint.processor
        self.chat = mode == "chat" and bool(getattr(self.template_holder, "chat_template", None))
        self._marks = marks_in_template(self._templated) if self.chat else None
        if checkpoint.processor is not None:
            check_processor_options(checkpoint.processor, processor_options)
        elif processor_options:
            raise LongneedleError("This model has no processor. Leave out its options.")

    def encode(self, request: Request) -> Prompt:
        if request.has_images and self._checkpoint.processor is None:
            raise cannot_carry_images(self._checkpoint.why_no_pages)
        text = self._text(request)
        if request.has_images:
            return Prompt(request, text, self._inputs_with_pages(request, text))
        encoded = self._checkpoint.tokenizer(
            text,
            add_special_tokens=self._adds_special_tokens(text),
            truncation=False,
            return_tensors="pt",
            verbose=False,
        )
        names = [name for name in ("input_ids", "attention_mask") if name in encoded]
        return Prompt(request, text, {name: encoded[name] for name in names})

    def marks_for(self, request: Request) -> TemplateMarks | None:
        """The marks to look for in the reply. One that is prefilled starts with its answer."""
        if request.prefill and request.answer_prefix:
            return None
        return self._marks

    def context_tokens(self, prompt: Prompt) -> int:
        """How many of a text prompt's tokens surely come before its question."""
        start = prompt.text.rfind(prompt.request.question.strip())
        rest = self._checkpoint.tokenizer.encode(prompt.text[start:], add_special_tokens=False)
        return prompt.size - len(rest) - 1  # One token may hold text from both sides.

    def without_first_pages(self, prompt: Prompt, count: int) -> Prompt:
        """A prompt of only the later pages, for a model that has read the first already."""
        pages = [{"type": "image", "image": page} for page in prompt.request.pages[count:]]
        messages = [{"role": "user", "content": pages or "none"}]
        return self.encode(Request(prompt.request.id, messages, prompt.room))

    def _text(self, request: Request) -> str:
        if not self.chat:
            return request.as_one_text("A model with no chat template") + request.answer_prefix
        try:
            text = self._templated(request.messages)
        except Exception as error:  # A template is a program, and can fail in any way.
            raise LongneedleError(
                f"The chat template refuses {request.id}: {brief(error)}. If it wants turns to "
                "alternate, add `join_user_turns=True`."
            ) from None
        if request.prefill and request.answer_prefix:
            return text + self._end_of_open_reasoning(text) + request.answer_prefix
        return text

    def _end_of_open_reasoning(self, prompt: str) -> str:
        """What closes the reasoning that a template has opened, so that an answer can follow."""
        if self._marks and not self._marks.opening:
            return self._marks.closing
        return _guessed_closing(prompt)

    def _templated(self, messages: Sequence[Mapping[str, Any]], opens_turn: bool = True) -> str:
        source = self.template_holder.chat_template
        # A vision model's template may take lists of parts only, and drop a plain text.
        if self._checkpoint.can_see and isinstance(source, str):
            named_tokens = self._checkpoint.tokenizer.special_tokens_map.items()
            tokens = {name: token for name, token in named_tokens if isinstance(token, str)}
            messages = ChatTemplate(source, tokens).shaped(messages)
        return self.template_holder.apply_chat_template(
            list(messages),
            tokenize=False,
            add_generation_prompt=opens_turn,
            **self._template_options,
        )

    def _adds_special_tokens(self, text: str) -> bool:
        """A tokenizer's template writes its own start token. A processor's may leave it out."""
        if not self.chat:
            return True
        if self._checkpoint.processor is None:
            return False
        start = self._checkpoint.tokenizer.bos_token
        return not (start and text.startswith(start))

    def _inputs_with_pages(self, request: Request, text: str) -> Mapping[str, Any]:
        from PIL import Image

        pages = [Image.open(io.BytesIO(page)).convert("RGB") for page in request.pages]
        try:
            return self._checkpoint.processor(
                text=[text],
                images=[pages],
                add_special_tokens=self._adds_special_tokens(text),
                return_tensors="pt",
                **self._processor_options,
            )
        except Exception as error:  # Each processor has errors of its own.
            raise LongneedleError(
                f"The processor refuses {request.id}: {brief(error)}. Check its options, or add "
                "`text_only=True`."
            ) from None


def _guessed_closing(prompt: str) -> str:
    """For a template that opens reasoning with a known mark, and never shows its end."""
    opening = opens_reasoning(prompt).strip()
    if not opening:
        return ""
    closing = f"{opening[0]}/{opening[1:]}"
    answer, _ = split_reasoning(f"{opening}{closing}answer")
    if answer != "answer":
        raise LongneedleError(
            f"The chat template opens the model's reasoning with {opening}, so `prefill=True` "
            "would put the answer's first words inside it. Leave that out, or turn reasoning off "
            "with a template option."
        )
    return f"\n{closing}\n\n"
