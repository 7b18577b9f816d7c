"""`longneedle probe`."""

from argparse import Namespace
from dataclasses import fields
from typing import TYPE_CHECKING

from longneedle.cli.arguments import asking_options, model_of, recipe_options
from longneedle.cli.printing import print_error, print_json
from longneedle.core.errors import LongneedleError
from longneedle.results.findings import AnyFindings, ComparisonFindings

if TYPE_CHECKING:
    from longneedle.probing.job import ProbeJob

# These are exit codes.
_FAILED = 1
_WORSE = 3
_UNDECIDED = 4


def probe(args: Namespace) -> int:
    """Find a model's effective context length from few rows, or compare two models."""
    from longneedle.models.base import ModelDown
    from longneedle.results.probe_views import finding_lines

    job = _prepare(args)
    if args.dry_run:
        _print_costs(job, args)
        return 0
    try:
        job.run(args.out)
    except ModelDown as error:
        print_error(error)
    results = job.results(args.out)
    assert results.probe, "a probe records its findings however it ends"
    if args.json:
        print_json(results.summary)
    else:
        print(*finding_lines(results.probe), sep="\n")
    return _exit_code(results.probe, has_failures=results.statuses()["failed"] > 0)


def _prepare(args: Namespace) -> "ProbeJob":
    from longneedle.models.adapting import as_probed_backend
    from longneedle.probing.job import SearchOptions, prepare_probe

    if not (args.out or args.dry_run):
        raise LongneedleError("Name a run folder with --out, or add --dry-run.")
    if args.against_api_url and not args.against:
        raise LongneedleError("--against-api-url needs the model's name. Add --against.")
    models = [model_of(args, args.model, args.api_url)]
    if args.against:
        models.append(model_of(args, args.against, args.against_api_url or args.api_url))
    models = [as_probed_backend(model, batch_size=None) for model in models]
    options = {option.name: getattr(args, option.name) for option in fields(SearchOptions)}
    options |= asking_options(args) | recipe_options(args)
    options |= {"price": args.price, "same_model": args.same_model}
    return prepare_probe(models, args.suite, options, args.out)


def _exit_code(found: AnyFindings, has_failures: bool) -> int:
    if isinstance(found, ComparisonFindings) and found.worse:
        return _WORSE
    # Failures matter only if they may be why the probe has no answer.
    lacks_answers = found.stopped in ("unanswered", "budget")
    if found.stopped == "interrupted" or (lacks_answers and has_failures):
        return _FAILED
    if isinstance(found, ComparisonFindings) and found.worse is None:
        return _UNDECIDED
    if _measured_nothing(found):
        return _FAILED
    return 0


def _measured_nothing(found: AnyFindings) -> bool:
    has_outcome = any(length.outcome in ("passes", "fails") for length in found.lengths)
    return found.stopped in ("unanswered", "window") and not has_outcome


def _print_costs(job: "ProbeJob", args: Namespace) -> None:
    from longneedle.results.usage import money

    costs = job.costs()._asdict()
    if args.json:
        print_json(costs)
        return
    for case, tokens in costs.items():
        line = f"{case}: {tokens:,} prompt tokens"
        cached_tokens = tokens - tokens // job.draws.questions
        if cached_tokens:
            line += f" (about {cached_tokens:,} can be cached)"
        if job.price:
            line += f", which cost {money(job.price.of(tokens, cached_tokens))}"
        print(line)
    print(
        "Both are simulated; the worst has every score on the bar. Only --budget is a hard limit."
    )
