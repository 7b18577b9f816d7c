"""The generation settings that a model declares, and a run folder records."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from longneedle.models.redaction import redacted_fields

_BUDGET_FIELDS = ("max_completion_tokens", "max_tokens")


class GenerationSettings(msgspec.Struct, frozen=True, kw_only=True):
    """How a model makes its replies. They decide whether its score compares with a paper's.

    Attributes:
        temperature: It is 0 for greedy decoding, and None if it is not known.
        max_tokens: The output budget that the model sets in place of each row's own, if it does.
        mode: "chat", or "completion" if the model continues from the row's `answer_prefix`.
        options: Its other settings, as plain JSON values under the names that vLLM gives them,
            such as `top_p`, `repetition_penalty`, `stop` and `chat_template_kwargs`.
    """

    temperature: float | None = None
    max_tokens: int | Literal["unlimited"] | None = None
    mode: str = "chat"
    options: dict[str, Any] = {}


def settings_of_request(mode: str, fields: Mapping[str, Any]) -> GenerationSettings:
    """The settings of a greedy request with these `fields` added. One that is None is removed."""
    options = redacted_fields(fields)
    temperature = options.pop("temperature", 0)
    budgets = [options.pop(name) for name in _BUDGET_FIELDS if name in options]
    limits = [budget for budget in budgets if isinstance(budget, int)]
    return GenerationSettings(
        temperature=temperature if isinstance(temperature, int | float) else None,
        max_tokens=(limits[0] if limits else "unlimited") if budgets else None,
        mode=mode,
        options=options,
    )


def settings_stated_in(identity: Mapping[str, Any]) -> GenerationSettings:
    """A model of the user's own states its `temperature` in its identity, and may its `mode`."""
    temperature = identity.get("temperature")
    return GenerationSettings(
        temperature=temperature if isinstance(temperature, int | float) else None,
        mode="completion" if identity.get("mode") == "completion" else "chat",
    )
