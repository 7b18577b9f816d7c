"""Tells a model's reasoning from its answer. The `evaluate` modules carry a copy of this file."""

import re
from typing import NamedTuple

# As in <think>, <seed:think>, <mm:think>, <ifm|think_fast>, <longcat_think> and <think:opensource>.
_TAG = r"(?:\w{1,12}[:|_])?(?:think|thinking|thought|reasoning)(?:[_:]\w{1,16})?"
_PAIRS = (
    (f"<{_TAG}>", f"</{_TAG}>"),
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|open\|> ?think ?<\|sep\|>", r"<\|close\|> ?think ?<\|sep\|>"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Cohere
    (r"<\|channel>", r"<channel\|>"),  # Gemma
    (r"<\|plamo:begin_think:plamo\|>", r"<\|plamo:end_think:plamo\|>"),
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"\A\s*Here(?: is|'s) my thought process:", r"Here(?: is|'s) my response:"),  # Granite
    (  # gpt-oss, with its special tokens and as a server leaves it without them
        r"(?:<\|start\|>assistant)?<\|channel\|>(?:analysis|commentary)|\Aanalysis(?=[A-Z])",
        r"(?:<\|start\|>assistant)?<\|channel\|>final[^<]{0,20}<\|message\|>|assistantfinal",
    ),
)
_OPENING = "|".join(opening for opening, _ in _PAIRS)
_MARK = re.compile(f"(?P<opening>{_OPENING})|" + "|".join(closing for _, closing in _PAIRS))
# Most replies hold none of these, and are spared the slower search for marks.
_HINTS = ("<", "[", "◁", "analysis", "assistantfinal", "my thought", "my response")
_NOT_BLANK = re.compile(r"\S")
_LONGEST_MARK = 80
_ENDS_OPEN = re.compile(rf"(?:{_OPENING})\s*\Z")
_AROUND_THE_ANSWER = re.compile(
    r"</?(?:response|answer)>|<\|(?:START|END)_(?:RESPONSE|TEXT)\|>|<\|(?:begin|end)_of_solution\|>"
    r"|<\|(?:open|close)\|> ?(?:response|message) ?<\|sep\|>|<\|(?:return|end)\|>"
)


def split_reasoning(text: str) -> tuple[str, str]:
    """The answer and the reasoning.

    Reasoning opens a reply, and runs to the end if it never closes. A closing mark with no opening
    one, which the chat template wrote, ends reasoning that began at the start. Within the answer a
    mark is text, but for a closed block that starts a line.
    """
    if not any(map(text.__contains__, _HINTS)):
        return text, ""
    spans = _reasoning_spans(text)
    if not spans:
        return text, ""
    answer = []
    position = 0
    for span in spans:
        answer.append(text[position : span.start])
        position = span.end
    answer.append(text[position:])
    reasoning = "".join(_MARK.sub("", text[span.start : span.end]) for span in spans)
    return _AROUND_THE_ANSWER.sub("", "".join(answer)), reasoning


class _Span(NamedTuple):
    """Reasoning, with its marks."""

    start: int
    end: int


def _reasoning_spans(text: str) -> list[_Span]:
    spans: list[_Span] = []
    opened_at = None
    answer_start = _NOT_BLANK.search(text)
    has_text_marks = False
    opens_the_reply = False
    for mark in _MARK.finditer(text):
        if opened_at is not None and mark["opening"]:
            continue
        if mark["opening"]:
            opens_the_reply = answer_start is None or answer_start.start() >= mark.start()
            if opens_the_reply or text[mark.start() - 1] == "\n":
                opened_at = mark.start()
            else:
                has_text_marks = True
        elif opened_at is not None or not (spans or has_text_marks or _is_mentioned(mark)):
            spans.append(_Span(opened_at or 0, mark.end()))
            if opened_at is None or opens_the_reply:
                answer_start = _NOT_BLANK.search(text, mark.end())
            opened_at = None
    if opened_at is not None and opens_the_reply:
        spans.append(_Span(opened_at, len(text)))
    return spans


def _is_mentioned(closing: re.Match[str]) -> bool:
    """Whether a closing mark is in quotes or in the middle of a sentence.

    Granite's closing words are plain English, unless it opened with its own.
    """
    before = closing.string[max(closing.start() - 1, 0) : closing.start()]
    after = closing.string[closing.end() : closing.end() + 2]
    is_quoted = before in ("`", "'", '"', "“") and after[:1] in ("`", "'", '"', "”")
    is_in_a_sentence = before == " " and bool(re.match(r" [a-z]|[.,]", after))
    return is_quoted or is_in_a_sentence or closing[0].startswith("Here")


def opens_reasoning(prompt: str) -> str:
    """The opening mark that a templated prompt ends with, if any."""
    found = _ENDS_OPEN.search(prompt[-_LONGEST_MARK:])
    return found[0] if found else ""
