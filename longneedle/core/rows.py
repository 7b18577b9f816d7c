"""The row, in three types: whole, without its long columns, and scored."""

import json
import re
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar

import msgspec

from longneedle.core.columns import Columns, LongText, Record, Schema, schema_of
from longneedle.core.errors import LongneedleError, brief

ColumnsT = TypeVar("ColumnsT", bound=msgspec.Struct)
RowT = TypeVar("RowT", bound="BriefRow")
NeedleRole = Literal["target", "distractor"]
_LONG_COLUMNS = ("messages", "images", "segments")
_LONG_TEXT = 10_000  # In characters.
Status = Literal["ok", "cut_off", "too_long", "failed", "filtered", "missing"]


class Message(TypedDict):
    """One turn of a chat: its `role`, and its text as `content`."""

    role: Literal["system", "user", "assistant"]
    content: LongText


class PlacedNeedle(msgspec.Struct, frozen=True, gc=False):
    """`messages[message]["content"][start:end] == text`."""

    text: str
    role: NeedleRole
    message: int
    start: int
    end: int
    depth: float | None


class ContextSpan(msgspec.Struct, frozen=True, gc=False):
    message: int
    start: int
    end: int


class Segments(msgspec.Struct, frozen=True):
    """A conversation's dates and turns, as parallel lists. A date has no speaker."""

    id: list[str]
    speaker: list[str | None]
    start: list[int]  # Within the context.
    end: list[int]


class Transcript(Columns, frozen=True):
    """The column `segments` of a context that is a conversation. Pages show its turns apart."""

    segments: Segments | None = None


class SharedContext(Columns, frozen=True):
    """The column `context_group`. It is equal for rows that `questions` puts on one context."""

    context_group: str


class GoldReply(Columns, frozen=True):
    """The column `completion`, which holds the gold reply in the train split."""

    completion: list[Message] | None = None


class RowId(NamedTuple):
    """An id is `<config>/<key>`, and a key is `<cell>/<sample>`."""

    config: str
    key: str

    @classmethod
    def parse(cls, text: str) -> "RowId":
        config, _, key = text.partition("/")
        return cls(config, key)

    def __str__(self) -> str:
        return f"{self.config}/{self.key}"

    @property
    def cell(self) -> str:
        return self.key.rpartition("/")[0]

    @property
    def sample(self) -> int:
        number = re.search("[0-9]{1,18}$", self.key)
        if number is None:
            return 0
        return int(number[0])


class BriefRow(msgspec.Struct, frozen=True, kw_only=True):
    """A row without its long columns, which is enough to score a reply.

    Its fields are the columns that docs/reference/format.md lists.
    """

    id: str
    suite: str
    config: str
    task: str
    language: str
    answer_prefix: str
    answers: list[str]
    metric: str
    metric_kwargs: str
    target_tokens: int | None
    n_tokens: int | None
    max_new_tokens: int
    depth: float | None
    needles: list[PlacedNeedle]
    context_span: ContextSpan | None
    # The other columns, as stored. Read them through `columns`.
    extra: dict[str, object] = {}
    # Rows that share a needle, question or transcript have the same one. It is not stored.
    cluster: str = ""

    @property
    def key(self) -> str:
        """Its id without the config."""
        return RowId.parse(self.id).key

    @property
    def cell(self) -> str:
        """The label of its place in the grid."""
        return RowId.parse(self.id).cell

    @property
    def sample(self) -> int:
        """Its number in its cell."""
        return RowId.parse(self.id).sample

    @property
    def targets(self) -> list[PlacedNeedle]:
        """The needles that the answer rests on."""
        return [needle for needle in self.needles if needle.role == "target"]

    @property
    def metric_options(self) -> dict[str, Any]:
        """The column `metric_kwargs`, parsed."""
        if self.metric_kwargs == "{}":  # Most rows have none, and every reply's score reads them.
            return {}
        return msgspec.convert(json.loads(self.metric_kwargs), dict[str, Any])

    def value(self, column: str) -> Any:
        """Give the value of any column, the suite's own included."""
        if column in self.extra:
            return self.extra[column]
        return getattr(self, column)

    def columns(self, kind: type[ColumnsT]) -> ColumnsT:
        """Give the suite's own columns as the `Columns` type `kind`."""
        try:
            return msgspec.convert(self.extra, kind)
        except msgspec.ValidationError as error:
            raise LongneedleError(f"The row {self.id} is malformed: {brief(error)}.") from None

    @classmethod
    def from_record(cls: type[RowT], record: Record) -> RowT:
        """Make a row of a dict of its columns, as a dataset gives it."""
        common = {name: record[name] for name in COMMON_SCHEMA if name in record}
        extra = {name: value for name, value in record.items() if name not in COMMON_SCHEMA}
        try:
            return msgspec.convert(common | {"extra": extra}, cls)
        except msgspec.ValidationError as error:
            raise LongneedleError(
                f"The row {record.get('id')} is malformed: {brief(error)}."
            ) from None

    def to_record(self) -> Record:
        """Give the row as a dict of its columns."""
        record = {name: getattr(self, name) for name in COMMON_SCHEMA if hasattr(self, name)}
        for name in ("needles", "context_span"):
            record[name] = msgspec.to_builtins(record[name])
        return record | self.extra


