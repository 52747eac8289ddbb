"""Native search beside tuned SCIP on the textbook big-M model: same start, one thread each.

Native is charged all its time, heuristic included. SCIP is charged only its own solve.
"""

from common import arguments, geometric_mean, problem_from

from rampsvm import solve

LIMIT = 30.0


def main() -> None:
    folder = arguments(__doc__, "brooks").brooks
    native_times, scip_times = [], []
    print("instance       C    native s    SCIP s  SCIP's gap")
    for path in sorted([*folder.glob("n60d2?Tj0"), *folder.glob("n100d2?Tj0")]):
        for C in (0.1, 1, 10, 100):
            problem = problem_from(path, C=C)
            start = solve(problem, "heuristic")
            native = solve(problem, "native", start=start)
            scip = solve(problem, "scip", start=start, tighten=False, time_limit=LIMIT)
            assert native.status == "optimal"
            assert max(native.bound, scip.bound) <= min(native.objective, scip.objective) * (
                1 + 1e-6
            )
            native_times.append(native.seconds)
            scip_times.append(scip.phases["solver"] if scip.status == "optimal" else LIMIT)
            row = (
                f"{path.name:11}{C:5g}{native.seconds:12.4f}{scip_times[-1]:10.2f}{scip.gap:12.1%}"
            )
            print(row, flush=True)
    native_mean, scip_mean = geometric_mean(native_times), geometric_mean(scip_times)
    print(f"geometric means: native {native_mean:.4f} s, SCIP {scip_mean:.2f} s")
    print(f"native is {scip_mean / native_mean:.0f} times faster")


if __name__ == "__main__":
    main()
