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
from rampsvm.solvers.search.tree import Tree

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
    for workers in (1, 2):
        place = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=workers, **place) as local:
            shared = {"scheduler": local.scheduler_address, "share_tree": True}
            solve(problem_of(given, LONG[1]), time_limit=2, **shared)  # loads the workers' code
            began = time.process_time()
            result = solve(problem_of(given, SHARED), time_limit=None, **shared)
            here = time.process_time() - began - result.phases["heuristic"]
        print(f"{workers} workers: {result.status} {result.objective} in {result.seconds:.1f} s")
    cost = here / result.details["tasks"]
    print(f"a task costs the coordinator and the scheduler at most {cost:.3f} s", flush=True)
    trees = record_dives(problem_of(given, SHARED))
    alone = sum(seconds for dives in trees for seconds, _ in dives.values())
    for stretch in (1, 100, 10_000):
        ratios = {
            workers: alone
            * stretch
            / sum(simulate(dives, stretch, cost, workers) for dives in trees)
            for workers in (2, 64, 512)
        }
        print(
            f"simulated, {alone * stretch:,.0f} s alone:",
            {k: round(v, 1) for k, v in ratios.items()},
        )


def record_dives(problem):
    """For each tree, each dive's seconds and the dives that it left, from one thread."""
    trees, names, hand_in, take = {}, {}, Tree._hand_in, Tree._take

    def taking(tree, *arguments):
        if task := take(tree, *arguments):
            tree.diving = names.get(id(task[0][0]), (None,))[0], time.perf_counter()
        return task

    def handing_in(tree, thread, dive):
        dives, (parent, began) = trees.setdefault(tree, {None: (0.0, [])}), tree.diving
        dives[parent][1].append(name := len(dives))
        dives[name] = time.perf_counter() - began, []
        names.update({id(node): (name, node) for node in dive.left})
        hand_in(tree, thread, dive)

    Tree._take, Tree._hand_in = taking, handing_in
    solve(problem, time_limit=None)
    Tree._take, Tree._hand_in = take, hand_in
    return list(trees.values())


def simulate(dives, stretch, cost, workers):
    """Seconds for one tree under the coordinator's rules, if each dive took `stretch` times longer.

    The coordinator handles one task at a time. A dive is never split, which is pessimistic.
    """
    full, pool, running, now = remote.task_work(workers) / 1e9, list(dives[None][1]), [], 0.0
    while pool or running:
        while pool and len(running) < workers:
            count, spent = min(1 + len(pool) // (workers + 1), 200), 0.0
            limit = full if len(pool) > workers else remote.TASK_WORK / 1e10
            mine, pool, now = pool[:count], pool[count:], now + cost
            while mine and spent < limit:
                seconds, left = dives[mine.pop()]
                spent, mine = spent + seconds * stretch, mine + left
            heapq.heappush(running, (now + spent, mine))
        end, left = heapq.heappop(running)
        now, pool = max(now, end), pool + left
    return now


if __name__ == "__main__":
    parts = {part.__name__: part for part in (threads, slices, kills, cluster)}
    given = arguments(__doc__, "brooks", parts=parts)
    for name in given.only:
        parts[name](given)
