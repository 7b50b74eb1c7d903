"""A comparison of learners as text."""

import json
from collections.abc import Mapping

from monitor.cli.terminal.layout import console, plain, table
from monitor.comparison.result import Comparison
from monitor.export.learners import legend


def print_comparison(comparison: Comparison) -> None:
    out = console()
    out.print(
        f"{sum(comparison.classes.values()):,} records, {len(comparison.features)} features, "
        f"{comparison.folds} folds"
    )
    for name, reason in comparison.set_aside.items():
        out.print(f"Set aside ({reason}): {plain(name)}")
    learners = comparison.learners
    overall = table("learner", "mean AUC", "accuracy", "kappa", "CPU seconds")
    for name, one in learners.items():
        figures = f"{one.mean_auc:.4f}", f"{one.accuracy:.3f}", f"{one.kappa:.3f}"
        overall.add_row(name, *figures, f"{one.cpu_seconds:.2f}")
    out.print(overall)
    out.print(*legend(learners), "", sep="\n", soft_wrap=True)

    def print_per_class(title: str, figures: Mapping[str, Mapping[str, float]]) -> None:
        grid = table("class", *figures, title=title)
        grid.collapse_padding, grid.padding = True, (0, 0)  # Ten learners in eighty columns.
        for name in comparison.classes:
            grid.add_row(plain(name), *(f"{column[name]:.3f}" for column in figures.values()))
        out.print(grid)

    print_per_class("ROC AUC", {name: one.auc for name, one in learners.items()})
    print_per_class("Precision", {name: one.precision for name, one in learners.items()})
    print_per_class("Recall", {name: one.recall for name, one in learners.items()})
    for name, one in learners.items():
        if one.params:
            out.print(f"{name} mostly chose {json.dumps(one.params)}")
    for name, cause in comparison.failures.items():
        out.print(f"{name} failed: {plain(cause)}", style="yellow")
