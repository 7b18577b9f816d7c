"""How solvers read a prompt: templates turned into patterns, which no generator uses."""

import re
from collections.abc import Mapping

from longneedle.core.rows import Row
from longneedle.sources.wording import template

_CONTEXT_MARK = "\x00"
_ANY = r"[^\x00]{1,100000}?"


class Unsolvable(Exception):
    """A solver found no answer in a row, or more than one."""


def pattern_source(text: str, fields: Mapping[str, str], default: str = _ANY) -> str:
    """A pattern for a template, with a group for each placeholder. Repeats must agree."""
    parsed = template(text)
    source, seen = re.escape(parsed.literals[0]), set()
    for name, literal in zip(parsed.names, parsed.literals[1:], strict=True):
        group = f"(?P={name})" if name in seen else f"(?P<{name}>{fields.get(name, default)})"
        source += group + re.escape(literal)
        seen.add(name)
    return source


def pattern(text: str, fields: Mapping[str, str], default: str = _ANY) -> re.Pattern[str]:
    return re.compile(pattern_source(text, fields, default))


def one_of(words: list[str]) -> str:
    return "|".join(map(re.escape, sorted(set(words), key=lambda word: (-len(word), word))))


def read_prompt(row: Row, prompts: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """Which of `prompts` the row ends with, and what fills its placeholders."""
    before, context, after = row.split_context()
    frame = before + _CONTEXT_MARK + after
    for key, text in prompts.items():
        source = pattern_source(text, {"context": _CONTEXT_MARK})
        # A worked example may come first and open with the same words: take the last opening.
        if found := re.fullmatch(source, frame) or re.fullmatch(f"(?s:.*)\n{source}", frame):
            return key, found.groupdict() | {"context": context}
    raise Unsolvable("the prompt does not ask the task's question")
