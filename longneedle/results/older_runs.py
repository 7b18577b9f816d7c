"""Reading the run folders of earlier releases, as if they had the current format.

Formats 1 and 2 kept some facts only in words. Those are the words that releases 0.1 and 0.2 wrote,
so they never change. Formats 1 to 3 hold no scores, and took a server's every reply as it came.
They held a model's generation settings only as a part of its identity.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from longneedle.core.rows import BriefRow
from longneedle.models.asking import Asking
from longneedle.models.base import Reply
from longneedle.models.endings import EMPTY_REPLY, is_empty, with_ending_checked, with_parser_advice
from longneedle.models.generation import GenerationSettings, settings_of_request, settings_stated_in
from longneedle.models.redaction import redacted_fields
from longneedle.models.server_errors import stated_window
from longneedle.results.conditions import Conditions
from longneedle.results.older_truncation import with_cuts_marked
from longneedle.results.run_record import RunRecord

OLDER_FORMATS = (1, 2, 3)
_NEW_IN_FORMAT_4 = ("generation", "host", "path", "served", "served_files")
_KEYS_OF_A_SERVER = {"model", "mode", "extra"}
# Format 3 kept a checksum of the arguments of a `functools.partial` that had no name.
_KEYS_OF_A_PARTIAL = {"arguments", "read_arguments", "answer_arguments"}
_REFUSED_FIELD = re.compile(r"The server refuses (\w+)")
_OVER_THE_WINDOW = re.compile(r"over the window of ([\d,]+)$")
_TIMED_OUT = re.compile(r"^(408|499|502|504|524)\b|no answer in|connection failed")


def format_of(stored_record: Mapping[str, Any]) -> object:
    return stored_record.get("format_version", 2)


def upgraded_record(old: dict[str, Any]) -> dict[str, Any]:
    """An older `run.json`, in the current format."""
    if format_of(old) != 3:
        old = _record_as_format_3(old)
    request = old.get("request")
    if not isinstance(request, dict):  # The record is damaged, which its caller will say.
        return old | {"format_version": 4}
    return old | {
        "format_version": 4,
        "request": _upgraded_request(request),
        "generation": msgspec.to_builtins(_generation_in(request)),
        "unrecorded": [*(old.get("unrecorded") or ()), *_NEW_IN_FORMAT_4],
    }


def upgraded_replies(
    version: object, record: RunRecord, rows: Sequence[BriefRow], replies: dict[str, Reply]
) -> dict[str, Reply]:
    """The replies of a folder of an older `version`, as a run would record them today."""
    if version != 3:
        replies = {row_id: _reply_as_format_3(reply) for row_id, reply in replies.items()}
    if not _is_of_a_server(record.request):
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


def _is_of_a_server(request: Mapping[str, Any]) -> bool:
    identity_keys = request.keys() - set(Asking.__struct_fields__)
    return identity_keys == _KEYS_OF_A_SERVER and isinstance(request["extra"], dict)


def _upgraded_request(request: dict[str, Any]) -> dict[str, Any]:
    backend = request.get("backend")
    if _is_of_a_server(request):
        return request | {"extra": redacted_fields(request["extra"])}
    if backend == "transformers":
        others = {key: value for key, value in request.items() if key != "weights"}
        return {"sampled_weights": request.get("weights")} | others
    is_unnamed = request.get("model") == "<lambda>" or bool(request.keys() & _KEYS_OF_A_PARTIAL)
    if backend in ("function", "reader") and is_unnamed:
        return request | {"unnamed": True}
    return request


def _generation_in(request: Mapping[str, Any]) -> GenerationSettings:
    if not (_is_of_a_server(request) or request.get("backend") == "transformers"):
        return settings_stated_in(request)
    fields = dict(request.get("extra") or {})
    if request.get("template_options"):
        fields["chat_template_kwargs"] = request["template_options"]
    return settings_of_request(request.get("mode", "chat"), fields)


def _record_as_format_3(old: dict[str, Any]) -> dict[str, Any]:
    refusals = [_REFUSED_FIELD.match(str(note)) for note in old.get("notes") or ()]
    return old | {
        "refused_fields": [refusal[1] for refusal in refusals if refusal],
        "unrecorded": ["decoding", "dtype"],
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
