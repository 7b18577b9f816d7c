"""The values that a row's distractors hold, which a misled model would give."""

import re
from functools import lru_cache

from longneedle.core.rows import BriefRow

_RUNS = re.compile(r"[0-9]+|[A-Z][a-z]+|[A-Z]+|[a-z]+|.", re.DOTALL)
_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_LONGEST_VALUE = 80


@lru_cache(maxsize=256)
def _compiled(shape: str) -> re.Pattern[str]:
    return re.compile(f"(?<![A-Za-z0-9-])(?=({shape})(?![A-Za-z0-9-]))")


def _shape(answer: str) -> str:
    def like(run: str) -> str:
        if run[0] in "0123456789":
            return f"[0-9]{{{len(run)}}}"
        if re.fullmatch("[A-Z][a-z]+|[a-z]+", run):
            return "[a-z]+" if run.islower() else "[A-Z][a-z]+"
        return f"[A-Z]{{{len(run)}}}" if re.match("[A-Z]", run) else re.escape(run)

    return _UUID if re.fullmatch(_UUID, answer) else "".join(map(like, _RUNS.findall(answer)))


def values_like_the_answer(row: BriefRow) -> list[str]:
    """Words of a distractor that have the answer's shape, and that no target has."""
    distractors = [needle.text for needle in row.needles if needle.role == "distractor"]
    if not distractors or not row.answers or len(row.answers[0]) > _LONGEST_VALUE:
        return []
    found = _compiled(_shape(row.answers[0])).findall("\n".join(distractors))
    targets = "\n".join([*row.answers, *(needle.text for needle in row.targets)])
    return [value for value in dict.fromkeys(found) if value not in targets]
