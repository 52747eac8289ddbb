"""Files as people save them give the clean file's data, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyreadstat
import pytest
from scipy.io import savemat
from scipy.sparse import csc_matrix

from rampsvm import InputError
from rampsvm.core import limits
from rampsvm.data import source
from rampsvm.data.dataset import assign_roles
from rampsvm.data.reader import parse
from rampsvm.data.reader import read as read_path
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
    "pandas index that repeats": FRAME.set_axis([0, 1, 2, 0, 1, 2]).to_csv(),
    "pandas index of two levels": pd.concat({7: FRAME[:3], 8: FRAME[3:]}).to_csv(),
    "pandas index saved twice": "Unnamed: 0" + FRAME.set_axis([0, 1, 2, 0, 1, 2]).to_csv(),
    "R's write.table": FRAME.set_axis(list("pqrstu")).to_csv(sep=" ", index_label=False, quoting=2),
    "single quotes": CLEAN.replace("no", "'no'").replace("3.5", "'3.5'"),
    "dollars": lines(HEADER, *(f'"${u:,}",${v},{y}' for (u, v), y in zip(X, Y, strict=True))),
    "euros": lines("u;v;r", *(f"{u} €;{v} €;{y}" for (u, v), y in zip(X, Y, strict=True))).replace(
        ".", ","
    ),
    "percentages": lines(HEADER, *(f"{u:.1%},{v},{y}" for (u, v), y in zip(X, Y, strict=True))),
    "accounting minus": CLEAN.replace("-2.25", "(2.25)"),
    "accounting minus and currency": CLEAN.replace("-2.25", "$ (2.25)"),
    "trailing minus": CLEAN.replace("-2.25", "2.25-"),
    "percentages as names": lines("25%,75%,result", *ROWS),
    "orange": lines(
        "result,u,note,v",
        "no yes,continuous,string,c",
        "class,,meta,",
        *(f"{y},{u},n{k % 2},{v}" for k, ((u, v), y) in enumerate(zip(X, Y, strict=True))),
    ).replace(",", "\t"),
    "orange in one row": lines("C#u,C#v,cD#result", *ROWS),
    "parquet with a named index": binary(FRAME.rename_axis("patient").to_parquet),
    "parquet with lists": binary(pd.DataFrame({"x": X, "label": Y}).to_parquet),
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
    ("u,label\n5%,a\n7%,b\n8,b\n", "line 4.*'8' is not a number like", None),
    ("u,label\n$5,a\n$7,b\n8 €,b\n", "line 4.*'8 €' is not a number like", None),
    ("u,label\n5.5 kg,a\n7.5 kg,b\n", "'5.5 kg' is not a number", None),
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
    ("1,2 1:-2\n2 1:1\n", "line 1: the row has several labels", None),
    ("1 1:-2\n2 1:1\n1,2 1:1\n", "line 3: the row has several labels", None),
    ("u:v:label\n1:2:a\n3:4:b\n", "needs a label column", {"delimiter": ":"}),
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
        "records.jsonl",
        "runs.csv",
        "runs.tex",
        "~$a.xlsx",
    ):
        (tmp_path / name).touch()
    (tmp_path / "c.jsonl").write_text('{"x": 1}')
    assert [Path(path).name for path in source.expand([str(tmp_path)])] == ["a.csv", "b", "c.jsonl"]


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


def zipped(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)


def tarred(path):
    with tarfile.open(path, "w:gz") as archive:
        member = tarfile.TarInfo("data/t.csv")
        member.size = len(CLEAN)
        archive.addfile(member, io.BytesIO(CLEAN.encode()))


JSON_LINES = FRAME.to_json(orient="records", lines=True)
WRITERS = {
    "t.csv.bz2": lambda path: path.write_bytes(bz2.compress(CLEAN.encode())),
    "t.jsonl.xz": lambda path: path.write_bytes(lzma.compress(JSON_LINES.encode())),
    "t.ZST": lambda path: path.write_bytes(pyarrow.compress(CLEAN.encode(), "zstd", asbytes=True)),
    "t.zip": lambda path: zipped(
        path, **{"README.md": "", "__MACOSX/._t": "", "t.jsonl": JSON_LINES}
    ),
    "t.tar.gz": tarred,
    "rows.json": lambda path: FRAME.to_json(path, orient="records"),
    "columns.json": FRAME.to_json,
    "lists.json": lambda path: FRAME.to_json(path, orient="values"),
    "lines.json": lambda path: path.write_text(JSON_LINES),
    "t.npy": lambda path: np.save(path, np.column_stack([X, Y])),
    "records.npy": lambda path: np.save(path, FRAME.to_records(False, {"result": "S3"})),
    "t.mat": lambda path: savemat(path, {"X": X, "y": np.array(Y, dtype=object), "n": 6}),
    "other-names.mat": lambda path: savemat(
        path, {"fea": np.transpose(X), "gnd": np.array(Y, object)}
    ),
    "sparse.mat": lambda path: savemat(path, {"X": csc_matrix(X), "Y": np.array(Y, object)}),
    "t.dta": lambda path: FRAME.astype({"result": "category"}).to_stata(path),
    "t.sav": lambda path: pyreadstat.write_sav(FRAME, path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_same_table_in_a_format_that_its_suffix_tells(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    dataset = read_path(str(path), ReadOptions())
    assert (dataset.matrix().tolist(), dataset.labels.tolist()) == (X, Y)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 - 3])
    with pytest.raises(InputError):
        read_path(str(path), ReadOptions())


def test_an_archive_of_several_tables_and_a_bad_json_line_are_named(tmp_path):
    zipped(tmp_path / "two.zip", **{"a.csv": CLEAN, "b.csv": CLEAN})
    (tmp_path / "bad.jsonl").write_text(JSON_LINES + "\n{oops}\n")
    for name, message in {"two.zip": "2 data files", "bad.jsonl": "line 8 is not JSON"}.items():
        with pytest.raises(InputError, match=message):
            read_path(str(tmp_path / name), ReadOptions())


@pytest.mark.parametrize("inside", [";", "|", " "])
@pytest.mark.parametrize("header", [["u,v,kind,result"], []])
def test_another_delimiter_inside_the_cells(header, inside):
    rows = [f"{u},{v},town{inside} {'pq'[u > 2]},{y}" for (u, v), y in zip(X, Y, strict=True)]
    dataset = read(lines(*header, *rows), ignore=("3",))
    assert (dataset.matrix().tolist(), dataset.labels.tolist()) == (X, Y)


def test_labels_that_look_like_amounts_keep_their_names():
    assert read("u,label\n1,(1)\n2,(2)\n3,(1)\n").labels.tolist() == ["(1)", "(2)", "(1)"]


def test_an_unnamed_first_column_may_be_the_label():
    assert read(FRAME.set_index("result").rename_axis(None).to_csv()).labels.tolist() == Y


def test_a_sheet_is_judged_by_its_cells_and_not_by_the_range_that_it_claims():
    def rewritten(pattern, replacement):
        with zipfile.ZipFile(io.BytesIO(SAME["xlsx"])) as book:
            parts = {name: book.read(name).decode() for name in book.namelist()}
        sheet = parts["xl/worksheets/sheet1.xml"].replace('ref="A1:C7"', 'ref="A1:XFD1048576"')
        parts["xl/worksheets/sheet1.xml"] = sheet.replace(pattern, replacement)
        return binary(lambda file: zipped(file, **parts))

    assert read(rewritten("", "")).matrix().tolist() == X
    far = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    with pytest.raises(InputError, match="cells in a sheet"):
        read(rewritten("</sheetData>", far))
