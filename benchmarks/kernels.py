"""Brooks' 60- and 100-row problems under the RBF kernel, beside the general solvers run cold.

Usage: benchmarks/kernels.py BROOKS SECONDS [SOLVER...]
A run without a proof counts at the limit. A solver has no part where its licence refuses.
"""

import itertools
import sys
from contextlib import suppress
from statistics import geometric_mean

import numpy as np

from rampsvm import InputError, Problem, solve


def main() -> None:
    folder, limit, solvers = sys.argv[1], float(sys.argv[2]), sys.argv[3:]
    ours, theirs = [], []
    for n, d, kind, C in itertools.product((60, 100), (2, 5, 10), "AB", (0.1, 1)):
        cells = np.loadtxt(f"{folder}/n{n}d{d}{kind}Tj0", skiprows=2)
        X = (cells[:, 1:] - cells[:, 1:].mean(axis=0)) / cells[:, 1:].std(axis=0)
        problem = Problem(X, cells[:, 0], C=C, kernel="rbf", gamma=1 / d)
        results = [solve(problem, time_limit=10)]
        for solver in solvers:
            with suppress(InputError):
                results.append(solve(problem, solver, cold=True, time_limit=limit))
        times = [each.seconds if each.status == "optimal" else np.inf for each in results]
        ours.append(times[0])
        theirs.append(min(times[1:], default=np.inf))
        cells = (f"{each.solver} {each.seconds:.2f} s, gap {each.gap:.2%}" for each in results)
        print(f"n{n}d{d}{kind} C={C}:", "; ".join(cells), flush=True)
    print(
        f"proved: {np.isfinite(ours).sum()} of {len(ours)}; the others {np.isfinite(theirs).sum()}"
    )
    print(f"ratio: {geometric_mean(np.minimum(theirs, limit) / np.minimum(ours, 10)):.1f}")


if __name__ == "__main__":
    main()
