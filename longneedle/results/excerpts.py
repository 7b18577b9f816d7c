"""The little of a prompt that a report shows: its question, and the text around a needle."""

from collections.abc import Iterator

import msgspec

from longneedle.core.hashing import sha256
from longneedle.core.rows import Row, RowId, segments_of
from longneedle.store.reading import StoredDataset

# All of these are in characters.
_AROUND_A_NEEDLE = 120
_LONGEST_QUESTION = 400
_LONGEST_CUE = 15  # Text this short after the context, such as "Answer:", is not the question.


class Excerpt(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    prompt_sha256: str  # This tells whether a row of a rebuilt dataset is still the same.
    question: str
    before: str  # The text on each side of the first needle.
    after: str
    dates: list[str] = []  # In a conversation, those of the sessions that hold the needles.


def excerpt_of(row: Row) -> Excerpt:
    before = ""
    after = ""
    if row.targets:
        needle = row.targets[0]
        content = row.messages[needle.message]["content"]
        before = content[max(needle.start - _AROUND_A_NEEDLE, 0) : needle.start]
        after = content[needle.end : needle.end + _AROUND_A_NEEDLE]
    checksum = sha256("\0".join(message["content"] for message in row.messages))[:16]
    question = _question_of(row)[-_LONGEST_QUESTION:]
    return Excerpt(row.id, checksum, question, before, after, _dates_of_needles(row))


def _dates_of_needles(row: Row) -> list[str]:
    segments = segments_of(row)
    if segments is None:
        return []
    _, context, _ = row.split_context()
    lines = zip(segments.speaker, segments.start, segments.end, strict=True)
    date_spans = [(start, end) for speaker, start, end in lines if speaker is None]
    dates = []
    for needle_start, _ in row.needle_offsets():
        earlier = [context[start:end] for start, end in date_spans if start <= needle_start]
        dates += earlier[-1:]
    return list(dict.fromkeys(dates))


def _question_of(row: Row) -> str:
    span = row.context_span
    if span is None:
        return row.messages[-1]["content"]
    content = row.messages[span.message]["content"]
    closing = content[span.end :].strip()
    if len(closing) > _LONGEST_CUE:
        return closing
    return f"{content[: span.start].strip()} … {closing}"


def excerpts_from(dataset: StoredDataset, wanted_ids: set[str]) -> Iterator[Excerpt]:
    """Excerpts read from the dataset, for results that recorded none."""
    wanted_configs = {RowId.parse(row_id).config for row_id in wanted_ids}
    for config in wanted_configs & dataset.manifest.configs.keys():
        for row in dataset.text_rows(config):
            if row.id in wanted_ids:
                yield excerpt_of(row)
