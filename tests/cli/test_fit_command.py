"""fit, predict, audit and plot, and the files that they write."""

import csv
import io
import json
import shlex
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from matplotlib.collections import PathCollection
from samples import ROOT, A, B, blobs, write_csv
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.metrics.pairwise import pairwise_kernels

from rampsvm import Problem, plot_fit, plot_margins, plot_progress, solve

FIXTURES = ROOT / "tests/fixtures"


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def people(run):
    """Approved if the income is high, or the town is Ash. Rows 0 and 1 are mislabelled."""
    rng = np.random.default_rng(0)
    lines = ["id,income,town,label"]
    for k in range(120):
        town, high = ["Ash", "Elm", "Oak"][k % 3], k % 2
        income = "" if k == 9 else round(30_000 + 50_000 * high + rng.normal(0, 4000))
        income = {0: 150_000, 1: 160_000}.get(k, income)
        lines.append(
            f"{k:04},{income},{town},{'yes' if k > 1 and (high or town == 'Ash') else 'no'}"
        )
    Path("people.csv").write_text("\n".join(lines) + "\n")
    return Path("people.csv")


def test_fit_says_what_it_did_and_predict_scores(run, people):
    said = run("fit", people, "-o", "m.json", "--kernel", "linear").stderr
    for words in ("dropped id column 'id'", "scaled 1", "one-hot encoded 1", "filled 1", "chose C"):
        assert words in said
    outcome = run("predict", "m.json", people)
    assert "accuracy 98.33% (118 of 120)" in outcome.stderr
    first = table(outcome.stdout)[0]
    assert (first["line"], first["id"], first["predicted"]) == ("2", "0000", "yes")


def test_predict_matches_columns_by_name(run, people):
    run("fit", people, "-o", "m.json", "-C", 1)
    Path("new.csv").write_text("note,TOWN,income\nx,Elm,85000\ny,elm ,25000\nz,Fir,\n")
    outcome = run("predict", "m.json", "new.csv")
    assert [row["predicted"] for row in table(outcome.stdout)][:2] == ["yes", "no"]
    assert "'Fir'" in outcome.stderr and "accuracy" not in outcome.stderr
    Path("lacking.csv").write_text("town,wage\nElm,1\nOak,2\n")
    outcome = run("predict", "m.json", "lacking.csv", "-o", "out.csv")
    assert outcome.exit_code == 1 and "lacks the model's columns ['income']" in outcome.stderr
    assert not Path("out.csv").exists()


def test_without_a_header_columns_match_by_position(run):
    Path("train").write_text("4\n1\n-1 -2\n-1 -1\n1 1\n1 2\n")
    run("fit", "train", "-o", "m.json", "-C", 10)
    for text, score in (("1 3.5\n1 -3.5\n", "accuracy 50"), ("3.5\n-3.5\n", "2 rows")):
        outcome = run("predict", "m.json", "-", input=text)
        assert [row["predicted"] for row in table(outcome.stdout)] == ["1", "-1"]
        assert score in outcome.stderr
    assert "The model needs 2" in run("predict", "m.json", "-", input="1 2 3\n4 5 6\n").stderr


def test_the_model_remembers_the_index_base_and_width(run):
    Path("zero").write_text("-1 0:-1\n+1 0:1\n")
    run("fit", "zero", "-o", "m.json", "-C", 10)
    outcome = run("predict", "m.json", "-", input="1 0:2 7:1\n-1 0:-2\n")
    assert "accuracy 100" in outcome.stderr and "indices above 0" in outcome.stderr
    (row,) = table(run("predict", "m.json", "-", input="1 1:5\n").stdout)
    assert float(row["decision"]) == pytest.approx(0, abs=1e-9)
    Path("one").write_text("-1 1:-1\n+1 1:1\n")
    run("fit", "one", "-o", "m.json", "-C", 10)
    assert "line 1: index 0" in run("predict", "m.json", "zero").stderr


def test_a_regression(run):
    X = blobs(80)[0]
    write_csv(Path("r.csv"), X, 500 + 100 * X[:, 0])
    assert run("fit", "r.csv", "-o", "m.json", "--loss", "huber").exit_code == 0
    found = [float(row["predicted"]) for row in table(run("predict", "m.json", "r.csv").stdout)]
    assert found == pytest.approx(500 + 100 * X[:, 0], abs=0.5)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_new_process_gives_identical_decisions(run, people, kernel):
    from rampsvm.core.settings import Settings
    from rampsvm.data.reader import read
    from rampsvm.data.table import ReadOptions
    from rampsvm.learn.model_file import save
    from rampsvm.learn.pipeline import Recipe, fit_dataset

    dataset = read(str(people), ReadOptions())
    predictor = fit_dataset(dataset, Recipe({"C": 1, "kernel": kernel}, Settings())).predictor
    save(predictor, "m.json")
    text = subprocess.check_output(
        [sys.executable, "-m", "rampsvm", "predict", "m.json", people], text=True
    )
    assert [float(row["decision"]) for row in table(text)] == predictor.predict(
        dataset.table
    ).decisions.tolist()


