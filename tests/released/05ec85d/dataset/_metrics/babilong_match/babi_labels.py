"""BABILong's rule: a reply must name the right labels of its task, and no other."""

import re
from typing import Any

from .inputs import as_references, reply_text

_ROOMS = "bathroom bedroom garden hallway kitchen office"
_OBJECTS = "apple football milk"
BABI_LABELS = {
    **dict.fromkeys(("qa1", "qa2", "qa3", "qa4"), _ROOMS),
    "qa5": f"bill fred jeff mary {_OBJECTS}",
    "qa6": "no yes",
    "qa7": "none one two three",
    "qa8": f"{_OBJECTS} nothing",
    "qa9": "no yes",
    "qa10": "maybe no yes",
}


def _labels_of(task: str, target: set[str]) -> set[str]:
    """Without a task, they are those of the first task that has the target's."""
    if task:
        return set(BABI_LABELS[task].split())
    candidates = (set(labels.split()) for labels in BABI_LABELS.values())
    return next((labels for labels in candidates if target <= labels), target)


def babilong_match(
    prediction: Any,
    references: Any,
    *,
    task: str = "",
    question: str = "",
    whole_word: bool = False,
    strip_reasoning: bool = True,
) -> float:
    """Score a reply by BABILong's rule.

    Args:
        prediction: The model's reply. None and NaN count as an empty one.
        references: The right answer, or several. One with several labels has commas between them.
        task: "qa1" to "qa10", which decides the labels. By default they are guessed.
        question: The row's question. The labels in it do not count.
        whole_word: Whether a label must be a whole word. Upstream finds `one` in `none`.
        strip_reasoning: Whether to score only what follows the model's reasoning.

    Returns:
        1 if the labels in the reply's first sentence are a reference's, else 0.

    Raises:
        ValueError: If the task is unknown, or a reference is empty.
    """
    if task and task not in BABI_LABELS:
        raise ValueError(f"`task` must be qa1 to qa10, not {task!r}.")
    targets = [set(target.lower().split(",")) for target in as_references(references)]
    known = _labels_of(task, targets[0])
    reply = reply_text(prediction, strip_reasoning).lower()
    sentence = re.split(r"\.|<context>|<example>", reply, maxsplit=1)[0]

    def labels(text: str) -> set[str]:
        if whole_word:
            return known.intersection(re.findall("[a-z]+", text))
        return {label for label in known if label in text}

    named = labels(sentence) - labels(question.lower())
    return float(named in targets)
