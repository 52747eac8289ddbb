"""Threads beside processes, solves in slices and under SIGKILL, and one tree on a Dask cluster."""

import heapq
import json
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from common import arguments, problem_from
from distributed import LocalCluster

from rampsvm import solve
from rampsvm.solvers.search import remote

LONG = [("n500d5ATj0", "ramp", 100), ("n200d10BTj0", "step", 1000), ("n200d10ATj0", "ramp", 100)]
SHARED = ("n100d10ATj0", "ramp", 1)


def problem_of(given, case):
    return problem_from(given.brooks / case[0], loss=case[1], C=case[2])


def seconds_of(problem):
    return solve(problem).seconds


def threads(given):
    with ProcessPoolExecutor(2) as pool:
        for case in LONG:
            one, two = (
                solve(problem := problem_of(given, case), threads=k).seconds for k in (1, 2)
            )
            apart = 2 * one / np.mean([*pool.map(seconds_of, [problem] * 2)])
            print(
                f"{case}: {one:.1f} s; two threads {one / two:.2f}, two processes {apart:.2f}",
                flush=True,
            )


def slices(given):
    for case in LONG:
        whole, runs = solve(problem := problem_of(given, case)), []
        with tempfile.TemporaryDirectory() as folder:
            while not runs or runs[-1].status != "optimal":
                runs.append(solve(problem, checkpoint=folder, time_limit=whole.seconds / 10))
        print(
            f"{case}: {len(runs)} slices take {runs[-1].nodes / whole.nodes:.2f} times the nodes",
            flush=True,
        )


def kills(given):
    """Each run is killed up to 2.5 s after its search has begun. Then its checkpoint is read."""
    name, loss, C = SHARED
    command = [
        sys.executable,
        "-m",
        "rampsvm",
        "solve",
        str(given.brooks / name),
        "--loss",
        loss,
        "-C",
        str(C),
    ]
    bounds, rng = [], random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        command += ["--checkpoint", folder, "--json", "--log"]
        for _ in range(20):
            with subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            ) as process:
                next(line for line in process.stderr if b"presolve" in line)
                time.sleep(2.5 * rng.random())
                process.kill()
            bounds.append(solve(problem_of(given, SHARED), checkpoint=folder, time_limit=0).bound)
        last = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    print(
        f"{last['status']} at {last['objective']}; the bounds after each kill:", np.round(bounds, 2)
    )


def cluster(given):
    """The simulation replays the two workers' tasks, each as soon as its nodes exist."""
    problem, tasks, parents, dive = problem_of(given, SHARED), [], {}, remote.Crew.dive

    def recorded(crew, new_search, nodes, limits):
        found = dive(crew, new_search, nodes, limits)
        tasks.append((found.work, {parents[id(n)][0] for n in nodes if id(n) in parents}))
        parents.update({id(node): (len(tasks) - 1, node) for node in found.left})
        return found

    remote.Crew.dive = recorded
    for workers in (1, 2):
        with LocalCluster(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as local:
            shared = {"scheduler": local.scheduler_address, "share_tree": True, "time_limit": None}
            solve(
                problem_of(given, LONG[1]), **shared | {"time_limit": 2}
            )  # loads the workers' code
            tasks.clear()
            began = time.process_time()
            result = solve(problem, **shared)
            here = time.process_time() - began
        print(
            f"{workers} workers: {result.status} {result.objective} in {result.seconds:.1f} s",
            flush=True,
        )
        if workers == 1:
            alone = result.seconds
    serial = result.phases["heuristic"]
    cost, task = (here - serial) / len(tasks), alone / len(tasks)
    print(f"{len(tasks)} tasks of {task:.3f} s, each costing the coordinator at most {cost:.4f} s")
    seconds = [work * alone / sum(w for w, _ in tasks) for work, _ in tasks]
    for workers in (64, 512):
        this = alone / (serial + simulate(seconds, [needs for _, needs in tasks], cost, workers))
        full = max(np.array(seconds))
        endless = min(workers * full / (full + cost), full / cost)
        print(f"{workers} simulated: {this:.1f} times here, {endless:.0f} on a long solve")


def simulate(seconds, needs, cost, workers):
    """The coordinator handles one task at a time."""
    free, ends, now = [0.0] * workers, [], 0.0
    for length, earlier in zip(seconds, needs, strict=True):
        now += cost
        ends.append(max(now, heapq.heappop(free), *(ends[k] for k in earlier)) + length)
        heapq.heappush(free, ends[-1])
    return max(ends)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (threads, slices, kills, cluster)}
    given = arguments(__doc__, "brooks", parts=parts)
    for name in given.only:
        parts[name](given)
