"""SCIP with and without tightening on the 100 × 2 files, and HiGHS with it on the 60 × 2 ones.

Times include the heuristic, tightening and building. A time-out counts as the limit.
"""

from common import arguments, geometric_mean, problem_from

from rampsvm import solve

LIMIT = 60.0


def main() -> None:
    given = arguments(__doc__, "brooks", parts=["scip", "highs"])
    if "scip" in given.only:
        compare_scip(given.brooks)
    if "highs" in given.only:
        results = [
            solve(problem_from(path, C=C), "highs")
            for path in sorted(given.brooks.glob("n60d2?Tj?"))
            for C in (1, 100)
        ]
        proved = sum(result.status == "optimal" for result in results)
        slowest = max(result.seconds for result in results)
        print(f"HiGHS: {proved} of {len(results)} proved, the slowest in {slowest:.2f} s")


def compare_scip(folder) -> None:
    print("instance       C  tightened s  z fixed  mean M before, after  our gap   plain s")
    ratios = []
    for path in sorted(folder.glob("n100d2?Tj?")):
        for C in (1, 100):
            problem = problem_from(path, C=C)
            tight = solve(problem, "scip", time_limit=LIMIT)
            plain = solve(problem, "scip", time_limit=LIMIT, tighten=False)
            assert tight.details["solver_bound"] >= tight.objective * (1 - 1e-4)
            report = tight.details["tightening"]
            ratios.append(min(plain.seconds, LIMIT) / tight.seconds)
            print(
                f"{path.name:11}{C:5}{tight.seconds:13.2f}{report['fixed']:9}"
                f"{report['mean_big_m_before']:15.0f}{report['mean_big_m']:7.1f}"
                f"{1 - report['bound'] / tight.objective:9.2%}{plain.seconds:10.1f} {plain.status}",
                flush=True,
            )
    print(f"tightened SCIP is {geometric_mean(ratios):.0f} times faster")


if __name__ == "__main__":
    main()