@pytest.mark.parametrize("name", ["linear", "rbf-three-classes", "sparse"])
def test_format_1_model_files_still_open(run, name):
    check_fixture(run, FIXTURES / "model-format-1", name)


def check_fixture(run, folder, name):
    found = table(run("predict", folder / f"{name}.json", folder / f"{name}.data").stdout)
    expected = table((folder / f"{name}.expected").read_text())
    for row in (*found, *expected):
        numbers = (key for key in row if key.startswith(("decision", "score_", "probability_")))
        row |= {key: round(float(row[key]), 8) for key in numbers}
    assert [{key: row[key] for key in expected[0]} for row in found] == expected


def test_a_damaged_or_newer_model_is_refused(run):
    path = write_csv(Path("a.csv"), *A)
    run("fit", path, "-o", "m.json", "-C", 1)
    text = Path("m.json").read_text()
    cases = {
        "cut off": text[:-3],
        "model format 6": text.replace('"format": 5', '"format": 6'),
        "damaged": json.dumps({**json.loads(text), "coef": [[1, 2]]}),
        "not a model file": "[]",
    }
    for message, content in cases.items():
        Path("bad.json").write_text(content)
        outcome = run("predict", "bad.json", path)
        assert outcome.exit_code == 1 and message in outcome.stderr
    assert (
        run("solve", path, "--start", "m.json", "--json").records[0]["details"]["start"] == "used"
    )


def predict_as_libsvm_does(path, X):
    head, _, body = path.read_text().partition("SV\n")
    header = {key: values for key, *values in map(str.split, head.splitlines())}
    k, lines = int(header["nr_class"][0]), [line.split() for line in body.splitlines()]
    coef = np.array([line[: k - 1] for line in lines], float)
    text = "\n".join(" ".join(["0", *line[k - 1 :]]) for line in lines)
    vectors = load_svmlight_file(
        io.BytesIO(text.encode()), n_features=X.shape[1], zero_based=False
    )[0]
    gamma = float(header.get("gamma", [1])[0])
    K = pairwise_kernels(
        X, vectors, metric=header["kernel_type"][0], filter_params=True, gamma=gamma
    )
    owner, rho = np.repeat(range(k), list(map(int, header["nr_sv"]))), iter(header["rho"])
    votes = np.zeros((len(X), k))
    for i in range(k):
        for j in range(i + 1, k):
            decision = K @ (coef[:, j - 1] * (owner == i) + coef[:, i] * (owner == j)) - float(
                next(rho)
            )
            votes[np.arange(len(X)), np.where(decision > 0, i, j)] += 1
    return np.array(header["label"])[votes.argmax(axis=1)].tolist()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("words", [[], ["--kernel", "rbf", "--no-scale"]])
def test_the_libsvm_model_predicts_the_same(run, words, classes):
    y = np.arange(45) % classes
    X = 3 + np.random.default_rng(0).standard_normal((45, 3)) + 5 * np.eye(3)[y]
    dump_svmlight_file(X, 2 * y + 1, "train", zero_based=False)
    run("fit", "train", "-o", "m.json", "--libsvm-model", "m.libsvm", "-C", 1, *words)
    ours = [row["predicted"] for row in table(run("predict", "m.json", "train").stdout)]
    assert predict_as_libsvm_does(Path("m.libsvm"), X) == ours


def test_what_libsvm_cannot_hold_is_refused_before_fitting(run, people):
    outcome = run("fit", people, "-o", "m.json", "--libsvm-model", "m.libsvm")
    assert "cannot hold categories" in outcome.stderr and not Path("m.json").exists()


def test_audit_ranks_the_wrong_labels_and_spares_trusted_rows(run, people):
    rows = table(run("audit", people, "-C", 1, "-o", "-").stdout)
    assert [(r["line"], r["id"], r["given"], r["predicted"]) for r in rows] == [
        ("2", "0000", "no", "yes"),
        ("3", "0001", "no", "yes"),
    ]
    assert float(rows[0]["margin"]) < float(rows[1]["margin"]) < -1
    assert " 0000 " not in run("audit", people, "-C", 1, "--trust", 2).stdout
    lines = people.read_text().splitlines()
    people.write_text(
        "\n".join(
            f"{line},{['sure', 'no', 'yes'][k] if k < 3 else ''}" for k, line in enumerate(lines)
        )
    )
    shown = run("audit", people, "-C", 1, "--trusted", "sure").stdout
    assert " 0000 " in shown and " 0001 " not in shown