class Row(BriefRow, frozen=True, kw_only=True):
    """A whole row: a `BriefRow` with its `messages`."""

    messages: list[Message]

    def without_long_columns(self) -> BriefRow:
        """Give the row without its messages, images and other long texts."""
        fields: dict[str, Any] = {name: getattr(self, name) for name in BriefRow.__struct_fields__}
        fields["extra"] = {}
        for name, value in self.extra.items():
            is_long_text = isinstance(value, str) and len(value) > _LONG_TEXT
            if name not in _LONG_COLUMNS and not is_long_text:
                fields["extra"][name] = value
        return BriefRow(**fields)

    def split_context(self) -> tuple[str, str, str]:
        """Give the text before the long context, the context, and the text after it."""
        span = self.context_span
        if span is None:
            raise LongneedleError(f"The row {self.id} has no context_span.")
        content = self.messages[span.message]["content"]
        return content[: span.start], content[span.start : span.end], content[span.end :]

    def needle_offsets(self) -> list[tuple[int, int]]:
        """Give where each needle starts and ends within the context."""
        origin = self.context_span.start if self.context_span else 0
        return [(needle.start - origin, needle.end - origin) for needle in self.needles]


class ScoredRow(BriefRow, frozen=True, kw_only=True, gc=False):
    """A `BriefRow` with a model's reply to it.

    Attributes:
        prediction: The reply's text.
        status: How the request ended.
        detail: Why there is no answer, in words for people.
        score: From 0 to 1, by the row's own metric. It is 0 if the row is unanswered.
        answered: Whether there is an answer that could be scored.
        flags: What stands beside the score, and never changes it.
        paper_score: The score by the paper's metric, where that is not the row's own.
    """

    prediction: str
    status: Status
    detail: str
    score: float
    answered: bool
    flags: tuple[str, ...]
    paper_score: float | None = None


def segments_of(row: Row) -> Segments | None:
    """The dates and turns of a row whose context is a conversation."""
    if row.context_span is None or not row.extra.get("segments"):
        return None
    try:
        return row.columns(Transcript).segments
    except LongneedleError:  # Another suite's column of that name may hold something else.
        return None


def _common_schema() -> Schema:
    """Every row's columns, in their stored order."""
    types = {field.name: field.type for field in msgspec.structs.fields(Row)}
    names = [name for name in types if name not in ("extra", "cluster", "messages")]
    names.insert(names.index("answer_prefix"), "messages")
    return schema_of(msgspec.defstruct("Row", [(name, types[name]) for name in names]))


COMMON_SCHEMA = _common_schema()


def long_columns(schema: Schema) -> list[str]:
    """The columns that a `BriefRow` leaves out."""
    return [
        name for name, kind in schema.items() if kind == "large_string" or name in _LONG_COLUMNS
    ]
