"""The installed suites. A dataset's suite may not be among them, so each lookup has a default."""

from longneedle.authoring.suite import Suite, cluster_by_needles
from longneedle.core.plugins import Registry
from longneedle.core.rows import BriefRow

SUITES = Registry("longneedle.suites", Suite)
_USUAL_KILO = 1000


def cluster_of(row: BriefRow) -> str:
    if row.extra.get("context_group"):
        return f"{row.suite}/{row.value('context_group')}"
    suite = SUITES.find(row.suite)
    cluster = suite.cluster if suite else cluster_by_needles
    return f"{row.suite}/{cluster(row)}"


def title_of(name: str) -> str:
    suite = SUITES.find(name)
    if suite is None:
        return name
    return suite.title


def kilo_of(name: str) -> int:
    """The tokens in the suite's 1k."""
    suite = SUITES.find(name)
    if suite is None:
        return _USUAL_KILO
    return suite.kilo
