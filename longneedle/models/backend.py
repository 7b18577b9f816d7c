"""A model that declares what it can do. Every model is made one before it is asked."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from longneedle.models.base import Reply, Request, cannot_carry_images
from longneedle.models.generation import GenerationSettings, settings_stated_in
from longneedle.render.visual_tokens import PageCounting

BackendT = TypeVar("BackendT", bound="Backend")
PrefixCaching = Literal["none", "last prompt", "many prompts", "a prompt a slot"]


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a model can do, and what happens to a prompt on its way there.

    Attributes:
        window: The most tokens that a prompt and its reply may have, if that is known.
        tokenizer: Its tokenizer, as an object, a Hub id or a folder, if that is known.
        takes_images: Whether it can be sent pages.
        may_cut_prompts: Whether a server may silently shorten a prompt that is too long. A run
            then checks each reply, with a few requests of its own.
        may_cut_replies: Whether a server may end a reply at its context window, and report that as
            an ordinary cut-off. A run then checks the token counts of each reply that is cut off.
        adds_tokens: Whether a template or a start token may be added to a prompt.
        chat: Whether the tokenizer's chat template is applied.
        template_options: The options that are passed to that template.
        page_counting: The processor that tells how many tokens it makes of a page.
        ignored_decoding: The checkpoint's own settings that would change a greedy reply.
        prefix_caching: What it may remember, which decides the order of asking. With "last
            prompt", rows that begin alike follow each other. With "many prompts", other rows are
            asked while the first of them is in flight. With "a prompt a slot", they also go one at
            a time, since slots share no text. With "none", rows keep their stored order.
    """

    window: int | None = None
    tokenizer: object = None
    takes_images: bool = True
    may_cut_prompts: bool = False
    may_cut_replies: bool = False
    adds_tokens: bool = True
    chat: bool = False
    template_options: Mapping[str, Any] = field(default_factory=dict)
    page_counting: PageCounting | None = None
    ignored_decoding: Mapping[str, Any] = field(default_factory=dict)
    prefix_caching: PrefixCaching = "last prompt"


class Adaptation(NamedTuple):
    """Something that a model had to change in its requests. The run folder records it."""

    note: str
    refused_field: str | None = None  # The request field that the server would not take.


class Backend(ABC):
    """A `Model` that also declares its `capabilities` and `generation`. Extend it for your own."""

    @property
    @abstractmethod
    def identity(self) -> Mapping[str, Any]:
        """Its name under `model`, and all else that changes its replies, as plain JSON values."""

    @abstractmethod
    def replies(self, requests: Iterator[Request]) -> Iterator[Reply]:
        """Yield one reply for each request, in any order, as `Model.replies` does."""

    @property
    def name(self) -> str:
        """What results call it."""
        return self.identity["model"]

    @property
    def generation(self) -> GenerationSettings:
        """Its generation settings. By default they are the `temperature` in its identity."""
        return settings_stated_in(self.identity)

    @property
    def capabilities(self) -> Capabilities:
        """What it can do. By default nothing is known, and everything is tried."""
        return Capabilities()

    def check(self, request: Request) -> None:
        """Refuse a request that it cannot carry. A run calls this before it sends anything.

        Raises:
            LongneedleError: If requests like this one would all fail.
        """
        if request.has_images and not self.capabilities.takes_images:
            raise cannot_carry_images("This model")

    def served_window(self) -> int | None:
        """Its window, if that is known or its server tells it when asked."""
        return self.capabilities.window

    def served_caching(self) -> PrefixCaching:
        """Its `prefix_caching`, or what its server tells of that when asked."""
        return self.capabilities.prefix_caching

    def adaptations(self) -> Sequence[Adaptation]:
        """What it has had to change in its requests so far."""
        return ()

    def close(self) -> None:  # noqa: B027 (Most models hold nothing.)
        """Free what it holds outside this process. A `with` block calls this at its end."""

    def __enter__(self: BackendT) -> BackendT:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