def test_labels_and_ids_stay_text_in_csv(run):
    Path("t.csv").write_text("id,x,label\n=a,-2,-1\n@b,-1,-1\n+c,1,=SUM(1)\n-d,2,=SUM(1)\n")
    run("fit", "t.csv", "-o", "m.json", "-C", 10)
    rows = table(run("predict", "m.json", "t.csv").stdout)
    assert [(row["id"], row["predicted"]) for row in rows[1:3]] == [
        ("'@b", "-1"),
        ("'+c", "'=SUM(1)"),
    ]


@pytest.mark.parametrize("target", ["a.csv", "missing/m.json", "."])
def test_a_bad_output_is_refused_and_nothing_is_lost(run, target):
    path = write_csv(Path("a.csv"), *A)
    before = path.read_text()
    outcome = run("fit", path, "-o", target)
    assert outcome.exit_code == 1 and "write" in outcome.stderr
    assert path.read_text() == before and list(Path().iterdir()) == [path]


@pytest.mark.parametrize(("d", "kernel"), [(1, "linear"), (2, "rbf"), (5, "linear"), (5, "rbf")])
def test_the_pictures_show_the_result(d, kernel):
    problem = Problem(*blobs(40, d, distance=6, flips=3), kernel=kernel, C=2)
    result = solve(problem)
    ramp, hinge = plot_fit(problem, result).axes
    marks = {
        c.get_label(): len(c.get_offsets())
        for c in ramp.collections
        if isinstance(c, PathCollection)
    }
    assert (marks["outlier"], marks["support vector"]) == (
        len(result.outliers),
        len(result.support),
    )
    assert marks["class -1"] + marks["class 1"] == 40 and "hinge" in hinge.get_title()
    assert (
        sum(
            bar.get_height()
            for bars in plot_margins(problem, result).axes[0].containers
            for bar in bars
        )
        == 40
    )
    assert plot_progress(result).axes[0].lines[0].get_ydata()[-1] == result.objective


@pytest.mark.parametrize("kind", ["fit", "margins", "progress"])
def test_plot_writes_an_image(run, kind):
    path = write_csv(Path("b.csv"), B[0], [r"$\bad{$" if label > 0 else "_ok" for label in B[1]])
    assert run("plot", path, "--kind", kind, "-o", "p.png").exit_code == 0
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_the_tutorial_runs(run):
    text = (ROOT / "docs/tutorial.md").read_text()
    shutil.copytree(ROOT / "docs/pumps", "docs/pumps")
    commands = [line for line in text.splitlines() if line.startswith("scripts/run ")]
    outcomes = [run(*shlex.split(command)[1:]) for command in commands]
    assert len(outcomes) >= 6 and all(outcome.exit_code == 0 for outcome in outcomes)
    scores = [
        float(o.stderr.split("accuracy ")[1].split("%")[0])
        for o in outcomes
        if o.stderr.startswith("docs/pumps/new.csv")
    ]
    assert len(scores) == 1 and scores[0] > 95
    exec(text.split("```python")[1].split("```")[0], {})


def test_no_output_takes_the_place_of_an_input_or_another_output(run):
    path = write_csv(Path("d.sol"), *A)
    assert "it is an input" in run("export", path, "-o", "d.lp").stderr
    assert run("fit", path, "-o", "m", "--libsvm-model", "m").exit_code == 2
    assert run("audit", path, "-o", "rows.parquet").exit_code == 2
    assert list(Path().iterdir()) == [path]


def test_labels_in_another_coding_are_not_scored(run):
    run("fit", write_csv(Path("a.csv"), A[0], ["no", "no", "yes", "yes"]), "-o", "m.json", "-C", 1)
    said = run("predict", "m.json", write_csv(Path("b.csv"), A[0], [0, 0, 1, 1])).stderr
    assert "not scored: the labels ['0', '1']" in said and "accuracy" not in said


def test_the_libsvm_model_breaks_tied_votes_the_same_way(run):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((200, 4)), rng.integers(5, size=200)
    dump_svmlight_file(X, y, "train", zero_based=False)
    words = ["-C", 10, "--loss", "hinge"]
    run("fit", "train", "-o", "plain.json", *words)
    assert (
        "tied vote" in run("fit", "train", "-o", "m.json", "--libsvm-model", "m.svm", *words).stderr
    )
    plain, ours = (
        [row["predicted"] for row in table(run("predict", model, "train").stdout)]
        for model in ("plain.json", "m.json")
    )
    assert predict_as_libsvm_does(Path("m.svm"), X) == ours != plain


