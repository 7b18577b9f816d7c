"""`run.json`: which model a run asked, how, and for which rows."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from longneedle.models.asking import Asking
from longneedle.models.backend import Backend
from longneedle.results.findings import AnyFindings, ComparisonFindings, LengthFindings, ProbeState
from longneedle.results.usage import Price
from longneedle.store.manifest import Entry


class RunRecord(msgspec.Struct, frozen=True, kw_only=True):
    format_version: Literal[4] = 4
    request: dict[str, Any]  # The model's identity and the options of asking, as one JSON object.
    configs: dict[str, Entry]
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
    def of_model(
        cls,
        model: Backend,
        asking: Asking,
        configs: Mapping[str, Entry],
        probe: ProbeState | None = None,
        price: Price | None = None,
    ) -> "RunRecord":
        request = {**model.identity, **msgspec.structs.asdict(asking)}
        return cls(
            # The round trip makes tuples lists, so that the request equals its stored self.
            request=msgspec.json.decode(msgspec.json.encode(request)),
            configs=dict(configs),
            ignored_decoding=dict(model.capabilities.ignored_decoding),
            probe=probe,
            price=price,
        )

    @property
    def model_name(self) -> str:
        return self.request["model"]

    @property
    def asking(self) -> Asking:
        return msgspec.convert(self.request, Asking)

    @property
    def is_of_endpoint(self) -> bool:
        is_local = self.request.get("backend") == "transformers"
        return not is_local and "mode" in self.request and "extra" in self.request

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

    def first_difference(self, request: Mapping[str, Any]) -> str | None:
        """The first key in which another request differs. An absent key equals an empty value."""
        for key in dict.fromkeys([*self.request, *request]):
            differs = (self.request.get(key) or None) != (request.get(key) or None)
            if differs and key not in self.unrecorded:
                return key
        return None

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1)
