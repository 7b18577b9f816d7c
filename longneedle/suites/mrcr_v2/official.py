"""DeepMind's own rows."""

import hashlib

import msgspec

from longneedle.authoring import (
    MRCR_V2_SCORE,
    UNSTATED,
    Draft,
    Frame,
    MissingSource,
    Needle,
    Part,
    Pin,
    PublishedRows,
    Setup,
    count_prompt,
    make_prompt,
    room_for_gold,
)
from longneedle.suites.mrcr_v2.generator import ROOM, TranscriptColumns, TranscriptSettings

# As third parties report them. The files have no versions.
_CHECKSUMS = {
    "2needle_in_(32768,65536)": "db030da739e427139541debbab7cfee591690942d9a69a6973d7c71395f2ab00",
    "8needle_in_(65536,131072)": "f64e725bc06e24b44a21495f51adbe09ffee4a17974487f6ba1387a2b9de1ddc",
}
_TOPS = [8192 << step for step in range(11)]


class OfficialRow(msgspec.Struct):
    queries: str
    answer: str
    view_ops: str
    context_len: int
    num_relevant: int

    @property
    def bin_top(self) -> int:
        return next((top for top in _TOPS if self.context_len <= 1.01 * top), _TOPS[-1])


class OfficialTranscripts(PublishedRows[OfficialRow]):
    columns = (TranscriptColumns,)

    def __init__(self, setup: Setup, settings: TranscriptSettings) -> None:
        self.settings, top = settings, settings.length
        if top not in _TOPS or settings.needles not in (2, 4, 8):
            raise MissingSource("Official rows have 2, 4 or 8 needles, in bins from 8k to 8m.")
        size = "upto_128K" if settings.cumulative else f"in_({top // 2},{top})"
        name = f"{settings.needles}needle_{size}"
        files = {f"mrcr_v2p1_{name}_dynamic_fewshot_text_style_fast.csv": _CHECKSUMS.get(name)}
        pin = Pin("bucket", "mrcr_v2", "unversioned", files, UNSTATED, "Google DeepMind", False)
        super().__init__(setup, pin, OfficialRow, top)

    def keeps(self, record: OfficialRow) -> bool:
        """A row can pass its bin's end a little."""
        top = self.settings.length
        least = 0 if self.settings.cumulative else top // 2
        in_bin = least < record.context_len <= 1.05 * top
        return in_bin and record.num_relevant == self.settings.needles

    def row(self, record: OfficialRow) -> Draft:
        settings, transcript = self.settings, record.queries.removesuffix(record.view_ops)
        frame, reply = (
            Frame("", record.queries[len(transcript) :]),
            record.answer.strip()[12:].strip(),
        )
        before, found, after = transcript.rpartition(reply) if reply else ("", "", transcript)
        context: list[Part] = [before, Needle(reply), after] if found else [transcript]
        room = room_for_gold(ROOM, self.tokenizer, MRCR_V2_SCORE, [record.answer])
        checksum = hashlib.sha256(transcript.encode()).hexdigest()[:16]
        return Draft(
            prompt=make_prompt(frame, context, count_prompt(self.tokenizer, frame, context)),
            answers=[record.answer],
            metric=MRCR_V2_SCORE,
            max_new_tokens=settings.max_new_tokens or 2 * room,
            target_tokens=record.bin_top if settings.cumulative else settings.length,
            columns=[TranscriptColumns(settings.needles, checksum)],
            task=f"{settings.needles}needle",
        )
