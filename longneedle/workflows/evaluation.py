"""`eval`: build a dataset for a model, run the model on it, and write the report."""

import os
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

from longneedle.authoring.suite import Suite
from longneedle.building.build import build_plans, open_output
from longneedle.building.engines import make_engine
from longneedle.building.planning import Plan, config_names, plan_configs
from longneedle.building.registry import SUITES
from longneedle.core.arguments import check_optional_count
from longneedle.core.errors import LongneedleError, require
from longneedle.core.names import ConfigName
from longneedle.core.options import Options
from longneedle.core.rows import Row
from longneedle.core.sweeps import IMAGES, combinations
from longneedle.models.adapting import ModelLike, as_backend
from longneedle.models.asking import Asking
from longneedle.models.backend import Backend
from longneedle.models.base import final_ids
from longneedle.reporting.report import check_replaceable, report
from longneedle.results.loading import held_in_memory
from longneedle.results.recording import drop_replies
from longneedle.results.results import Results
from longneedle.results.run_folder import RunFolder, rebuilt_configs
from longneedle.results.usage import price_of
from longneedle.running.job import Job, prepare_job
from longneedle.running.model_fit import fitted_to
from longneedle.running.setup import RunSetup
from longneedle.store.folder import read_manifest
from longneedle.store.manifest import Entry
from longneedle.store.reading import StoredDataset
from longneedle.workflows.kept_configs import KeptConfigs

_LONGEST_BY_DEFAULT = 128 * 1024


def eval(
    suite: str | Suite,
    configs: str | Sequence[str] = (),
    *,
    model: ModelLike,
    out: str | os.PathLike[str],
    **options: Any,
) -> Results:
    """Build a suite's configs for a model, run the model on them, and write the report.

    Lengths are counted with the model's own tokenizer and template, where those can be had. A
    second call with the same arguments asks only for the rows that have no reply yet.

    Args:
        suite: A suite's name, or a `Suite`.
        configs: A name, a glob or a list of them. With none, it takes the listed configs that fit
            the model's window, or 128k if that is not known.
        model: Whatever `run` takes as a model.
        out: The folder for `dataset/`, `run/` and `report.html`.
        **options: `workers`, `sweep` and `overwrite`, as in `build`; the options of `run`; and the
            options and settings of `generate`. `max_new_tokens` is that of `run`; the setting of
            that name goes in `settings`. `overwrite` drops the replies to the rows it replaces.

    Returns:
        The scored rows of these configs, with their `summary`.

    Raises:
        LongneedleError: As `build` and `run` do, and if the `report` extra is not installed.
    """
    evaluation = Evaluation(suite, configs, out)
    backend = as_backend(model, options.pop("batch_size", None))
    job = evaluation.build(backend, options)
    job.run()
    results = held_in_memory(job.results())
    evaluation.write_report(job, results)
    return results


