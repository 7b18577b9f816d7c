"""Anchors: places that a tokenizer cannot merge across, so that counts on both sides add up."""

import re
from collections.abc import Iterator
from typing import Any

IDEOGRAPHS = "\u4e00-\u9fa5"
# Visible characters that no normaliser drops or turns into a space. `>` is left out because a
# special token can swallow the space after it.
_VISIBLE = (
    "!-=?-~\u00c0-\u024f\u0391-\u03c9\u0400-\u04ff\u05d0-\u05ea\u0621-\u064a\u0901-\u0d4c"
    f"\u0e01-\u0e4e\u1e00-\u1ef9\u2019\u201d\u3041-\u3096\u30a1-\u30fa\uac00-\ud7a3{IDEOGRAPHS}。，"
)
_BEFORE_SPACE = f"(?<=[{_VISIBLE}])(?= )"
_BEFORE_PUNCTUATION = f"(?<=[A-Za-z0-9{IDEOGRAPHS}])(?=[.,:;!?\n。，．、；：！？])"

NOWHERE = re.compile("(?!)")
AT_SPACES = re.compile(_BEFORE_SPACE)
AT_SPACES_AND_PUNCTUATION = re.compile(f"{_BEFORE_SPACE}|{_BEFORE_PUNCTUATION}")

TIKTOKEN_ENCODINGS = ("cl100k_base", "o200k_base", "o200k_harmony", "p50k_base", "r50k_base")

# Split patterns that start a new piece at every anchor: Llama 3's, Qwen 2's and o200k_base's.
_CONTRACTIONS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_WORD_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_KNOWN_SPLITS = {
    "|".join([*words, digits, r" ?[^\s\p{L}\p{N}]+" + after_punctuation, _SPACES])
    for digits in (r"\p{N}", r"\p{N}{1,3}")
    for words, after_punctuation in (
        ([_CONTRACTIONS, _WORD_LEAD + r"\p{L}+"], r"[\r\n]*"),
        (
            [
                f"{_WORD_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTIONS}?",
                f"{_WORD_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTIONS}?",
            ],
            r"[\r\n/]*",
        ),
    )
}
_LOCAL_NORMALIZERS = {"NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Precompiled"}


def anchors_for(spec: dict[str, Any]) -> re.Pattern[str]:
    """The anchors of a `tokenizer.json`. Any part that is not known to allow them gives none."""
    anchors = _pre_tokenizer_anchors(list(_steps(spec.get("pre_tokenizer"), "pretokenizers")))
    for step in _steps(spec.get("normalizer"), "normalizers"):
        if step["type"] in _LOCAL_NORMALIZERS:
            anchors = NOWHERE if anchors is NOWHERE else AT_SPACES
        elif step["type"] not in ("NFC", "BertNormalizer"):
            return NOWHERE
    for token in spec.get("added_tokens") or []:
        text = token["content"]
        swallows_space = token.get("rstrip") and anchors.search(f"{text} ")
        if swallows_space or token.get("single_word") or anchors.search(text):
            return NOWHERE
    return anchors


def _steps(part: dict[str, Any] | None, key: str) -> Iterator[dict[str, Any]]:
    if part and part["type"] == "Sequence":
        for step in part[key]:
            yield from _steps(step, key)
    elif part:
        yield part


def _pre_tokenizer_anchors(steps: list[dict[str, Any]]) -> re.Pattern[str]:
    kinds = [step["type"] for step in steps]
    if kinds == ["BertPreTokenizer"]:
        return AT_SPACES_AND_PUNCTUATION
    if kinds in (["Whitespace"], ["WhitespaceSplit"]):
        return AT_SPACES
    if kinds == ["WhitespaceSplit", "Metaspace"]:
        return AT_SPACES if steps[1].get("prepend_scheme") != "first" else NOWHERE
    if kinds == ["Metaspace"]:
        return AT_SPACES if steps[0].get("split", True) else NOWHERE
    if kinds in (["ByteLevel"], ["Digits", "ByteLevel"]) and steps[-1].get("use_regex", True):
        return AT_SPACES if steps[-1].get("add_prefix_space") else AT_SPACES_AND_PUNCTUATION
    if kinds == ["Split", "ByteLevel"]:
        split = steps[0]
        isolates = (split["behavior"], split["invert"]) in (("Isolated", False), ("Removed", True))
        if isolates and split["pattern"].get("Regex") in _KNOWN_SPLITS:
            return NOWHERE if steps[1].get("add_prefix_space") else AT_SPACES_AND_PUNCTUATION
    return NOWHERE
