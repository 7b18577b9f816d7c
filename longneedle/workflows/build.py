"""`build`: a dataset folder, with what shortcuts score on its card if that is asked for."""

import os
from collections.abc import Sequence
from typing import Any

from longneedle.authoring.suite import Suite
from longneedle.building.build import build_configs
from longneedle.building.engines import make_engine
from longneedle.checking.auditing import put_audit_on_card
from longneedle.core.options import Options
from longneedle.core.sweeps import Sweep


def build(
    suite: str | Suite,
    configs: str | Sequence[str] = (),
    *,
    out: str | os.PathLike[str],
    workers: int | None = None,
    engine: str = "local",
    ray_address: str | None = None,
    audit: bool = False,
    sweep: Sweep | None = None,
    overwrite: bool = False,
    **options: Any,
) -> dict[str, dict[str, Any]]:
    """Build configs into a dataset folder. A build that was stopped goes on from where it was.

    Args:
        suite: A suite's name, or a `Suite`.
        configs: A name, a glob or a list of them. With none, all the listed configs are built.
        out: A folder or an fsspec URL. It may hold other configs already.
        workers: How many processes to use. This changes only the speed.
        engine: "local", or "ray" to spread the work over a Ray cluster.
        ray_address: The cluster to use. The default is a new one on this machine.
        audit: Whether to put what shortcuts score on the card.
        sweep: Values to try, by setting, such as `{"font_size": [10, 14]}`. Each combination makes
            a config. `{"images": [False, True]}` makes the same rows as text and as pages.
        overwrite: Whether to replace a config that `out` holds with other rows.
        **options: The options and settings of `generate`.

    Returns:
        For each config, its `rows`, `content_hash` and `signature`.

    Raises:
        LongneedleError: If a name, a setting or a source is wrong, or if `out` holds other
            files or would lose rows.
    """
    chosen_engine = make_engine(engine, workers, ray_address)
    checked = Options.from_keywords(options)
    built = build_configs(suite, configs, checked, out, chosen_engine, sweep, overwrite)
    if audit:
        put_audit_on_card(out, list(built))
    return built