class Evaluation:
    """The steps of `eval`. Making one refuses a wrong name, before any model is loaded."""

    def __init__(
        self, suite: str | Suite, configs: str | Sequence[str], out: str | os.PathLike[str]
    ) -> None:
        require("matplotlib", "report")
        self._suite = SUITES.get(suite)
        self._configs = configs
        self._out = Path(out)
        self._page = self._out / "report.html"
        config_names(self._suite, configs)
        check_replaceable(self._page)
        self._dataset = open_output(self._out / "dataset")

    def build(self, model: Backend, keywords: dict[str, Any], dry_run: bool = False) -> Job:
        """Build the dataset, and prepare the run on it. `keywords` are the options of `eval`.

        Whatever the run would refuse is refused before the dataset is touched.
        """
        keywords = dict(keywords)
        asking = Asking.take_from(keywords)
        limit = keywords.pop("limit", None)
        window = keywords.pop("window", None)
        price = price_of(keywords.pop("price", None))
        overwrite = keywords.pop("overwrite", False)
        same_model = keywords.pop("same_model", False)
        check_optional_count("limit", limit)
        check_optional_count("window", window)
        engine = make_engine("local", keywords.pop("workers", None))
        if dry_run and overwrite:
            raise LongneedleError("A dry run builds the rows too, so it takes no `overwrite=True`.")

        setup = RunSetup(model, asking, RunFolder(self._out / "run"), same_model, dry_run)
        answered_ids = final_ids(setup.earlier_replies())
        stored = read_manifest(self._dataset).configs
        kept = KeptConfigs(self._suite, {} if overwrite else stored, bool(answered_ids))
        names, plans = self._plan(setup, keywords, kept, window)
        if answered_ids and not overwrite:
            _check_rows_of_run(setup.folder, plans, stored, answered_ids)

        address = self._dataset.address
        if plans:
            build_plans(plans, self._dataset, engine, overwrite)
        if answered_ids and overwrite:
            _drop_replies_to_replaced_rows(setup.folder, address, names, answered_ids)
        return prepare_job(setup, address, names, limit=limit, window=window, price=price)

    def write_report(self, job: Job, results: Results) -> Path:
        """The report covers the whole run folder, which may hold configs of an earlier call."""
        folder = job.setup.folder
        if folder.record().configs.keys() == results.entries.keys():
            return report(results, self._page)
        return report(folder.path, self._page)

    def _plan(
        self, setup: RunSetup, keywords: dict[str, Any], kept: KeptConfigs, window: int | None
    ) -> tuple[list[str], list[Plan]]:
        """The names of the configs to run, and the plans of those that are not kept as stored."""
        sweep = keywords.pop("sweep", None)
        given = Options.from_keywords(keywords)
        sweeps_images = IMAGES in combinations(sweep)[0]
        options = replace(
            given,
            images=given.images or sweeps_images,
            generator_version=given.generator_version or kept.generator_version(),
        )
        options = fitted_to(setup.model, options, self._suite, setup.asking)
        configs = (
            self._configs
            or kept.default_configs()
            or self._configs_within(window or setup.model.served_window())
        )
        plans = plan_configs(self._suite, configs, options, sweep=sweep)
        to_build = [plan for plan in plans if not kept.stands_for(plan, given)]
        for plan in to_build:
            setup.check(Row.from_record(plan.record(0)))
        return [plan.name for plan in plans], to_build

    def _configs_within(self, window: int | None) -> list[str]:
        longest = window or _LONGEST_BY_DEFAULT
        suite = self._suite
        lengths = {config: _spelled_length(suite, config) for config in suite.configs}
        # A task's own name, listed beside the same task at each length, holds all those lengths.
        unions = {ConfigName.parse(config).task for config in lengths if lengths[config]}
        fitting = [
            config for config in lengths if lengths[config] <= longest and config not in unions
        ]
        if not fitting:
            raise LongneedleError(
                f"No listed config of {suite.name} fits {longest:,} tokens. Name one."
            )
        return list(map(_as_glob, fitting))


def _check_rows_of_run(
    folder: RunFolder, plans: Sequence[Plan], stored: Mapping[str, Entry], answered_ids: Set[str]
) -> None:
    """The build guards the rows that the dataset holds. The run may have been made on others."""
    same_as_stored = stored.keys() - rebuilt_configs(folder.record().configs, stored)
    others = {plan.name: plan for plan in plans if plan.name not in same_as_stored}
    folder.check_same_rows(
        lambda name: map(Row.from_record, others[name].records_without_images()),
        {name: plan.entry for name, plan in others.items()},
        answered_ids,
    )


def _drop_replies_to_replaced_rows(
    folder: RunFolder, address: str, names: Sequence[str], answered_ids: Set[str]
) -> None:
    dataset = StoredDataset(address)
    replaced = folder.changed_ids(dataset.text_rows, dataset.select(names), answered_ids)
    drop_replies(folder, set(replaced))


def _spelled_length(suite: Suite, config: str) -> int:
    parsed = suite.parse_name(config)
    if parsed is None:
        return 0
    _, spelled = parsed
    return spelled.get("length") or spelled.get("size") or 0


def _as_glob(config: str) -> str:
    """A build leaves out a glob's config that lacks a source, where it would refuse a name."""
    return f"[{config[0]}]{config[1:]}"
