"""Reading run folders of formats 1 and 2, which kept in words what format 3 keeps as data.

The words are those that releases 0.1 and 0.2 wrote, so they never change.
"""

import re
from typing import Any

import msgspec

from longneedle.models.base import Reply
from longneedle.models.server_errors import stated_window

OLDER_FORMATS = (1, 2)
_REFUSED_FIELD = re.compile(r"The server refuses (\w+)")
_OVER_THE_WINDOW = re.compile(r"over the window of ([\d,]+)$")
_TIMED_OUT = re.compile(r"^(408|499|502|504|524)\b|no answer in|connection failed")


def upgraded_record(old: dict[str, Any]) -> dict[str, Any]:
    """An older `run.json`, in the current format."""
    refusals = [_REFUSED_FIELD.match(str(note)) for note in old.get("notes") or ()]
    return old | {
        "format_version": 3,
        "refused_fields": [refusal[1] for refusal in refusals if refusal],
        # The arguments are those of a `functools.partial`.
        "unrecorded": ["arguments", "decoding", "dtype"],
        "probe": _upgraded_probe(old.get("probe")),
    }


def _upgraded_probe(probe: Any) -> Any:
    if not isinstance(probe, dict):
        return probe
    if "worse" in probe:
        return probe | {"kind": "comparison"}
    if "effective_length" in probe:
        return probe | {"kind": "length"}
    return probe | {"kind": "started"}


def upgraded_reply(reply: Reply) -> Reply:
    """An older reply, with the facts that only its `detail` held."""
    if reply.status == "failed":
        return msgspec.structs.replace(reply, timed_out=bool(_TIMED_OUT.search(reply.detail)))
    if reply.status != "too_long":
        return reply
    if reply.detail.startswith("not sent"):
        return msgspec.structs.replace(reply, sent=False)
    own_refusal = _OVER_THE_WINDOW.search(reply.detail)
    if own_refusal:
        return msgspec.structs.replace(reply, window=int(own_refusal[1].replace(",", "")))
    return msgspec.structs.replace(reply, window=stated_window(reply.detail))
