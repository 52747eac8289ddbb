"""Writes what a release promises to keep: its interface, and samples of all that it stores.

Run it with the released commit's package, and commit the folder. `tests/test_releases.py` checks
every such folder.

    PYTHONPATH=CHECKOUT .venv/bin/python -P scripts/pin-release.py tests/fixtures/release-COMMIT
"""

import inspect
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import rampsvm
from rampsvm.cli import main

PLAN = """format = 1
instances = ["two.csv"]
losses = ["ramp", "hinge"]
C = [1, 10]
solvers = ["native", "scip"]
disable = ["ladder"]
"""
MODELS = {
    "linear": "two.csv -C 1",
    "classes": "mixed.csv -C 10 --kernel rbf",
    "regression": "two.csv -C 1 --loss huber --label u",
    "sparse": "sparse.libsvm -C 1 --kernel poly --coef0 1",
    "dates": "dated.csv -C 1",
    "auto": "mixed.csv --kernel auto --probability",
    "words": "dated.csv -C 1 --text note --probability",
    "ramp-regression": "two.csv --loss ramp-regression --label u",
}
"""Each model file's name, with the data file and the options of its fit."""
NOTES = ["too loud", "runs well", "well oiled"]
SOLVES = [
    "wide.libsvm --out wide",
    "two.csv --sign u=+ --max-outliers 3 --out variant",
    "two.csv --proof proofs --out proved",
    "hard.txt --node-limit 300 --checkpoint state",
    "hard.txt --node-limit 300 --max-outliers 1=9 --checkpoint by-class",
]
LISTS = {"two.csv": "two-list.csv", "dated.csv": "dated-list.xlsx", "sparse.libsvm": "list.csv"}
"""Each data file's audit list, whose first row is corrected and whose second is confirmed."""


