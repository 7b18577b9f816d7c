"""The two costly metrics against their references, on replies of 2,000 to 5,000 characters."""

import difflib
import random
from functools import partial
from pathlib import Path

from rouge_score.rouge_scorer import RougeScorer

from benchmarks.timing import seconds
from longneedle.scoring import mrcr_score, rouge_l


def _pairs(data: Path) -> list[tuple[str, str]]:
    """A third each: near copies, copies with every tenth word changed, and unrelated passages."""
    text = (data / "essays" / "worked.txt").read_text(encoding="utf-8")
    draw = random.Random(0)

    def passage() -> str:
        start = draw.randrange(len(text) - 5000)
        return text[start : start + draw.randint(2000, 5000)].strip()

    def edited(answer: str, rate: float) -> str:
        return " ".join(w if draw.random() > rate else "other" for w in answer.split(" ")) + "."

    answers = [passage() for _ in range(50)]
    return [(r, a) for a in answers for r in (edited(a, 0.005), edited(a, 0.1), passage())]


def run(data: Path) -> None:
    pairs, scorer = _pairs(data), RougeScorer(["rougeL"], use_stemmer=True)
    theirs = seconds(lambda: [difflib.SequenceMatcher(None, a, b).ratio() for a, b in pairs])
    ours = seconds(lambda: [mrcr_score(a, b, prefix="") for a, b in pairs])
    print(f"mrcr_score: {theirs / ours:.1f} × as fast as difflib")
    theirs = seconds(lambda: [scorer.score(b, a) for a, b in pairs], 1)
    ours = seconds(lambda: [rouge_l(a, b) for a, b in pairs], 1)
    print(f"rouge_l: {theirs / ours:.1f} × as fast as rouge-score")
    answer = pairs[0][1]
    for name, metric in (("mrcr_score", mrcr_score), ("rouge_l", rouge_l)):
        reply = (" ".join(reply for reply, _ in pairs) * 2)[:1_000_000]
        took = seconds(partial(metric, reply, answer), 1)
        print(f"{name}: a million-character reply takes {took:.2f} s")
