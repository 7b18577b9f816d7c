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


def _cased_words(without: str = "", ending: str = f"{_CONTRACTIONS}?") -> str:
    upper, lower = (f"{letters[:-1]}{without}]" for letters in (_UPPER, _LOWER))
    return f"{_WORD_LEAD}{upper}*{lower}+{ending}|{_WORD_LEAD}{upper}+{lower}*{ending}"


_MARKS = r" ?[^\s\p{L}\p{N}]+"
LLAMA_3_SPLIT = rf"{_CONTRACTIONS}|{_WORD_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_MARKS}[\r\n]*|{_SPACES}"
O200K_SPLIT = rf"{_cased_words()}|\p{{N}}{{1,3}}|{_MARKS}[\r\n/]*|{_SPACES}"
KIMI_SPLIT = "|".join(
    [r"[\p{Han}]+", _cased_words(r"&&[^\p{Han}]"), r"\p{N}{1,3}", _MARKS + r"[\r\n]*", _SPACES]
)
TEKKEN_SPLIT = rf"{_cased_words(ending='')}|\p{{N}}|{_MARKS}[\r\n/]*|{_SPACES}"
QWEN_3_5_SPLIT = "|".join(
    [
        _CONTRACTIONS,
        _WORD_LEAD + r"[\p{L}\p{M}]+",
        r"\p{N}",
        r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*",
        _SPACES,
    ]
)
DEEPSEEK_SPLITS = [
    r"\p{N}{1,3}",
    f"[{IDEOGRAPHS}\u3040-\u309f\u30a0-\u30ff]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|"""
    "[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*|"
    "\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
]
_GPT_2_SPLIT = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_LATER_SPLITS = [[KIMI_SPLIT], [TEKKEN_SPLIT], [QWEN_3_5_SPLIT], DEEPSEEK_SPLITS]
_SPACE_AS_MARK = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
_MARK_AT_START = {"type": "Prepend", "prepend": "▁"}
_LOCAL_NORMALIZERS = {"NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Precompiled"}


def anchors_of_split(split: str) -> re.Pattern[str]:
    known = split in _KNOWN_SPLITS or [split] in _LATER_SPLITS
    return AT_SPACES_AND_PUNCTUATION if known else NOWHERE


def marks_start(spec: dict[str, Any]) -> bool:
    """Whether it puts a space before any text, as Llama 2's does."""
    return _MARK_AT_START in _steps(spec.get("normalizer"), "normalizers")


def _sentencepiece_anchors(spec: dict[str, Any]) -> re.Pattern[str] | None:
    """Gemma's and Llama 2's split nothing, so only their vocabulary can keep words apart."""
    steps = list(_steps(spec.get("pre_tokenizer"), "pretokenizers"))
    normalizers, model = list(_steps(spec.get("normalizer"), "normalizers")), spec.get("model", {})
    if normalizers in ([_SPACE_AS_MARK], [_MARK_AT_START, _SPACE_AS_MARK]):
        fits = all(
            step.get("pattern") == {"String": " "} and not step.get("invert") for step in steps
        )
    else:
        kinds = [(step["type"], step.get("replacement"), step.get("split")) for step in steps]
        fits = not normalizers and kinds == [("Metaspace", "▁", False)]
    unusual = ("dropout", "ignore_merges", "continuing_subword_prefix", "end_of_word_suffix")
    if not fits or model.get("type") != "BPE" or any(map(model.get, unusual)):
        return None
    added = spec.get("added_tokens") or []
    tokens = [*model["vocab"], *(token["content"] for token in added if token.get("normalized"))]
    joined = "\0".join(tokens)
    if "▁" not in model["vocab"] or re.search("<0x..>▁", joined):
        return None
    merging = "".join(sorted(set(re.findall(f"([{_VISIBLE}])▁", joined))))
    return re.compile(f"(?<![{re.escape(merging)}]){_BEFORE_SPACE}") if merging else AT_SPACES


def anchors_for(spec: dict[str, Any], version: int = 2) -> re.Pattern[str]:
    """The anchors of a `tokenizer.json`. Any part that is not known to allow them gives none."""
    steps = list(_steps(spec.get("pre_tokenizer"), "pretokenizers"))
    if version >= 2 and spec.get("piece_normalizer"):
        return NOWHERE
    if version >= 2 and spec.get("model", {}).get("byte_level"):
        steps = _in_the_older_form(steps)
    by_vocabulary = _sentencepiece_anchors(spec) if version >= 2 else None
    anchors = by_vocabulary or _pre_tokenizer_anchors(steps, version)
    for step in () if by_vocabulary else _steps(spec.get("normalizer"), "normalizers"):
        if step["type"] in _LOCAL_NORMALIZERS:
            anchors = NOWHERE if anchors is NOWHERE else AT_SPACES
        elif step["type"] not in ("NFC", "BertNormalizer"):
            return NOWHERE
    for token in spec.get("added_tokens") or []:
        text = token["content"]
        if version >= 2 and anchors is AT_SPACES_AND_PUNCTUATION and anchors.search(text):
            anchors = AT_SPACES  # As for DeepSeek's `<dsml:`.
        swallows_space = token.get("rstrip") and anchors.search(f"{text} ")
        if swallows_space or token.get("single_word") or anchors.search(text):
            return NOWHERE
    return anchors


def _in_the_older_form(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """`tokenizers` 1.0 saves no ByteLevel step, and leaves out a split's defaults."""
    older = []
    for step in steps:
        if step["type"] == "Split" and isinstance(regex := step["pattern"].get("Regex"), dict):
            step = {"behavior": "Isolated", "invert": False, **step}
            step["pattern"] = {"Regex": regex["pattern"]}
        older.append(step)
    gpt_2 = {
        "type": "Split",
        "behavior": "Isolated",
        "invert": False,
        "pattern": {"Regex": _GPT_2_SPLIT},
    }
    if older[-1:] == [gpt_2]:
        return [*older[:-1], {"type": "ByteLevel"}]
    return [*older, {"type": "ByteLevel", "use_regex": False}]


def _steps(part: dict[str, Any] | None, key: str) -> Iterator[dict[str, Any]]:
    if part and part["type"] == "Sequence":
        for step in part[key]:
            yield from _steps(step, key)
    elif part:
        yield part


def _pre_tokenizer_anchors(steps: list[dict[str, Any]], version: int) -> re.Pattern[str]:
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
    if kinds[-1:] == ["ByteLevel"] and set(kinds[:-1]) == {"Split"}:
        *splits, last = steps
        ways = {(split["behavior"], split["invert"]) for split in splits}
        patterns = [split["pattern"].get("Regex") for split in splits]
        known = len(patterns) == 1 and patterns[0] in _KNOWN_SPLITS
        isolates = ways <= {("Isolated", False), ("Removed", True)}
        if isolates and (known or (version >= 2 and patterns in _LATER_SPLITS)):
            return NOWHERE if last.get("add_prefix_space") else AT_SPACES_AND_PUNCTUATION
    return NOWHERE
