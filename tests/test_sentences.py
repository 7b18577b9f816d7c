from itertools import pairwise

import pytest

from longneedle.text.sentences import sentence_ends


@pytest.mark.parametrize(
    "sentences",
    [
        ["One is here.", " Two is\nwrapped hard.", "\nThree?", " Four!"],
        ["Mr. Darcy met Dr. J. Watson, e.g. In the U.S. Army.", " They left."],
        ['"Go away!" she said.', ' "Why?"', " (He went.)", " So did I.", " Fine."],
        ["It costs 3.50 on Amazon.Com today.", "\n\n1. First item here.", " Next."],
        ["他来了。", "她问：“谁\n啊？”", "没有人回答！", "是３．５寸．", "完"],
        ["他说：「好。\n」", "走了。"],
    ],
)
def test_sentences_end_where_a_reader_would_say(sentences):
    text = "".join(sentences)
    assert [text[a:b] for a, b in pairwise([0, *sentence_ends(text)])] == sentences


@pytest.mark.parametrize("unit", ["word ", "字", "a line of words\n", "x"])
def test_text_with_no_punctuation_still_has_places_for_needles(unit):
    text = (unit * 2000).strip()
    ends = sentence_ends(text)
    assert max(b - a for a, b in pairwise([0, *ends])) < 300
    if len(unit) > 1:
        assert {text[end] for end in ends[:-1]} == {unit[-1]}
