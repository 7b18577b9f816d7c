"""GraphWalks' rule: the F1 of the nodes listed on a reply's last line."""

from typing import Any

from .inputs import as_references, reply_text


def listed_nodes(reply: str) -> set[str] | None:
    """None if the last line is not in the form that was asked."""
    line = reply.rpartition("\n")[2]
    start, end = line.find("["), line.rfind("]")
    if "Final Answer:" not in line or not 0 <= start < end:
        return None
    return {item.strip() for item in line[start : end + 1].strip("[]").split(",")} - {""}


def set_f1(
    prediction: Any, references: Any, *, strip_end: bool = False, strip_reasoning: bool = True
) -> float:
    """The F1 of the set after `Final Answer:` and the references, which may be none."""
    wanted = set(as_references(references, may_be_none=True))
    reply = reply_text(prediction, strip_reasoning)
    if (given := listed_nodes(reply.rstrip() if strip_end else reply)) is None:
        return 0.0
    return 2 * len(given & wanted) / (len(given) + len(wanted)) if given or wanted else 1.0
