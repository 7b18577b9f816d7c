"""The marks around a model's reasoning, as its own chat template writes them.

No list of such marks is ever complete, but a template that shows earlier reasoning has them.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

# From messages, and whether to open the model's turn, to the prompt's text.
Render = Callable[[Sequence[Mapping[str, Any]], bool], str]
_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_QUESTION = {"role": "user", "content": "The question"}
_THOUGHT = "The model's thought"
_ANSWER = "The model's answer"


class TemplateMarks(NamedTuple):
    opening: str  # It is empty if the prompt has opened the reasoning already.
    closing: str

    def split(self, reply: str) -> tuple[str, str] | None:
        """The answer and the reasoning, or None if the reply does not open with reasoning."""
        reply = reply.lstrip()
        if not reply.startswith(self.opening):
            return None
        reasoning, _, answer = reply.removeprefix(self.opening).partition(self.closing.strip())
        return answer, reasoning


def marks_in_template(render: Render) -> TemplateMarks | None:
    """None if the template shows no reasoning, or its options have turned reasoning off."""
    prompt = _rendered(render, [_QUESTION], opens_turn=True).rstrip()
    if not prompt:
        return None
    plain_turn = {"role": "assistant", "content": _ANSWER}
    for key in _REASONING_KEYS:
        turn = _turn_after(prompt, render, plain_turn | {key: _THOUGHT})
        opening, _, rest = turn.partition(_THOUGHT)
        closing, has_answer, _ = rest.partition(_ANSWER)
        if not (has_answer and closing.strip()):
            continue
        # Where an answer too may follow the prompt directly, nothing tells reasoning from it.
        may_answer_at_once = _turn_after(prompt, render, plain_turn).lstrip().startswith(_ANSWER)
        if opening.strip() or not may_answer_at_once:
            return TemplateMarks(opening.strip(), closing)
    return None


def _turn_after(prompt: str, render: Render, turn: Mapping[str, Any]) -> str:
    """What the template writes for the turn, if that goes on from the prompt."""
    chat = _rendered(render, [_QUESTION, turn], opens_turn=False)
    if not chat.startswith(prompt):
        return ""
    return chat.removeprefix(prompt)


def _rendered(render: Render, messages: Sequence[Mapping[str, Any]], opens_turn: bool) -> str:
    try:
        return render(messages, opens_turn)
    except Exception:  # A template is a program, and may refuse a chat that no row has.
        return ""
