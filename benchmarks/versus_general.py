"""The native solver's speed over the fastest general solver's on each problem, cold and warm.

It reads the records of one run of plans/brooks-solvers.toml. Native is charged all its time. In
'ratio' a general solver is charged only its own solve; in 'whole' also our model building, start,
tightening and check. A time-out counts at its limit. A solver has no part in a problem that its
licence refuses.
"""

import pandas as pd
from common import arguments, geometric_mean

from rampsvm.batch.store import read_results


def charged(record: dict) -> float:
    if record["status"] == "time_limit":
        return record["settings"]["time_limit"]
    if record["solver"] == "native":
        return record["seconds"]
    return record["phases"].get("solver", record["seconds"])


def compare(runs: pd.DataFrame) -> dict:
    native = runs[runs["solver"] == "native"].set_index("problem")
    row = {"problems": len(native), "proved": native["proved"].sum()}
    row["seconds"] = geometric_mean(native["seconds"])
    for name, peers in runs[runs["solver"] != "native"].groupby("way"):
        best = peers.groupby("problem").agg({"seconds": "min", "whole": "min", "proved": "any"})
        row[f"{name}: proved"] = best["proved"].sum()
        row[f"{name}: ratio"] = geometric_mean(best["seconds"] / native["seconds"])
        row[f"{name}: whole"] = geometric_mean(best["whole"] / native["seconds"])
    return row


def main() -> None:
    runs = pd.DataFrame(
        {
            **{key: record[key] for key in ("n", "d", "solver")},
            "problem": f"{record['instance']} {record['C']}",
            "way": "cold" if record["settings"]["cold"] else "warm",
            "proved": record["status"] == "optimal",
            "seconds": charged(record),
            "whole": min(record["seconds"], record["settings"]["time_limit"]),
        }
        for record in read_results(str(arguments(__doc__, "result").result))
        if record["status"] != "error"
    )
    groups = [*runs.groupby(["n", "d"]), *(((n, "all"), each) for n, each in runs.groupby("n"))]
    print(pd.DataFrame({"n": n, "d": d, **compare(each)} for (n, d), each in groups).to_string())
    print(runs.groupby(["n", "solver", "way"])["proved"].agg(["sum", "size"]).to_string())


if __name__ == "__main__":
    main()
