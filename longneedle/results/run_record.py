"""`run.json`: which model a run asked, how, and for which rows."""

from typing import Any, Literal

import msgspec

from longneedle.models.asking import Asking
from longneedle.models.backend import Backend
from longneedle.models.generation import GenerationSettings
from longneedle.results.findings import AnyFindings, ComparisonFindings, LengthFindings, ProbeState
from longneedle.results.usage import Price
from longneedle.store.manifest import Entry


class RunRecord(msgspec.Struct, frozen=True, kw_only=True):
    format_version: Literal[4] = 4
    request: dict[str, Any]  # The model's identity and the options of asking, as one JSON object.
    generation: GenerationSettings
    configs: dict[str, Entry] = {}
    notes: list[str] = []
    refused_fields: list[str] = []  # Request fields that the server would not take.
    # The checkpoint's own decoding settings, such as a penalty, which the run set aside.
    ignored_decoding: dict[str, Any] = {}
    # Those of them that an earlier release did apply, to some of the folder's replies.
    earlier_decoding: dict[str, Any] = {}
    # The keys of an identity that the folder's format did not record. They are not compared.
    unrecorded: list[str] = []
    probe: ProbeState | LengthFindings | ComparisonFindings | None = None
    price: Price | None = None

    @classmethod
    def of_model(cls, model: Backend, asking: Asking) -> "RunRecord":
        record = cls(
            request={**model.identity, **msgspec.structs.asdict(asking)},
            generation=model.generation,
            ignored_decoding=dict(model.capabilities.ignored_decoding),
        )
        # The round trip makes tuples lists, so that the record equals its stored self.
        return msgspec.json.decode(record.encode(), type=cls)

    def updated(self, **fields: Any) -> "RunRecord":
        return msgspec.structs.replace(self, **fields)

    @property
    def model_name(self) -> str:
        return self.request["model"]

    @property
    def asking(self) -> Asking:
        return msgspec.convert(self.request, Asking)

    @property
    def is_probe(self) -> bool:
        return self.probe is not None

    @property
    def findings(self) -> AnyFindings | None:
        if isinstance(self.probe, AnyFindings):
            return self.probe
        return None

    def remarks(self) -> list[str]:
        if not self.earlier_decoding:
            return list(self.notes)
        settings = ", ".join(f"{name}={value}" for name, value in self.earlier_decoding.items())
        mixed = (
            f"An earlier release made some of these replies under the checkpoint's {settings}, so "
            "they are not plain greedy. For a figure to quote, give `out=` a new folder."
        )
        return [*self.notes, mixed]

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1)
