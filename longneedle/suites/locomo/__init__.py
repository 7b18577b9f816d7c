"""LoCoMo: questions about very long conversations."""

from collections.abc import Sequence

from longneedle.authoring import (
    BriefRow,
    ScoredRow,
    Settings,
    Setup,
    Suite,
    Summary,
    Task,
    mean,
    means_by,
)
from longneedle.authoring.tools.declaring import ParsedName
from longneedle.authoring.tools.figures import by_the_papers_metric
from longneedle.suites.locomo.conversations import ADVERSARIAL, CATEGORIES
from longneedle.suites.locomo.needleset import write_needlesets
from longneedle.suites.locomo.paper import PAPER
from longneedle.suites.locomo.task import ANSWERABLE, Locomo, LocomoColumns, check, cluster, solve
from longneedle.suites.locomo.versions import VERSIONS
from longneedle.suites.locomo.wording import WORDING_FILE

_CONFIGS = {name: (number,) for number, name in CATEGORIES.items()} | {"all": ANSWERABLE}


def _category(row: ScoredRow) -> int:
    return row.columns(LocomoColumns).category


def _parse(config: str) -> ParsedName | None:
    if config in _CONFIGS:
        return Settings, {}
    return None


def _plan(setup: Setup, settings: Settings) -> Task:
    return Locomo(setup, settings, _CONFIGS[setup.recipe.config])


def _trap(row: BriefRow) -> list[str]:
    columns = row.columns(LocomoColumns)
    if columns.category == ADVERSARIAL and columns.adversarial_answer:
        return [columns.adversarial_answer]
    return []


def _summarize(rows: Sequence[ScoredRow]) -> Summary:
    # A question that is in `all` and in its own config counts once, as it does in the headline.
    configs = PAPER.formula_of(rows).configs
    rows = [row for row in rows if row.config in configs]
    summary = Summary()
    answerable = [row for row in rows if _category(row) in ANSWERABLE]
    if answerable:
        by_task = means_by(answerable, lambda row: f"rouge_l, {row.task}")
        summary.figures += [mean("rouge_l, categories 1 to 4", answerable), *by_task]
    f1 = [by_the_papers_metric(row) for row in rows]
    summary.figures += means_by(f1, lambda row: f"locomo_f1, {row.task}")
    return summary


SUITE = Suite(
    name="locomo",
    title="LoCoMo",
    summary="questions about ten very long conversations",
    configs=list(_CONFIGS),
    config_forms="one for each category, and `all` for the four that have answers",
    parse=_parse,
    plan=_plan,
    solve=solve,
    check=check,
    versions=VERSIONS,
    cluster=cluster,
    why_one_question="its rows share their conversations already",
    distractor_values=_trap,
    summarize=_summarize,
    paper=PAPER,
    tasks={
        "multi_hop": "an answer that joins several sessions",
        "temporal": "a date or a span of time",
        "open_domain": "an answer that needs knowledge from outside the conversation",
        "single_hop": "an answer from one session",
        "adversarial": "a refusal, since the conversation holds no answer",
    },
    sources={
        "conversations": "locomo10.json, or a file of its form",
        "wording": "TOML, or upstream's gpt_utils.py",
    },
    wording=WORDING_FILE,
    citation="Maharana et al., LoCoMo, arXiv:2402.17753",
    differences=[
        "A prompt asks one question, and always holds the whole conversation.",
        "The built-in wording names category 5's refusal phrase, where upstream's offers a choice.",
        "Categories 1 to 4 are scored by `rouge_l`, as in VTCBench; `locomo_f1` is the paper's.",
        "Gold answers are upstream's. A public audit (dial481/locomo-audit on GitHub) finds 99 of "
        "the 1,540 wrong; `longneedle score --exclude FILE` leaves out a list of ids.",
    ],
    exports={"needleset": write_needlesets},
)
