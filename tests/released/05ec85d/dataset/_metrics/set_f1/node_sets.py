"""GraphWalks' rule: the F1 of the nodes listed on a reply's last line."""

from typing import Any

from .inputs import as_references, reply_text


def listed_nodes(reply: str) -> set[str] | None:
    """The nodes on the last line, or None if it is not in the form that was asked."""
    _, _, line = reply.rpartition("\n")
    start = line.find("[")
    end = line.rfind("]")
    if "Final Answer:" not in line or not 0 <= start < end:
        return None
    return {item.strip() for item in line[start : end + 1].strip("[]").split(",")} - {""}


def set_f1(
    prediction: Any, references: Any, *, strip_end: bool = False, strip_reasoning: bool = True
) -> float:
    """Score the list after `Final Answer:` on a reply's last line, as GraphWalks does.

    Args:
        prediction: The model's reply. None and NaN count as an empty one.
        references: The right nodes. There may be none.
        strip_end: Whether blank lines may follow that line. Upstream scores such a reply 0.
        strip_reasoning: Whether to score only what follows the model's reasoning.

    Returns:
        The F1 of the listed nodes and the references, from 0 to 1.

    Raises:
        ValueError: If a reference is empty, or an input is neither text nor a number.
    """
    wanted = set(as_references(references, may_be_none=True))
    reply = reply_text(prediction, strip_reasoning)
    if strip_end:
        reply = reply.rstrip()
    given = listed_nodes(reply)
    if given is None:
        return 0.0
    if not given and not wanted:
        return 1.0
    return 2 * len(given & wanted) / (len(given) + len(wanted))
