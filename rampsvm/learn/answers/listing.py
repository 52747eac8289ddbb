"""The columns of a list of suspects."""

from typing import TYPE_CHECKING, Any

from rampsvm.core.inputs import fold
from rampsvm.data.dataset import Dataset
from rampsvm.data.table import DURATION, FLAG, Column
from rampsvm.learn.answers.fingerprints import fingerprints

if TYPE_CHECKING:
    import pandas as pd

ANSWERS = ("corrected", "trusted")
FINGERPRINT = "fingerprint"
_VERDICT = ("given", "predicted", "margin", "residual", "score", "suspect", "proved")
_OWN = ("line", *_VERDICT, *ANSWERS, FINGERPRINT)
_FEATURES = 200  # more would not help a person to judge a row
_FEATURES_ON_A_TERMINAL = 6


def heading(column: Column, role: str) -> str:
    return f"{column.name} ({role})" if fold(column.name) in _OWN else column.name


def suspect_columns(
    dataset: Dataset, suspects: "pd.DataFrame", is_for_answers: bool
) -> list[tuple[str, list[Any]]]:
    """Where each row is, the verdict on it, room for an answer, its features and fingerprint."""
    rows = suspects["row"].to_numpy()
    columns = [("line", dataset.table.lines[rows].tolist())]
    columns += [(heading(c, "id"), c.spelling()[rows].tolist()) for c in dataset.ids]
    digits = {"margin": 4, "residual": 4, "score": 4}
    if "residual" in suspects:
        digits["predicted"] = 7
    for name, cells in suspects.drop(columns="row").items():
        rounded = [float(f"{x:.{digits[name]}g}") for x in cells] if name in digits else None
        columns.append((str(name), rounded or cells.tolist()))
    shown = dataset.features[: _FEATURES if is_for_answers else _FEATURES_ON_A_TERMINAL]
    features = [(heading(column, "feature"), _cells(column, rows)) for column in shown]
    if not is_for_answers:
        return columns + features
    columns += [(name, [""] * len(rows)) for name in ANSWERS]
    of_all_rows = fingerprints(dataset)
    return [*columns, *features, (FINGERPRINT, [of_all_rows[row] for row in rows])]


def _cells(column: Column, rows: Any) -> list[Any]:
    if column.unit in (FLAG, DURATION):
        column = column.as_shown()
    cells = column.values[rows].tolist()
    return cells if column.is_text else ["" if x != x else _short(x) for x in cells]


def _short(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
