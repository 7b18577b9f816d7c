"""Commands for the `evaluate` modules."""

from argparse import Namespace


def install(args: Namespace) -> None:
    """Make `evaluate.load("contains_all")` and the others work, offline too."""
    from longneedle import scoring
    from longneedle.store.metric_modules import install_metrics

    print(f"Installed {', '.join(scoring.__all__)} in {install_metrics()}")
