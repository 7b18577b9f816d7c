"""BABILong's rule: a reply must name the right labels of its task, and no other."""

import re
from typing import Any

from .inputs import as_references, reply_text

_ROOMS, _OBJECTS = "bathroom bedroom garden hallway kitchen office", "apple football milk"
BABI_LABELS = {
    **dict.fromkeys(("qa1", "qa2", "qa3", "qa4"), _ROOMS),
    "qa5": f"bill fred jeff mary {_OBJECTS}",
    "qa6": "no yes",
    "qa7": "none one two three",
    "qa8": f"{_OBJECTS} nothing",
    "qa9": "no yes",
    "qa10": "maybe no yes",
}


def babilong_match(
    prediction: Any,
    references: Any,
    *,
    task: str = "",
    question: str = "",
    whole_word: bool = False,
    strip_reasoning: bool = True,
) -> float:
    """1 if the labels in the first sentence, less those in the question, are the target's."""
    if task and task not in BABI_LABELS:
        raise ValueError(f"`task` must be qa1 to qa10, not {task!r}.")
    targets = [set(target.lower().split(",")) for target in as_references(references)]
    sets = [set(own.split()) for name, own in BABI_LABELS.items() if task in ("", name)]
    known = next((own for own in sets if task or targets[0] <= own), targets[0])
    reply = reply_text(prediction, strip_reasoning).lower()
    sentence = re.split(r"\.|<context>|<example>", reply, maxsplit=1)[0]

    def labels(text: str) -> set[str]:
        within = set(re.findall("[a-z]+", text)) if whole_word else text
        return {label for label in known if label in within}

    named = labels(sentence) - labels(question.lower())
    return float(named in targets)
