"""An answer reaches its row, or the list is refused."""

import itertools
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rampsvm import InputError
from rampsvm.data.reader import read
from rampsvm.data.table import ReadOptions
from rampsvm.learn.answers.corrections import apply_corrections

ROWS = np.arange(40)
TABLES = {
    "numbers": {"u": ROWS % 2 + ROWS / 100, "v": ROWS * 7 % 11, "w": ROWS % 5},
    "dates": {"day": pd.date_range("2022-01-01", periods=40), "shop": np.resize(["a", "b"], 40)},
    "twins": {"u": ROWS % 4, "v": ROWS % 3, "w": ROWS % 2},
}
CHANGES = {
    "none": lambda table: table,
    "sorted": lambda table: table.sample(frac=1, random_state=0),
    "deleted": lambda table: table.drop(index=[0, 3]),
    "edited": lambda table: table.assign(**{table.columns[0]: table.iloc[::-1, 0].to_numpy()}),
}


def save(table, suffix, ids):
    table = table.assign(
        id=[f"R{k}" for k in (table.index if ids == "kept" else range(len(table)))]
    )
    table = table.drop(columns="id") if ids == "none" else table
    if suffix == "libsvm":
        lines = (f"{r.label} 1:{r.u} 2:{r.v} 3:{r.w}\n" for r in table.itertuples())
        Path("d.libsvm").write_text("".join(lines))
    else:
        getattr(table, f"to_{suffix}")(f"d.{suffix}", index=False)
    return f"d.{suffix}"


@pytest.mark.parametrize(
    ("kind", "suffix", "ids"),
    [
        *itertools.product(TABLES, ["csv"], ["none", "kept", "renumbered"]),
        *[("dates", "parquet", "none"), ("numbers", "libsvm", "none"), ("twins", "libsvm", "none")],
    ],
)
def test_an_answer_reaches_its_row_or_the_list_is_refused(run, kind, suffix, ids):
    table = pd.DataFrame(TABLES[kind]).assign(label=ROWS % 2)
    run("audit", save(table, suffix, ids), "-C", 1, "--effort", 0, "--all-rows", "-o", "list.csv")
    listed = pd.read_csv("list.csv")
    answered = listed[(listed["line"] - 1 - (suffix == "csv")).isin([3, 8])]
    answered.assign(corrected=1 - answered["given"]).to_csv("list.csv", index=False)
    for name, change in CHANGES.items():
        changed = change(table)
        dataset = read(save(changed, suffix, ids), ReadOptions(), learning=True)
        try:
            labels = apply_corrections(dataset, "list.csv", False).labels
        except InputError as refusal:
            assert name in ("deleted", "edited") and "list.csv" in str(refusal)
            continue
        reached = changed[labels != dataset.labels]
        is_by_id = ids != "none" and sorted(reached.index) == [3, 8]
        assert name != "deleted"
        assert is_by_id or sorted(reached.values.tolist()) == sorted(
            table.loc[[3, 8]].values.tolist()
        )


def test_an_edited_list_and_a_users_plot_are_never_replaced(run):
    save(pd.DataFrame(TABLES["numbers"]).assign(label=ROWS % 2), "csv", "kept")
    for _ in range(2):
        assert run("audit", "d.csv", "-C", 1, "--all-rows", "-o", "list.xlsx").exit_code == 0
    book = openpyxl.load_workbook("list.xlsx")
    book.active.cell(2, [cell.value for cell in book.active[1]].index("trusted") + 1, "yes")
    tally = book.create_sheet("tally")
    tally.append(["who", "rows"])
    tally.append(["first reviewer", 3])
    book.save("list.xlsx")
    assert "will not replace" in run("audit", "d.csv", "-C", 1, "-o", "list.xlsx").stderr
    said = run("fit", "d.csv", "-C", 1, "--no-report", "--corrections", "list.xlsx", "-o", "m.json")
    assert "confirmed 1" in said.stderr
    assert [run("plot", "d.csv").exit_code for _ in range(2)] == [0, 0]
    Path("plot.png").write_bytes(b"mine")
    assert run("plot", "d.csv").exit_code == 1 and Path("plot.png").read_bytes() == b"mine"
