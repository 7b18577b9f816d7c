"""LoCoMo's file, and each conversation as one text with the places of its turns."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from longneedle.authoring import LongneedleError, Pin, Segments, checked, read_all

WORDING_FILE = Path(__file__).parent / "data" / "wording.toml"
FILE = Pin(
    "github",
    "snap-research/locomo",
    "3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376",
    {"data/locomo10.json": "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4"},
    "cc-by-nc-4.0",
    "LoCoMo, by Maharana et al.",
)


class Qa(msgspec.Struct):
    question: str
    category: Literal[1, 2, 3, 4, 5]
    answer: str | int | float | None = None
    adversarial_answer: str | int | float | None = None
    evidence: list[str] = []


class _Turn(msgspec.Struct):
    speaker: str
    dia_id: str
    text: str
    blip_caption: str | None = None


class _Sample(msgspec.Struct):
    sample_id: str | int
    conversation: dict[str, Any]
    qa: list[Qa]


class _Speakers(msgspec.Struct):
    speaker_a: str
    speaker_b: str


class Conversation(NamedTuple):
    sample_id: str
    speakers: dict[str, str]
    text: str
    segments: Segments
    questions: list[Qa]


def read_conversations(paths: Sequence[Path]) -> list[Conversation]:
    conversations: dict[str, Conversation] = {}
    for sample in read_all(paths, _Sample):
        if (name := str(sample.sample_id)) in conversations:
            raise LongneedleError(f"The conversation {name} is there twice. Make the ids unique.")
        for number, qa in enumerate(sample.qa):
            if qa.category != 5 and not str("" if qa.answer is None else qa.answer).strip():
                raise LongneedleError(f"Question {number} of {name} has no answer. Add one.")
        speakers = msgspec.structs.asdict(checked(sample.conversation, _Speakers, name))
        text, segments = _transcript(name, sample.conversation)
        conversations[name] = Conversation(name, speakers, text, segments, sample.qa)
    return list(conversations.values())


def _transcript(name: str, conversation: dict[str, Any]) -> tuple[str, Segments]:
    sessions = [key for key in conversation if re.fullmatch("session_[0-9]{1,9}", key)]
    if not sessions:
        raise LongneedleError(f"The conversation {name} has no session_1. Add its sessions.")
    lines: list[tuple[str, str | None, str]] = []
    for key in sorted(sessions, key=lambda key: int(key.removeprefix("session_"))):
        date = checked(conversation.get(f"{key}_date_time"), str, f"{key}_date_time of {name}")
        lines.append((key, None, date.strip()))
        for turn in checked(conversation[key], list[_Turn], f"{key} of {name}"):
            photo = f"[{turn.blip_caption}] " if turn.blip_caption else ""
            lines.append((turn.dia_id, turn.speaker, f"{turn.speaker}: {photo}{turn.text.strip()}"))
    segments = Segments([], [], [], [])
    pieces, position = [], 0
    for line_id, speaker, line in lines:
        gap = "" if not segments.id else "\n\n" if speaker is None else "\n"
        start, position = position + len(gap), position + len(gap) + len(line)
        pieces += [gap, line]
        for column, value in zip(
            msgspec.structs.astuple(segments), (line_id, speaker, start, position), strict=True
        ):
            column.append(value)
    return "".join(pieces), segments
