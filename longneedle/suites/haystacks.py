"""The `haystack` source of a suite, indexed once for all the configs of a build."""

from collections.abc import Callable

from longneedle.errors import LongneedleError
from longneedle.sources.documents import DOCUMENT_SUFFIXES, read_documents
from longneedle.sources.official import Pin
from longneedle.sources.prose import LANGUAGES, Prose
from longneedle.suites.context import Context
from longneedle.text.haystack import Haystack

HAYSTACK_HELP = "text, Markdown, JSONL or Parquet: a file, folder, glob or hf:// path"


def builtin_haystack(context: Context, language: str, key: str, separator: str) -> Haystack:
    if language not in LANGUAGES:
        raise LongneedleError(
            f"There is no built-in haystack in {language!r}. Pass --source haystack=PATH."
        )
    tokenizer = context.tokenizer()
    prose = Prose(f"{context.recipe.seed}/{key}", language, separator)
    return context.shared.cached((tokenizer, prose), lambda: Haystack(tokenizer, prose, separator))


def prepare(context: Context, haystack: Haystack, length: int, reach: int = 0) -> None:
    """Index all that rows of `length` starting before `reach` can take, and own up to reuse."""
    end = haystack.position_after(length)
    if haystack.period and haystack.period < end:
        context.note(
            f"The haystack has about {haystack.tokens_before(haystack.period):,} tokens, so "
            "longer rows reuse it from its start."
        )
    haystack.position_after(haystack.tokens_before(reach) + length)


def prose_haystack(
    context: Context,
    language: str,
    split: str,
    pin: Pin,
    separator: str = "\n\n",
    tidy: Callable[[str], str] = str,
) -> Haystack:
    tokenizer = context.tokenizer()
    documents = context.source("haystack", read_documents, pin, suffixes=DOCUMENT_SUFFIXES)
    if documents is None:
        return builtin_haystack(context, language, split, separator)
    key = (tokenizer, context.record("haystack").sha256, separator, tidy)
    return context.shared.cached(
        key, lambda: Haystack(tokenizer, list(map(tidy, documents)), separator)
    )
