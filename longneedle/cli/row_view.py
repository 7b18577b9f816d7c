"""One row as text for a terminal."""

import re

from longneedle.core.rows import Row

_KEPT_AROUND = 300
_SHOWN_APART = ("messages", "needles", "context_span", "images", "segments")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _shortened(text: str, full: bool) -> str:
    left_out = len(text) - 2 * _KEPT_AROUND
    if full or left_out < _KEPT_AROUND:
        return text
    return f"{text[:_KEPT_AROUND]} […{left_out:,} characters…] {text[-_KEPT_AROUND:]}"


def format_row(row: Row, full: bool) -> str:
    """Target needles stand between >>> and <<<, distractors between ((( and )))."""
    lines = [
        f"{name}: {_shortened(str(value), full)}"
        for name, value in row.to_record().items()
        if name not in _SHOWN_APART and not name.startswith("_") and value not in (None, "")
    ]
    last, skipped = len(row.messages) - 1, 0
    for number, message in enumerate(row.messages):
        needles = [needle for needle in row.needles if needle.message == number]
        if not (full or needles or number in (0, 1, last)):
            skipped += 1
            continue
        if skipped:
            lines.append(f"\n[…{skipped:,} messages…]")
        pieces, position, skipped = [], 0, 0
        for needle in sorted(needles, key=lambda needle: needle.start):
            marks = (">>>", "<<<") if needle.role == "target" else ("(((", ")))")
            pieces.append(_shortened(message["content"][position : needle.start], full))
            pieces.append(_shortened(needle.text, full).join(marks))
            position = needle.end
        pieces.append(_shortened(message["content"][position:], full))
        lines.append(f"\n[{message['role']}]\n{''.join(pieces)}")
    return _CONTROL.sub("\ufffd", "\n".join(lines))
