"""Files as people save them give the clean file's data, or a message that names the cause."""

import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rampsvm import InputError, limits
from rampsvm.data import source
from rampsvm.data.dataset import assign_roles
from rampsvm.data.reader import parse
from rampsvm.data.table import ReadOptions

X = [[1.5, -2.25], [1200.5, 0.5], [3.0, 4.0], [0.125, 7.0], [2.0, 1.0], [9.5, 3.5]]
Y = ["no", "yes", "no", "yes", "no", "yes"]
FRAME = pd.DataFrame(X, columns=["u", "v"]).assign(result=Y)
CLEAN = FRAME.to_csv(index=False)
HEADER, *ROWS = CLEAN.splitlines()


def read(content, regression=False, **options):
    data, reading = (
        content.encode() if isinstance(content, str) else content,
        ReadOptions(**options),
    )
    return assign_roles(parse(data, reading), reading, regression)


def binary(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def lines(*rows):
    return "\n".join(rows) + "\n"


def sheets(file):
    with pd.ExcelWriter(file) as book:
        pd.DataFrame([["About this file"]]).to_excel(
            book, sheet_name="notes", header=False, index=False
        )
        FRAME.to_excel(book, sheet_name="data", index=False, startrow=3, startcol=1)
        book.sheets["data"]["A1"] = "Survey of 2024"


SAME = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "blank rows": lines("", HEADER, "", *ROWS[:2], ",,", "  ", *ROWS[2:], "", ""),
    "padding": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "quotes": FRAME.to_csv(index=False, quoting=1),
    "title": lines("Survey of 2024", "exported, by hand", "", HEADER, *ROWS),
    "padded title": lines("Survey,,", ",,", HEADER, *ROWS),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comment header": "# " + CLEAN,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "grouped thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "no header": lines(*ROWS),
    "label first": FRAME[["result", "u", "v"]].to_csv(index=False),
    "label named in the middle": FRAME.rename(columns={"result": "Class"})[
        ["u", "Class", "v"]
    ].to_csv(index=False),
    "label case": lines(HEADER, ROWS[0].replace("no", " NO"), *ROWS[1:]),
    "pandas index": FRAME.to_csv(),
    "id column": FRAME.assign(patient_id=range(70, 76)).to_csv(index=False),
    "remark column": FRAME.assign(Remarks="checked").to_csv(index=False),
    "xlsx": binary(lambda file: FRAME.to_excel(file, index=False)),
    "xlsx with a title and notes": binary(sheets),
    "parquet": binary(FRAME.to_parquet),
    "npz": binary(lambda file: np.savez(file, X=X, y=Y)),
    "arff": lines(
        "% note",
        "@RELATION t",
        "@attribute u real",
        "@attribute v real",
        "@attribute c {no,yes}",
        "@data",
        *ROWS,
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_table_saved_another_way(name):
    dataset = read(SAME[name])
    assert (dataset.matrix().tolist(), dataset.labels.tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("text", "base"),
    [
        ("2\n2\n-1 1.5 0\n1 0 2\n", 0),
        ("\ufeff2 \r\n2\r\n\r\n-1\t1.5  0\r\n+1 0 2\r\n", 0),
        ("-1 1:1.5\n+1 2:2\n", 1),
        ("# note\n-1 qid:1 0:1.5 # why\n\n1 qid:2 1:2", 0),
    ],
)
def test_instance_formats(text, base):
    dataset = read(text)
    assert (dataset.matrix().tolist(), dataset.labels.tolist()) == ([[1.5, 0], [0, 2]], [-1, 1])
    assert dataset.index_base == base


def test_rows_know_their_lines():
    dataset = read(lines("Title", "id,u,label", "", '"a\nb",1,x', "c,2,y", "", "d,3,x"))
    assert dataset.table.lines.tolist() == [4, 6, 8]
    assert "skipped the title on line 1" in dataset.describe(["x", "y"])


REFUSED = [
    ("u;label\n950;a\n1.200;b\n", "'1.200' may be a decimal mark", {"decimal": ","}),
    ("1:2 2:2\n1:-2 2:-2\n", "line 1: a LIBSVM row starts with a label", None),
    (
        "1,2.5,0\n0,3.5,1\n1,4.5,1\n0,0.5,0\n",
        "could be column '1', '3'.*--label",
        {"label": "last"},
    ),
    (
        "class,u,target\n1,2.5,0\n0,3.5,1\n",
        "could be column 'class', 'target'",
        {"label": "target"},
    ),
    (
        "u,ok,note\n" + "1.5,y,a\n2.5,n,b\n3.5,y,c\n" * 2,
        "could be column 'note', 'ok'",
        {"label": "ok", "ignore": ("note",)},
    ),
    ("1.5,2.5\n2.5,3.5\n3.5,0.5\n", "no column looks like classes", {"regression": True}),
    (
        "1.5,2.x,a\n2.5,3.5,b\n3.5,1.5,a\n",
        "line 1 may be a header.*--header",
        {"header": True, "label": "3"},
    ),
    ("0,1,2\n1.5,2.5,0\n2.5,0.5,1\n", "counts from 0", {"header": True}),
    (
        "u\tlabel\n1,234\ta\n2,500\tb\n",
        "'1,234' may be a decimal mark.*--decimal",
        {"decimal": ","},
    ),
    (
        "u,label\n1,né\n2,oui\n".encode("cp1252"),
        "not utf-8 text.*--encoding",
        {"encoding": "cp1252"},
    ),
    (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
    (
        "u,v,label\n1,p,a\n2,q,b\n",
        "line 2, column 'v': 'p' is text.*rampsvm fit",
        {"ignore": ("v",)},
    ),
    (
        "u,v,label\n1,2,a\n2,?,b\n",
        "line 3, column 'v': the value is missing.*rampsvm fit",
        {"ignore": ("2",)},
    ),
    (CLEAN.replace("3.0", "3.O"), "line 4, column 'u': '3.O' is not a number", None),
    (CLEAN.replace("3.0", "inf"), "line 4, column 'u': inf is not a finite", None),
    ("u,label\n5%,a\n7%,b\n", "'5%' is not a number", None),
    (CLEAN.replace("4.0,no", "4.0,"), "line 4, column 'result': the label is missing", None),
    (CLEAN.replace("3.0,4.0", "3.0"), "line 4: 2 cells, where 3 are expected", None),
    (CLEAN.replace("3.0,4.0", "3,0,4.0"), "line 4: 4 cells, where 3 are expected", None),
    (CLEAN + "\n".join(ROWS * 30) + "\n1,2,3,no\n", "line 188: 4 cells", None),
    (CLEAN + '1,2,"no\n', "line 8: a quote is never closed", None),
    (CLEAN + CLEAN, "line 8, column 'u': 'u' is not a number", None),
    ("id,u,label\na,1,0\nb,2,1\nTotal,3,1\n", "line 4.*summary row", None),
    (lines(HEADER, *ROWS * 2, "1,2,yes."), "line 14.*If it means 'yes'", None),
    ("u,label\n" + "1,0\n2,1\n" * 3 + "3,l\n", "line 8.*'l' is not a number", None),
    ("u,label\n", "no data rows", None),
    (" \n", "is empty", None),
    ("3\n1\n1 2\n-1 3\n", "announces 3 rows, but it has 2", None),
    ("2\n2\n1 2 3\n-1 3\n", "line 4: expected a label and 2 features, found 1", None),
    ("2\n999999999999\n1 2\n-1 3\n", "past the limit", None),
    ("999999999999\n1\n1 2\n-1 3\n", "announces 999999999999 rows", None),
    ("1 1:1\n\n-1 2:1 1:1\n", "line 3: Feature indices.*sorted", None),
    (binary(lambda file: np.savez(file, a=X)), "needs an array X", None),
    (binary(lambda file: np.savez(file, X=np.array([{}]), y=[1])), "not a readable NPZ", None),
    (SAME["xlsx"][:-200], "not a readable", None),
    (SAME["parquet"][:-20], "not a readable Parquet", None),
    ("@relation t\n@attribute u string\n@data\na\n", "not a readable ARFF", None),
]


@pytest.mark.parametrize(
    ("content", "message", "remedy"), REFUSED, ids=[case[1] for case in REFUSED]
)
def test_what_is_unclear_or_wrong_is_refused(content, message, remedy):
    with pytest.raises(InputError, match=message):
        read(content).matrix()
    if remedy:
        assert len(read(content, **remedy).matrix()) >= 2


def test_one_bad_cell_does_not_make_categories(run):
    Path("t.csv").write_text(CLEAN.replace("3.0", "three"))
    assert "'three' is not a number" in run("fit", "t.csv", "-o", "m.json").stderr
    assert (
        "one-hot encoded 1"
        in run("fit", "t.csv", "-o", "m.json", "-C", 1, "--categorical", "u").stderr
    )


def test_gzip_and_standard_input(run):
    Path("t").write_bytes(gzip.compress(CLEAN.encode()))
    (packed,) = run("solve", "t", "--json").records
    piped = run("solve", "-", "-C", 1, "-C", 2, "--json", input=CLEAN).records
    assert {record["data_hash"] for record in piped} == {packed["data_hash"]} != {None}


def test_a_file_that_expands_without_end_is_refused(tmp_path):
    path = tmp_path / "bomb"
    path.write_bytes(gzip.compress(b"1" * 2**24) * 4000)  # 67 GB
    with pytest.raises(InputError, match="bytes when unpacked"):
        source.load(str(path))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("X.npy", bytes(10**8))
    with pytest.raises(InputError, match="bytes when unpacked"):
        read(file.getvalue())


@pytest.mark.parametrize(
    ("limit", "words", "message"),
    [
        ("FILE_BYTES", [], "bytes in the file"),
        ("COLUMNS", [], "columns"),
        ("PYOMO_CELLS", ["--solver", "scip"], "coefficients in a Pyomo model"),
        ("GRAM_ROWS", ["--kernel", "sigmoid", "--repair-kernel"], "rows in a dense Gram matrix"),
    ],
)
def test_each_limit_is_enforced(run, monkeypatch, limit, words, message):
    Path("t.csv").write_text(
        FRAME.assign(a=1, b=2)[["u", "v", "a", "b", "result"]].to_csv(index=False)
    )
    monkeypatch.setattr(limits, limit, 4)
    outcome = run("solve", "t.csv", *words)
    assert (
        outcome.exit_code == 1 and message in outcome.stderr and "past the limit" in outcome.stderr
    )


def test_a_folder_stands_for_its_data_files(tmp_path):
    for name in (
        "a.csv",
        "b",
        ".hidden",
        "README.md",
        "LICENSE.txt",
        "results.jsonl",
        "runs.csv",
        "~$a.xlsx",
    ):
        (tmp_path / name).touch()
    assert [Path(path).name for path in source.expand([str(tmp_path)])] == ["a.csv", "b"]


@pytest.mark.parametrize(
    "command", [["solve"], ["fit", "-o", "m"], ["audit"], ["plot"], ["export", "-o", "m.lp"]]
)
def test_every_command_reports_a_bad_file_plainly(run, command):
    Path("one.csv").write_text("u,label\n1,a\n2,a\n")
    Path("empty").touch()
    for name, cause in (
        ("one.csv", "only one class, 'a'"),
        ("empty", "is empty"),
        ("absent", "cannot be read"),
    ):
        outcome = run(*command, name)
        assert outcome.exit_code == 1 and f"{name}: {cause}" in outcome.stderr
    assert run(*command, "one.csv", "-C", -1).exit_code == 2
    assert len(list(Path().iterdir())) == 2
