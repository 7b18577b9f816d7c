"""Where a needle may go in a user's documents: many languages, Markdown, lists, logs and code."""

import re
from bisect import bisect_right

from longneedle.text.sentences import line_ends, sentence_ends

_ABBREVIATIONS = frozenset(
    """nr bzw ca vgl usw ggf evtl inkl zzgl abs abb bd hr fr str tel sog bspw mio mrd dipl ing kap
    mlle av bd env sr sra srta dra ud uds núm pág sig dott avv ecc dhr mevr bijv blz np ul tzw tzn
    tj godz prof dr mgr inż św např tzv str ул им стр рис см тел проф гг κκ δρ doç sn""".split()
)
_BEFORE_ORDINAL = frozenset(
    "am im vom zum zur beim der die das den dem des ein eine einem einen seit ab bis dne".split()
)
_MONTH = re.compile(
    r"\s+(?:J[aä]n|Feb|Mär|Apr|Mai|Jun|Jul|Aug|Sep|Okt|Nov|Dez|Jahrh|Jh\.|[0-9]{1,4}\b)"
)
_LAST_WORDS = re.compile(r"(?:(\w+)\s+)?(?<![\w'’])(\w+)\.\Z")
_NEXT = re.compile(r"\s*(.)")
# Fenced code, table rows and headings.
_UNBREAKABLE = re.compile(
    r"^```.*\n(?:.*\n){0,200}?```|^ *\|.*|^.{0,200}? \| .*|^#{1,6} .*$", re.MULTILINE
)
_OTHER_ENDS = re.compile(r"(?<=[։።။។۔॥])(?=\s)")
_NEW_ITEM = re.compile(r"[ \t]*\n(?:[ \t]*\n|[ \t]*[-*+|#\[0-9])")
_SHORT_GAP, _LONG_GAP, _SHORT_LINE = 160, 600, 50


def _goes_on(text: str, end: int) -> bool:
    if not (last := _LAST_WORDS.search(text[max(end - 24, 0) : end])):
        return False
    before, word = (last[1] or "").lower(), last[2]
    if word.isdigit():
        return len(word) <= 2 and (before in _BEFORE_ORDINAL or bool(_MONTH.match(text, end)))
    following = _NEXT.match(text, end)
    initial = len(word) == 1 and word != "I" and word.upper() != word.lower()
    return initial or word.lower() in _ABBREVIATIONS or bool(following and following[1].islower())


def needle_places(text: str) -> list[int]:
    """Sentence ends. Where those are far apart, line ends too."""
    spans = [found.span() for found in _UNBREAKABLE.finditer(text)]
    starts = [start for start, _ in spans]

    def allowed(end: int) -> bool:
        inside = bisect_right(starts, end) - 1
        return (inside < 0 or end > spans[inside][1]) and not _goes_on(text, end)

    found = {
        *sentence_ends(text, stand_ins=False),
        *(m.start() for m in _OTHER_ENDS.finditer(text)),
    }
    places, previous = [], 0
    for end in [*sorted(filter(allowed, found - {len(text)})), len(text)]:
        if end - previous > _SHORT_GAP:
            places += [previous + place for place in _stand_ins(text[previous:end])]
        places.append(previous := end)
    return places


def _stand_ins(gap: str) -> list[int]:
    """Ends of items and short lines. A wrapped sentence is broken only if it is very long."""
    places, previous = [], 0
    for end in line_ends(gap):
        if end - previous > 2 * _LONG_GAP:
            places += [previous + place for place in sentence_ends(gap[previous:end])[:-1]]
        short = end - previous < _SHORT_LINE and len(gap) > _LONG_GAP / 2 and previous > 0
        if 0 < end < len(gap) and (len(gap) > _LONG_GAP or short or _NEW_ITEM.match(gap, end)):
            places.append(end)
        previous = end
    return places