def test_a_label_that_would_overflow_libsvm_is_refused(run):
    path = write_csv(Path("a.csv"), A[0], [1, 1, 5 * 10**9, 5 * 10**9])
    assert "beyond 32 bits" in run("fit", path, "-o", "m", "--libsvm-model", "m.svm").stderr


@pytest.mark.parametrize("words", [[], ["--kernel", "rbf"]])
def test_the_cost_of_wide_sparse_data_follows_its_entries(run, words):
    Path("wide").write_text("-1 20000000:-2\n-1 20000000:-1\n1 20000000:1\n1 7:1e-9 20000000:2\n")
    run("fit", "wide", "-o", "m.json", "-C", 9, "--no-scale", "--libsvm-model", "m.svm", *words)
    assert "accuracy 100" in run("predict", "m.json", "-", input="1 9:5 20000000:2\n").stderr
    assert " 20000000:" in Path("m.svm").read_text()
    start = [] if words else ["--start", "m.json"]
    (record,) = run("solve", "wide", "--out", "out", "--json", *words, *start).records
    assert (record["status"], record["d"]) == ("optimal", 20_000_000)
    if not words:
        assert (record["format"], record["details"]["start"]) == (5, "used")
        assert record["w"]["indices"][-1] == 19_999_999
        assert record["w"]["values"][-1] == pytest.approx(1)
    assert run("verify", "out").exit_code == 0
    assert max(Path(name).stat().st_size for name in ("m.json", "out/results.jsonl")) < 5000


@pytest.mark.parametrize("codes", [["01", "1", "XA"], ["1.10", "1.1", "V2"], ["(1)", "-1", "x"]])
def test_a_code_matches_by_its_spelling_whatever_the_other_rows_are(run, codes):
    rows = [f"{code},{label}" for code, label in zip([*codes, "p", "q"], "abaab", strict=True)]
    Path("train.csv").write_text("\n".join(["code,label", *rows * 4]))
    run("fit", "train.csv", "-o", "m.json", "-C", 10)
    outcome = run("predict", "m.json", "-", input=f"code\n{codes[0]}\n{codes[1]}\n")
    assert [row["predicted"] for row in table(outcome.stdout)] == ["a", "b"]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %H:%M", "%d.%m.%Y", "%d %b %Y"])
def test_fit_counts_dates_as_days_and_solve_says_that_it_leaves_them_out(run, form):
    def dated(days):
        return [(datetime(2024, 1, 1) + timedelta(day)).strftime(form) for day in days]

    rows = [f"{date},{k % 3},{'ab'[k > 9]}" for k, date in enumerate(dated(range(0, 200, 10)))]
    Path("t.csv").write_text("\n".join(["when,x,label", *rows]))
    assert "dates in 'when' as days" in run("fit", "t.csv", "-o", "m.json", "-C", 100).stderr
    # The 5th of January and the 1st of May, which only the training file tells apart.
    outcome = run("predict", "m.json", "-", input="when,x\n{},1\n{},1\n".format(*dated([4, 121])))
    assert [row["predicted"] for row in table(outcome.stdout)] == ["a", "b"]
    assert "left out the date column 'when'" in run("solve", "t.csv").stderr


def test_an_unclear_or_mistyped_date_is_named(run):
    text = "when,label\n" + "".join(f"01/{k:02}/2024,{'ab'[k > 6]}\n" for k in range(1, 13))
    words = ["fit", "-", "-o", "m.json", "-C", 1]
    assert "line 3, column 'when': the date '01/02/2024'" in run(*words, input=text).stderr
    assert run(*words, "--day-first", input=text).exit_code == 0
    assert "line 14, column 'when': 'soon' is not a date" in (
        run(*words, "--day-first", input=text + "soon,b\n").stderr
    )


@pytest.mark.parametrize("name", ["dates", "wide", "ties"])
def test_format_2_model_files_still_open(run, name):
    check_fixture(run, FIXTURES / "model-format-2", name)


def test_a_stray_full_stop_or_a_lone_remark_adds_no_feature(run, people):
    run("fit", people, "-o", "clean.json", "-C", 1)
    header, first, *rest = people.read_text().splitlines()
    rows = [f"{header},note", first.replace("Ash", "Ash.") + ",odd", *(f"{row}," for row in rest)]
    people.write_text("\n".join(rows))
    assert "'note', which has a value in one row" in run("fit", people, "-o", "m", "-C", 1).stderr
    clean, found = (json.loads(Path(name).read_text()) for name in ("clean.json", "m"))
    assert (found["features"], found["coef"]) == (clean["features"], clean["coef"])


@pytest.mark.parametrize("name", ["auto", "words"])
def test_format_3_model_files_still_open(run, name):
    check_fixture(run, FIXTURES / "model-format-3", name)
