"""Reading the run folders of earlier releases, as if they had the current format.

Formats 1 and 2 kept some facts only in words. Those are the words that releases 0.1 and 0.2 wrote,
so they never change. Formats 1 to 3 hold no scores, and took a server's every reply as it came.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from longneedle.core.rows import BriefRow
from longneedle.models.base import Reply
from longneedle.models.endings import EMPTY_REPLY, is_empty, with_ending_checked, with_parser_advice
from longneedle.models.server_errors import stated_window
from longneedle.results.conditions import Conditions
from longneedle.results.older_truncation import with_cuts_marked
from longneedle.results.run_record import RunRecord

OLDER_FORMATS = (1, 2, 3)
_REFUSED_FIELD = re.compile(r"The server refuses (\w+)")
_OVER_THE_WINDOW = re.compile(r"over the window of ([\d,]+)$")
_TIMED_OUT = re.compile(r"^(408|499|502|504|524)\b|no answer in|connection failed")


def format_of(stored_record: Mapping[str, Any]) -> object:
    return stored_record.get("format_version", 2)


def upgraded_record(old: dict[str, Any]) -> dict[str, Any]:
    """An older `run.json`, in the current format."""
    if format_of(old) != 3:
        old = _record_as_format_3(old)
    return old | {"format_version": 4}


def upgraded_replies(
    version: object, record: RunRecord, rows: Sequence[BriefRow], replies: dict[str, Reply]
) -> dict[str, Reply]:
    """The replies of a folder of an older `version`, as a run would record them today."""
    if version != 3:
        replies = {row_id: _reply_as_format_3(reply) for row_id, reply in replies.items()}
    if not record.is_of_endpoint:
        return replies
    if version != 3:
        replies = with_cuts_marked(rows, replies)
    room_for_all = Conditions.of_run(record).reply_room
    for row in rows:
        if row.id in replies:
            reply = with_ending_checked(replies[row.id], room_for_all or row.max_new_tokens)
            if is_empty(reply):
                reply = Reply(row.id, "", "failed", EMPTY_REPLY)
            replies[row.id] = with_parser_advice(reply)
    return replies


def _record_as_format_3(old: dict[str, Any]) -> dict[str, Any]:
    refusals = [_REFUSED_FIELD.match(str(note)) for note in old.get("notes") or ()]
    return old | {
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


def _reply_as_format_3(reply: Reply) -> Reply:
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
