"""Proof files for Brooks' step-loss problems, at 10 s a solve: how many, how dear and how large."""

import tempfile
from pathlib import Path

import pandas as pd
from common import arguments, problem_from, timed
from joblib import Parallel, delayed

from rampsvm import checker, solve

LEFT_OUT = ("adult", "australian", "bupa", "pima", "n200d10", "n500d5", "n500d10")  # the hardest
LARGEST_MB = 2  # that is checked here; a larger proof counts as unchecked


def measure(path, folder):
    found = []
    for C in (1, 10, 100, 1000, 10_000):
        problem = problem_from(path, loss="step", C=C)
        if not found:
            solve(problem, time_limit=0.2, proof=folder)  # so that no first call is timed
        result = solve(problem, time_limit=10, proof=folder)
        line = {"set": path.name.split("5f")[0].split("T")[0], "proved": result.status == "optimal"}
        line["MB"] = Path(result.proof).stat().st_size / 1e6
        if line["proved"] and line["MB"] <= LARGEST_MB:
            line["check"] = timed(lambda result=result: checker.check(result.proof))[1]
            line["solve"] = result.seconds - result.phases["proof"]
            line["with proof / solve"] = result.seconds / line["solve"]
            line["check / solve"] = line["check"] / line["solve"]
        Path(result.proof).unlink()
        found.append(line)
    return found


if __name__ == "__main__":
    given = arguments(__doc__, "brooks")
    paths = sorted([*given.brooks.glob("n*Tj?"), *given.brooks.glob("*.train")])
    with tempfile.TemporaryDirectory() as scratch:
        jobs = (delayed(measure)(p, scratch) for p in paths if not p.name.startswith(LEFT_OUT))
        table = pd.DataFrame([line for lines in Parallel(2)(jobs) for line in lines])
    checked = table.dropna()
    print(table.groupby("set").agg({"proved": "sum", "check": "count", "MB": "max"}).to_string())
    print(f"{table['proved'].sum()} proved, of which {len(checked)} were checked")
    print(checked.describe(percentiles=[0.5, 0.9]).round(3).to_string())
