"""The table of test accuracy: one row a data set, one column a loss and configuration."""

import json

import pandas as pd

from rampsvm.batch import metrics
from rampsvm.batch.comparison import best_rows, problems
from rampsvm.data.sheets import Column, Sheet

_TITLE = "test accuracy (%)"
_CAPTION = (
    "Test accuracy in percent. Where there is a validation file, each column has the smallest C "
    "with the best accuracy on it. The best is in bold, unless it is tied."
)


def accuracy_table(runs: pd.DataFrame) -> Sheet:
    table = problems(runs)
    scores = runs.groupby(["problem", "configuration"])[["test_accuracy", "validation_accuracy"]]
    tested = scores.mean().dropna(subset="test_accuracy").reset_index().join(table, on="problem")
    options = [name for name in table if name not in ("instance", "n", "d", "loss", "C")]
    tested["model"] = [_model_name(row, options) for row in tested.to_dict("records")]
    tested = _at_the_chosen_C(tested)

    rows = tested.sort_values(["n", "d", "instance"], kind="stable")[["instance", "C"]]
    rows = rows.drop_duplicates()
    if rows.empty:
        return Sheet(_CAPTION, [Column("instance", [])], [])
    cells = 100 * tested.pivot_table("test_accuracy", ["instance", "C"], ["model", "configuration"])
    order = [(m, c) for m in sorted({*tested["model"]}) for c in metrics.configurations(runs)]
    cells = cells.reindex(pd.MultiIndex.from_frame(rows))[[key for key in order if key in cells]]
    winners = [best_rows(row, _TITLE, highest=True) for row in cells.to_numpy().tolist()]
    chosen = tested.pivot_table("chosen C", ["instance", "C"], ["model", "configuration"])
    figures = []
    for k, (model, configuration) in enumerate(cells.columns.tolist()):
        best = {row for row, columns in enumerate(winners) if k in columns}
        accuracies = cells[model, configuration].tolist()
        figures.append(Column(f"{configuration} (%)", accuracies, model, best))
        if (model, configuration) in chosen:
            values = chosen[model, configuration].reindex(cells.index)
            texts = [f"{C:g}" if pd.notna(C) else None for C in values]
            figures.append(Column(f"{configuration} C", texts, model))
    return Sheet(
        _CAPTION, [Column(name, rows[name].tolist()) for name in ("instance", "C")], figures
    )


def _model_name(row: dict[object, object], options: list[str]) -> str:
    """The loss, and the other options that vary between the problems."""
    given = (f"{name}={json.dumps(row[name])}" for name in options if pd.notna(row[name]))
    return " ".join([str(row["loss"]), *given])


def _at_the_chosen_C(tested: pd.DataFrame) -> pd.DataFrame:
    """With C as text. Without a validation file every C stays."""
    tested = tested.sort_values("C")
    is_validated = tested["validation_accuracy"].notna()
    candidates = tested[is_validated].groupby(["instance", "model", "configuration"])
    chosen = tested.loc[candidates["validation_accuracy"].idxmax()]
    chosen = chosen.assign(**{"chosen C": chosen["C"], "C": "chosen"})
    others = tested[~is_validated]
    return pd.concat([chosen, others.assign(C=others["C"].map("{:g}".format))])
