"""VTCBench's three tasks, as text rows from RULER's, NoLiMa's and LoCoMo's generators."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from longneedle.errors import LongneedleError
from longneedle.rows import COMMON_COLUMNS, Row
from longneedle.sources.official import Pin
from longneedle.sources.records import read_json
from longneedle.sources.wording import Wording, fill, template
from longneedle.suites.base import BYTES_A_TOKEN, Clues, GridTask, Task
from longneedle.suites.context import Context
from longneedle.suites.haystacks import prepare
from longneedle.suites.locomo import task as locomo
from longneedle.suites.nolima import task as nolima
from longneedle.suites.ruler import niah
from longneedle.suites.ruler import sources as ruler
from longneedle.suites.ruler.task import draw_depths, essays
from longneedle.suites.settings import LanguageCode, Length, Percents, Settings
from longneedle.text.budget import fit_haystack, plant
from longneedle.text.prompt import Frame, Needle, count_prompt, prompt_columns

WORDING = Pin(
    "github",
    "Moenupa/VTCBench",
    "2da59fda2c563173169e07c986c152077d4a9366",
    {
        f"config/data/{name}.json": checksum
        for name, checksum in (
            ("locomo", "1f89ee92fb0d81e656625c7b45a9d52f9c6fbde854bcf11738900e45b310d3c6"),
            ("nolima", "490bc8c4f6d8337ef4220c91d2bdbd815d41b53ba5622ae602bff77769265456"),
            (
                "ruler_completion",
                "92017b40a8856d1385601ae46e897808b98e2bc63b8352b9e986ff588a1303b8",
            ),
        )
    },
    "other",
    "VTCBench's prompts, by its authors",
)
_PLACEHOLDERS = {
    "retrieval": "context! question instruction?",
    "retrieval_completion": "context! cue? query?",
    "reasoning": "context! question",
    "memory": "context! question",
}
_DEPTHS = [float(percent) for percent in range(0, 101, 10)]
_SUBTASKS = {
    "single": niah.PRESETS["niah_single_2"],
    "multikey": niah.PRESETS["niah_multikey_1"],
    "multivalue": niah.PRESETS["niah_multivalue"],
    "multiquery": niah.PRESETS["niah_multiquery"],
}
_KEYS_AND_VALUES = (("words", "numbers"), ("uuids", "numbers"), ("words", "words"))


class VtcSettings(Settings, frozen=True, kw_only=True):
    length: Length
    depths: Percents | None = None
    language: LanguageCode = "en"


class _UpstreamConfig(msgspec.Struct):
    task_template: str


def _read_upstream(paths: Sequence[Path]) -> Wording:
    def prompt(name: str) -> str:
        path = next((path for path in paths if path.name == f"{name}.json"), None)
        if path is None:
            raise LongneedleError(f"The wording source lacks upstream's config/data/{name}.json.")
        return read_json(path, _UpstreamConfig).task_template.replace("{haystack}", "{context}")

    return {
        "retrieval": "{context}\n\n{instruction} {question}",
        "retrieval_completion": prompt("ruler_completion").replace("{question}", "{query}"),
        "reasoning": prompt("nolima"),
        "memory": prompt("locomo"),
    }


def _wording(context: Context, task: str) -> str:
    table = context.wording(
        "vtcbench_wording.toml", "vtcbench", _PLACEHOLDERS, WORDING, _read_upstream
    )
    return table[task]


class _Cell(NamedTuple):
    subtask: str
    keys: str
    values: str
    percent: float

    @property
    def label(self) -> str:
        return f"{self.subtask}-{self.keys}-{self.values}-depth{self.percent:.10g}"


class _Retrieval(GridTask[_Cell]):
    length_basis = "haystack"
    columns = COMMON_COLUMNS | {"question": "string"}

    def __init__(self, context: Context, settings: VtcSettings, task: str) -> None:
        cells = [
            _Cell(subtask, *kinds, percent)
            for subtask in _SUBTASKS
            for kinds in _KEYS_AND_VALUES
            for percent in sorted(set(settings.depths or _DEPTHS))
        ]
        super().__init__(context, settings, "retrieval", cells, 10)
        self.settings, self.row_bytes = settings, BYTES_A_TOKEN * settings.length
        prompt = _wording(context, task)
        as_ruler = context.renaming(haystack="essays", wording="needle_wording")
        self.haystack = essays(as_ruler, settings.language, settings.split)
        prepare(context, self.haystack, settings.length)
        self.stop = fit_haystack(self.haystack, 0, settings.length)
        self.wording, self.words = ruler.load_wording(as_ruler, "niah"), ruler.load_words(context)
        self.prompts, self.questions = {}, {}
        for number in ("one", "many"):
            opening, _, question = self.wording[f"prompt_{number}"].partition("{context}")
            cue = self.wording[f"answer_prefix_{number}"]
            self.questions[number], self.prompts[number] = question.strip(), prompt
            for name, text in (("instruction", opening), ("question", question), ("cue", cue)):
                self.prompts[number] = self.prompts[number].replace(f"{{{name}}}", text.strip())
            if "query" not in template(self.prompts[number]).names:
                raise LongneedleError(f"vtcbench.{task} in the wording lacks {{query}}. Add it.")
        self.clues = niah.clues_of(self.wording, list(self.prompts.values()))
        self.clues["padding"] = list(nolima.PADDING)

    def row(self, cell: _Cell, sample: int) -> Row:
        knobs = _SUBTASKS[cell.subtask]._replace(type_needle_k=cell.keys, type_needle_v=cell.values)
        sampler = self.stream("needles", *cell[:3], sample)
        puzzle = niah.PuzzleMaker(knobs, self.wording, self.words).puzzle(sampler)
        depths = [cell.percent / 100, *draw_depths(sampler, len(puzzle.needles) - 1, even=True)]
        needles = [Needle(n.text, n.role, d) for n, d in zip(puzzle.needles, depths, strict=True)]
        context = plant(self.haystack, 0, self.stop, needles, nolima.PADDING)
        frame = Frame(*template(self.prompts[puzzle.number]).around("context", puzzle.values))
        return prompt_columns(frame, context) | {
            "task": cell.subtask,
            "language": self.settings.language,
            "answers": puzzle.answers,
            "target_tokens": self.settings.length,
            "n_tokens": count_prompt(self.haystack.tokenizer, frame, context),
            "max_new_tokens": self.settings.max_new_tokens or 128,
            "depth": depths[0],
            "question": fill(self.questions[puzzle.number], **puzzle.values),
        }


class VtcTask(Task):
    """Another suite's task under VTCBench's prompt, metric and JPEG quality."""

    def __init__(self, context: Context, settings: Any, task: str) -> None:
        context.tokenizer()
        self._changes: Row = {"task": task, "metric": "contains_all", "metric_kwargs": "{}"}
        self._inner: Task
        if task == "memory":
            prompt = {"prompt": _wording(context, task)}
            self._inner = locomo.Locomo(context, settings, locomo.ANSWERABLE, prompt)
            self._changes["metric"], quality = "rouge_l", 50
        else:
            quality = 85 if settings.length < 16_000 else 75 if settings.length < 32_000 else 25
            self._inner = (_reasoning if task == "reasoning" else _Retrieval)(
                context, settings, task
            )
        self._changes["style"] = {"quality": quality} if context.recipe.official else {}
        self.describe_like(self._inner)
        self.columns = self.columns | {"subtask": "string"}

    def rows(self, split: str, start: int, stop: int) -> Iterator[Row]:
        for row in self._inner.rows(split, start, stop):
            yield row | {"subtask": row.get("hop", row["task"])} | self._changes


def _reasoning(context: Context, settings: VtcSettings, task: str) -> Task:
    prompt = _wording(context, task).replace("{context}", "{haystack}")
    own = nolima.NolimaSettings(
        length=settings.length,
        depths=settings.depths or _DEPTHS,
        language=settings.language,
        max_new_tokens=settings.max_new_tokens,
        split=settings.split,
    )
    wording = {"system": "", "prompt": prompt}
    return nolima.Nolima(context.renaming(haystack="books"), own, "main", wording)


def solve(row: Row, clues: Clues) -> list[str] | None:
    solvers = {"reasoning": nolima.solve, "memory": locomo.solve}
    return solvers.get(row["task"], niah.solve)(row, clues)
