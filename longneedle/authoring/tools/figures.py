"""Curves, clusters and a paper's formula."""

from longneedle.authoring.paper import length_labels, task_coverage
from longneedle.authoring.suite import cluster_by_needles
from longneedle.core.groups import Group
from longneedle.core.reasons import Reason
from longneedle.scoring.aggregate import Figure, grouped, mean_of_best, points_by
from longneedle.scoring.effective_length import length_curve
from longneedle.scoring.formula import Coverage, Formula, by_the_papers_metric, narrowed

__all__ = [
    "Coverage",
    "Figure",
    "Formula",
    "Group",
    "Reason",
    "by_the_papers_metric",
    "cluster_by_needles",
    "grouped",
    "length_curve",
    "length_labels",
    "mean_of_best",
    "narrowed",
    "points_by",
    "task_coverage",
]