def parameters(function):
    return [
        [each.name, each.kind.name, repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def members(value):
    """A class's own public methods with their parameters, and its other public names."""
    names = {*dir(value), *getattr(value, "__dataclass_fields__", ())}
    found = {name: getattr(value, name, None) for name in sorted(names) if name[0] != "_"}
    return {
        name: parameters(member) if inspect.isfunction(member) else None
        for name, member in found.items()
        if getattr(member, "__module__", "rampsvm").startswith("rampsvm")
        and not inspect.ismethoddescriptor(member)
        and not name.endswith("_request")
    }


def flags(command):
    return {
        name: {
            "default": repr(info["default"]),
            "choices": sorted(info["type"].get("choices", ())),
        }
        for info in (each.to_info_dict() for each in command.params)
        for name in (*info["opts"], *info["secondary_opts"])
    }


def interface():
    values = {name: getattr(rampsvm, name) for name in rampsvm.__all__}
    plain = (rampsvm.InputError, rampsvm.Status)
    two = rampsvm.Problem([[-2], [-1], [1], [2], [20]], [-1, -1, 1, 1, -1])
    return {
        "names": rampsvm.__all__,
        "signatures": {
            k: parameters(v) for k, v in values.items() if callable(v) and v not in plain
        },
        "members": {
            k: members(v) for k, v in values.items() if inspect.isclass(v) and v not in plain
        },
        "statuses": list(rampsvm.Status),
        "flags": {name: flags(command) for name, command in main.commands.items()},
        "record": list(rampsvm.solve(two).to_record()),
    }


def command(words):
    subprocess.run([sys.executable, "-P", "-m", "rampsvm", *words.split()], check=True)


def write_files(X, codes):
    rows = [(*row, code) for row, code in zip(X.tolist(), codes.tolist(), strict=True)]
    texts = {
        "two.csv": ["u,v,label", *(f"{u},{v},{int(k > 0)}" for u, v, k in rows)],
        "mixed.csv": ["u,kind,label", *(f"{u},{'pq'[v > 1]},{'abc'[k]}" for u, v, k in rows)],
        "sparse.libsvm": [f"{int(k > 0)} {1 + k}:{u} 20:{v}" for u, v, k in rows],
        "wide.libsvm": [f"{int(k > 0)} 1:{u} 200000:{v}" for u, v, k in rows],
        "dated.csv": [
            "u,when,note,label",
            *(f"{u},2024-0{1 + k}-1{int(abs(v))},{NOTES[k]},{int(k > 0)}" for u, v, k in rows),
        ],
    }
    for name, lines in texts.items():
        Path(name).write_text("\n".join(lines) + "\n")
    for name, words in MODELS.items():
        command(f"fit {words} -o {name}.json")
        command(f"predict {name}.json {words.split()[0]} -o {name}.expected")
    Path("plan.toml").write_text(PLAN)
    command("bench plan.toml --out out")
    command("generate -n 60 -d 5 --flip 0.2 -o hard.txt")
    for words in SOLVES:
        command(f"solve {words}")
    records = Path("proved/results.jsonl")  # which may not name a folder of this machine
    records.write_text(records.read_text().replace(f"{Path.cwd()}/", ""))
    for lock in Path().glob("*/.*lock"):
        lock.unlink()


def write_lists():
    for data, name in LISTS.items():
        command(f"audit {data} -C 1 --all-rows -o {name}")
        is_csv = name.endswith(".csv")
        listed = (pd.read_csv if is_csv else pd.read_excel)(name, dtype=str)
        listed.loc[0, "corrected"] = str(1 - int(listed.loc[0, "given"]))
        listed.loc[1, "trusted"] = "yes"
        (listed.to_csv if is_csv else listed.to_excel)(name, index=False)
        command(f"fit {data} -C 1 --corrections {name} --no-report -o corrected.json")
        command(f"predict corrected.json {data} -o {name}.corrected")
    Path("corrected.json").unlink()


def write_pickles(X, codes):
    estimators = [
        rampsvm.RampSVC().fit(X, codes > 0),
        rampsvm.RampSVC(kernel="rbf", loss="step").fit(X, codes),
        rampsvm.RampSVCCV([1, 10], cv=2).fit(X, codes),
        rampsvm.ConvexSVC(kernel="poly").fit(X, codes),
        rampsvm.ConvexSVR(loss="huber").fit(X, X[:, 0]),
        rampsvm.RampSVCCV(kernel="auto", probability=True).fit(X, codes),
        rampsvm.RampSVC(probability=True).fit(X, np.array(["9", "10", "11"])[codes]),
        rampsvm.RampSVC(sign={0: "+"}, max_outliers=3).fit(X, codes > 0),
        rampsvm.RampSVR().fit(X, X[:, 0]),
    ]
    problems = [
        rampsvm.Problem(X, codes > 0, cap=1.5, kernel="rbf"),
        rampsvm.Problem(X, codes > 0, loss="hinge", power=3),
    ]
    results = [rampsvm.solve(problem) for problem in problems]
    tables = [pd.read_csv("mixed.csv"), pd.read_csv("dated.csv")]
    tables.append(tables[1].assign(u=lambda table: table["u"] > 1, note=lambda t: t["note"] + "!"))
    on_tables = [rampsvm.RampSVCCV([1], cv=2).fit(t.drop(columns="label"), codes) for t in tables]
    content = {
        "tables": [
            (each, table.to_dict("list"), each.decision_function(table.drop(columns="label")))
            for each, table in zip(on_tables, tables, strict=True)
        ],
        "X": X.tolist(),
        "y": codes.tolist(),
        "estimators": [(each, each.predict(X).tolist()) for each in estimators],
        "probabilities": [
            (each, each.predict_proba(X).tolist()) for each in estimators if each.probability
        ],
        "loaded": rampsvm.load_model("auto.json"),
        "solves": [(p, r, rampsvm.diagnose(p, r)) for p, r in zip(problems, results, strict=True)],
    }
    Path("objects.pickle").write_bytes(pickle.dumps(content))


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    codes = np.arange(18) % 3
    X = (np.random.default_rng(0).standard_normal((18, 2)) + 3 * np.eye(3, 2)[codes]).round(2)
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in interface().items())
    Path("interface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    write_files(X, codes)
    write_lists()
    write_pickles(X, codes)
