"""The installed suites, and what a dataset's card says of them."""

from longneedle.authoring.suite import Suite, cluster_by_needles
from longneedle.core.plugins import Registry
from longneedle.core.rows import BriefRow
from longneedle.store.manifest import About, Manifest

SUITES = Registry("longneedle.suites", Suite)


def cluster_of(row: BriefRow) -> str:
    suite = SUITES.find(row.suite)
    return f"{row.suite}/{(suite.cluster if suite else cluster_by_needles)(row)}"


def describe_suites(manifest: Manifest, *names: str) -> None:
    """Describe `names` and the manifest's suites. One that is not installed stays as it is."""
    for name in {*names, *(entry.recipe.suite for entry in manifest.configs.values())}:
        if suite := SUITES.find(name):
            about = About(suite.title, suite.summary, suite.citation, list(suite.differences))
            manifest.suites[name] = about
    manifest.suites = dict(sorted(manifest.suites.items()))
