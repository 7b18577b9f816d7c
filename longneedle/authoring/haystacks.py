"""The `haystack` source of a suite, indexed once for all the configs of a build."""

from collections.abc import Callable

from longneedle.authoring.setup import Setup
from longneedle.core.errors import LongneedleError
from longneedle.sources.documents import DOCUMENT_SUFFIXES, read_documents
from longneedle.sources.official import Pin
from longneedle.sources.prose import LANGUAGES, Prose
from longneedle.text.haystack import Haystack

HAYSTACK_HELP = "text, Markdown, JSONL or Parquet: a file, folder, glob or hf:// path"


def builtin_haystack(setup: Setup, language: str, key: str, separator: str) -> Haystack:
    if language not in LANGUAGES:
        raise LongneedleError(
            f"There is no built-in haystack in {language!r}. Pass --source haystack=PATH."
        )
    tokenizer = setup.tokenizer.load()
    prose = Prose(f"{setup.recipe.seed}/{key}", language, separator)
    return setup.cache.get((tokenizer, prose), lambda: Haystack(tokenizer, prose, separator))


def prepare_haystack(setup: Setup, haystack: Haystack, length: int, last_start: int = 0) -> None:
    """Index the text that rows of `length` need if they start before `last_start`.

    Tells the user if the haystack is so short that rows repeat it.
    """
    end = haystack.position_after(length)
    if haystack.period and haystack.period < end:
        setup.notes.add(
            f"The haystack has about {haystack.tokens_before(haystack.period):,} tokens, so "
            "longer rows reuse it from its start."
        )
    haystack.position_after(haystack.tokens_before(last_start) + length)


def load_documents(setup: Setup, pin: Pin | None = None) -> list[str] | None:
    """The `haystack` source, or None where the built-in prose applies."""
    return setup.sources.load("haystack", read_documents, pin, suffixes=DOCUMENT_SUFFIXES)


def prose_haystack(
    setup: Setup,
    language: str,
    split: str,
    pin: Pin | None = None,
    separator: str = "\n\n",
    tidy: Callable[[str], str] = str,
) -> Haystack:
    tokenizer = setup.tokenizer.load()
    documents = load_documents(setup, pin)
    if documents is None:
        return builtin_haystack(setup, language, split, separator)
    key = (tokenizer, setup.sources.record("haystack").sha256, separator, tidy)
    return setup.cache.get(key, lambda: Haystack(tokenizer, list(map(tidy, documents)), separator))
