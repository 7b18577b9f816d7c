"""RULER's eight needle-in-a-haystack tasks: keys with values, some of them asked."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from longneedle.authoring import (
    MAX_NEEDLES,
    Clues,
    Draft,
    Frame,
    ItemList,
    LongneedleError,
    Needle,
    NeedleCount,
    OnlyCell,
    Part,
    Row,
    Sampler,
    Setup,
    Unsolvable,
    Wording,
    count_prompt,
    fill,
    fit_count,
    fit_prompt,
    one_of,
    pattern_source,
    read_prompt,
    running_total,
    spread,
    template,
    with_inserted,
)
from longneedle.suites.ruler.sources import WORD, Words, load_table, load_words
from longneedle.suites.ruler.task import RulerSettings, RulerTask, draw_depths

Kind = Literal["numbers", "words", "uuids"]
_LEAST_POOL = 2048


class Knobs(NamedTuple):
    type_haystack: str = "essay"
    type_needle_k: str = "words"
    type_needle_v: str = "numbers"
    num_needle_k: int = 1
    num_needle_v: int = 1
    num_needle_q: int = 1


PRESETS = {
    "niah_single_1": Knobs("noise"),
    "niah_single_2": Knobs(),
    "niah_single_3": Knobs(type_needle_v="uuids"),
    "niah_multikey_1": Knobs(num_needle_k=4),
    "niah_multikey_2": Knobs("needle"),
    "niah_multikey_3": Knobs("needle", "uuids", "uuids"),
    "niah_multivalue": Knobs(num_needle_v=4),
    "niah_multiquery": Knobs(num_needle_k=4, num_needle_q=4),
}


class NiahSettings(RulerSettings, frozen=True, kw_only=True):
    type_haystack: Literal["essay", "noise", "needle"] | None = None
    type_needle_k: Kind | None = None
    type_needle_v: Kind | None = None
    num_needle_k: NeedleCount | None = None
    num_needle_v: NeedleCount | None = None
    num_needle_q: NeedleCount | None = None


class KeysAndValues(NamedTuple):
    needles: list[Needle]  # The asked ones come first. They have no depths yet.
    keys: list[str]
    answers: list[str]
    values: dict[str, str]  # For the prompt's placeholders.
    number: str  # "one" or "many"


class PuzzleMaker:
    def __init__(self, knobs: Knobs, wording: Wording, words: Words | None) -> None:
        self.knobs, self._wording, self._words = knobs, wording, words
        kinds = knobs.type_needle_v
        self._kind = {"kind": fill(wording[kinds[:-1]]), "kinds": fill(wording[kinds])}

    def _draw(self, sampler: Sampler, kind: str) -> str:
        if kind == "words" and self._words:
            return f"{sampler.choice(self._words.adjectives)}-{sampler.choice(self._words.nouns)}"
        if kind == "numbers":
            return str(1_000_000 + sampler.below(9_000_000))
        a, b, c = sampler.below(1 << 48), sampler.below(1 << 26), sampler.below(1 << 48)
        return f"{a >> 16:08x}-{a & 0xFFFF:04x}-4{b >> 14:03x}-{0x8000 | b & 0x3FFF:x}-{c:012x}"

    def _distinct(self, sampler: Sampler, kind: str, count: int) -> list[str]:
        drawn: dict[str, None] = {}
        for _ in range(20 * count):
            drawn[self._draw(sampler, kind)] = None
            if len(drawn) == count:
                return list(drawn)
        raise LongneedleError(f"The words give too few pairs for {count:,} needles. Add words.")

    def line(self, key: str, value: str) -> str:
        return fill(self._wording["needle"], key=key, value=value, **self._kind)

    def opening(self) -> str:
        """What every needle starts with."""
        return self.line("\0", "\0").partition("\0")[0]

    def filler(self, sampler: Sampler) -> tuple[str, str]:
        """A key, and a needle about it."""
        key = self._draw(sampler, self.knobs.type_needle_k)
        return key, self.line(key, self._draw(sampler, self.knobs.type_needle_v))

    def puzzle(self, sampler: Sampler) -> KeysAndValues:
        asked, each = self.knobs.num_needle_q, self.knobs.num_needle_v
        keys = self._distinct(
            sampler, self.knobs.type_needle_k, max(self.knobs.num_needle_k, asked)
        )
        values = self._distinct(sampler, self.knobs.type_needle_v, len(keys) * each)
        needles = [
            Needle(
                self.line(keys[n // each], value), "target" if n < asked * each else "distractor"
            )
            for n, value in enumerate(values)
        ]
        query = keys[asked - 1]
        if asked > 1:
            others = fill(self._wording["separator"]).join(keys[: asked - 1])
            query = others + fill(self._wording["last_separator"]) + query
        number = "one" if asked * each == 1 else "many"
        return KeysAndValues(
            needles, keys, values[: asked * each], {"query": query, **self._kind}, number
        )


def clues_of(wording: Wording, prompts: Sequence[str]) -> Clues:
    return {
        "prompts": dict(zip(("one", "many"), prompts, strict=False)),
        "needle": wording["needle"],
        "kinds": [fill(wording[k + end]) for k in ("number", "word", "uuid") for end in ("", "s")],
        "separators": [fill(wording[key]) for key in ("separator", "last_separator")],
    }


class Niah(RulerTask):
    reply_room = 128

    def __init__(self, setup: Setup, settings: NiahSettings, task: str) -> None:
        super().__init__(setup, settings, task)
        chosen: dict[str, Any] = {name: getattr(settings, name) for name in Knobs._fields}
        self.knobs = knobs = PRESETS[task]._replace(**{k: v for k, v in chosen.items() if v})
        if max(knobs.num_needle_k, knobs.num_needle_q) * knobs.num_needle_v > MAX_NEEDLES:
            raise LongneedleError(f"Keys × values is over the limit of {MAX_NEEDLES:,} needles.")
        each = 48 if knobs.type_needle_v == "uuids" else 12
        self.widen_room(32 + each * knobs.num_needle_q * knobs.num_needle_v)
        self.wording = load_table(setup, "niah")
        uses_words = "words" in (knobs.type_needle_k, knobs.type_needle_v)
        self.maker = PuzzleMaker(knobs, self.wording, load_words(setup) if uses_words else None)
        self.clues = clues_of(self.wording, [self.wording[f"prompt_{n}"] for n in ("one", "many")])
        if knobs.type_haystack == "needle":
            self._fill_pool()
        else:
            self.haystack, self.padding = self.load_haystack(
                setup, knobs.type_haystack, self.wording
            )

    def _fill_pool(self) -> None:
        """Filler needles, half as many again as a row takes. Each row draws its own from them."""
        sampler, opening = self.stream("pool"), self.maker.opening()
        trial = [self.maker.filler(sampler) for _ in range(64)]
        tokens = self.tokenizer.count("\n".join(line for _, line in trial)) / len(trial)
        size = max(int(1.5 * self.length / tokens), _LEAST_POOL)
        pool = [self.maker.filler(sampler) for _ in range(size)]
        self.pool_keys: dict[str, list[int]] = {}
        for index, (key, _) in enumerate(pool):
            self.pool_keys.setdefault(key, []).append(index)
        self.pool = ItemList(
            self.tokenizer, [line[len(opening) :] for _, line in pool], "\n", opening
        )
        self.slack = self.pool.slack()

    def row(self, cell: OnlyCell, sample: int) -> Draft:
        sampler = self.stream("needles", sample)
        puzzle = self.maker.puzzle(sampler)
        depths = draw_depths(sampler, len(puzzle.needles), self.knobs.type_haystack == "essay")
        needles = [Needle(n.text, n.role, d) for n, d in zip(puzzle.needles, depths, strict=True)]
        prompt = template(self.wording[f"prompt_{puzzle.number}"])
        frame = Frame(*prompt.around("context", puzzle.values))
        prefix = fill(self.wording[f"answer_prefix_{puzzle.number}"], **puzzle.values)
        budget = self.budget(prefix, puzzle.answers)
        if self.knobs.type_haystack == "needle":
            fitted = self._among_needles(needles, puzzle.keys, frame, budget, sample)
        else:
            start = self.haystack_start(self.haystack, sample)
            fitted = fit_prompt(self.haystack, start, needles, self.padding, frame, budget)
        depth = depths[0] if puzzle.number == "one" else None
        return self.draft_of(frame, fitted, prefix, puzzle.answers, depth)

    def _among_needles(
        self, needles: list[Needle], keys: list[str], frame: Frame, budget: int, sample: int
    ) -> tuple[list[Part], int]:
        order = self.stream("filler", sample).permutation(len(self.pool.tokens))
        if clashes := [index for key in keys for index in self.pool_keys.get(key, ())]:
            order = order[~np.isin(order, clashes)]

        def attempt(count: int) -> tuple[list[Part], int]:
            positions = spread([needle.depth or 0.0 for needle in needles], count)
            laid = with_inserted(order[:count], positions, [0] * len(needles))
            parts = self.pool.parts(laid, dict(zip(positions, needles, strict=True)))
            return parts, count_prompt(self.tokenizer, frame, parts)

        return fit_count(running_total(self.pool.tokens[order]), budget, attempt(0)[1], attempt)


def solve(row: Row, clues: Clues) -> list[str]:
    _, fields = read_prompt(row, clues["prompts"])
    kinds = one_of(clues["kinds"])
    whole_word = f"(?!{WORD})" if not template(clues["needle"]).literals[-1] else ""
    answers = []
    for key in re.split(one_of(clues["separators"]), fields["query"]):
        known = {"key": f"(?<![A-Za-z0-9-]){re.escape(key)}", "kind": kinds, "kinds": kinds}
        source = pattern_source(clues["needle"], known, WORD + "?") + whole_word
        values = [needle["value"] for needle in re.finditer(source, fields["context"])]
        if not values:
            raise Unsolvable(f"no needle gives a value for {key}")
        answers += values
    return answers
