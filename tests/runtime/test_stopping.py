"""Work that never looks up is killed when a solve must stop. `benchmarks/stopping.py` times it."""

import os
import time

import highspy
import numpy as np
import pytest
from samples import A, blobs, hard

from rampsvm import Problem, solve
from rampsvm.runtime.child import Child, Died
from rampsvm.runtime.stopping import Stopped, run_apart, stoppable


def test_a_call_that_never_returns_is_killed_and_the_next_one_works():
    polls = iter(range(10**6))
    child = Child.of_this_thread(1)
    with stoppable(lambda: next(polls) > 2, 1), pytest.raises(Stopped):
        run_apart(time.sleep, 10**6)
    assert child.process.poll() is not None
    assert run_apart(os.getpid) not in (os.getpid(), child.process.pid)


def test_an_error_or_a_death_in_the_child_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_apart(divmod, 1, 0)
    with pytest.raises(Died, match="exit code 3"):
        run_apart(os._exit, 3)


def interrupt_once(condition):
    def progress(now):
        if condition(now):
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("loss", ["ramp", "hinge"])
def test_a_kernel_is_not_repaired_once_the_solve_must_stop(loss):
    problem = Problem(*hard(4000, 10), loss=loss, kernel="sigmoid", repair_kernel=True)
    result = solve(problem, progress=interrupt_once(lambda _: True))
    assert (result.status, result.bound) == ("interrupted", 0)
    assert result.objective <= 4000 and "spectrum" not in vars(problem)


def test_a_decomposition_in_the_child_gives_the_same_optimum(monkeypatch):
    def optimum():
        return solve(Problem(*blobs(200), loss="hinge", kernel="sigmoid", repair_kernel=True))

    here = optimum()
    monkeypatch.setattr("rampsvm.core.gram._QUICK_GRAM_ROWS", 0)
    apart = optimum()
    assert apart.status == "optimal" and apart.objective == pytest.approx(here.objective, rel=1e-4)


def test_nothing_is_proved_with_a_kernel_that_was_not_checked(monkeypatch):
    monkeypatch.setattr("rampsvm.core.gram._QUICK_GRAM_ROWS", 0)
    result = solve(Problem(np.eye(4), A[1], kernel="precomputed"), time_limit=0)
    assert (result.status, result.bound) == ("time_limit", None)
    assert "before the Gram matrix was checked" in result.warnings[0]


def test_highs_is_interrupted_inside_a_qp():
    problem = Problem(*hard(3000, 10), loss="hinge")
    stop = interrupt_once(lambda now: now.seconds > 1.5)
    result = solve(problem, "highs", formulation="dual", time_limit=None, progress=stop)
    assert result.status == "interrupted" and result.objective <= 3000


def test_the_callers_own_highs_keeps_its_threads():
    def own():
        highs = highspy.Highs()
        highs.silent()
        highs.setOptionValue("threads", 2)
        highs.addVar(0, 1)
        return highs.run() == highspy.HighsStatus.kOk

    highspy.Highs.resetGlobalScheduler(True)
    assert own() and solve(Problem(*A, norm="l1"), "highs").status == "optimal" and own()
    highspy.Highs.resetGlobalScheduler(True)
