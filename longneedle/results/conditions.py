"""How a run asked its model, held against how upstream asks."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from longneedle.authoring.paper import Paper
from longneedle.building.comparability import how_upstream_asks
from longneedle.core.errors import some
from longneedle.core.reasons import Reason
from longneedle.core.rows import ScoredRow
from longneedle.results.run_record import RunRecord

# Request fields that change a reply at any temperature, and that no upstream sets.
_DECODING_FIELDS = (
    "frequency_penalty",
    "presence_penalty",
    "repetition_penalty",
    "repeat_penalty",
    "logit_bias",
    "stop",
    "min_tokens",
    "use_beam_search",
    "response_format",
    "no_repeat_ngram_size",
    "num_beams",
)


class Conditions(NamedTuple):
    """What a run folder records of its requests."""

    temperature: float | None  # None where the model's side chose it.
    decoding_fields: list[str]
    reply_room: float | None  # What every row got in place of its own `max_new_tokens`.
    prefilled: bool
    text_only: bool
    joined_user_turns: bool
    is_probe: bool

    @classmethod
    def of_run(cls, record: RunRecord) -> "Conditions":
        asking = record.asking
        generation = record.generation
        decoding_fields = [name for name in _DECODING_FIELDS if generation.options.get(name)]
        max_tokens = generation.max_tokens or asking.max_new_tokens
        return cls(
            temperature=None if "temperature" in record.refused_fields else generation.temperature,
            decoding_fields=[*decoding_fields, *record.earlier_decoding],
            reply_room=math.inf if max_tokens == "unlimited" else max_tokens,
            prefilled=asking.prefill or generation.mode == "completion",
            text_only=asking.text_only,
            joined_user_turns=asking.join_user_turns,
            is_probe=record.is_probe,
        )


def asking_reasons(
    paper: Paper, rows: Sequence[ScoredRow], conditions: Conditions | None
) -> Iterator[Reason]:
    """How the asking of `rows` differs from upstream's. `conditions` is None for predictions."""
    cut_off = sum(row.status == "cut_off" for row in rows)
    if cut_off and not paper.reply_room:
        text = f"{cut_off:,} replies were cut off, where upstream sets no limit"
        yield Reason("reply_room", f"{text}; raise `max_new_tokens=`")
    if conditions is None:
        needed = how_upstream_asks(paper)
        if needed:
            text = "predictions do not record whether the model was asked as upstream asks it"
            yield Reason("decoding", f"{text} ({'; '.join(needed)})")
        return
    yield from _decoding_reasons(paper, conditions)
    if any(row.answer_prefix for row in rows):
        if paper.prefill and not conditions.prefilled:
            text = "upstream opens the model's turn with answer_prefix; add `prefill=True`"
            yield Reason("prefill", text)
        if conditions.prefilled and not paper.prefill:
            yield Reason("prefill", "upstream does not open the model's turn with answer_prefix")
    # Only a chat has turns to join, and only a chat has no `context_span`.
    if conditions.joined_user_turns and any(row.context_span is None for row in rows):
        yield Reason("wording", "`join_user_turns=True` changes the chat")
    if conditions.is_probe:
        yield Reason("rows", "a probe chose the rows, and stopped by looking at their scores")


def _decoding_reasons(paper: Paper, conditions: Conditions) -> Iterator[Reason]:
    if conditions.decoding_fields:
        yield Reason("decoding", f"the requests set {some(conditions.decoding_fields)}")
    wanted = paper.temperature
    if wanted is None or conditions.temperature == wanted:
        return
    found = "not known" if conditions.temperature is None else f"{conditions.temperature:g}"
    yield Reason("decoding", f"the temperature is {found}, and upstream's is {wanted:g}")
