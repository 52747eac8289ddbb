"""The user's process is theirs."""

import os
import shutil
import subprocess
import sys
import threading
import warnings

import numba
import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock
from samples import blobs
from threadpoolctl import threadpool_info, threadpool_limits

from rampsvm import RampSVC, RampSVCCV
from rampsvm.numerics import code_cache
from rampsvm.runtime.blas import blas_threads
from rampsvm.runtime.clock import CLOCK
from rampsvm.runtime.quiet import ignoring_warnings


def test_the_users_numba_code_compiles_while_our_clock_runs():
    made = {}
    exec("def f(x): return x + 1", made)
    assert numba.njit(made["f"])(1) == 2
    with global_compiler_lock:
        assert CLOCK.now() < CLOCK.now()


def test_overlapping_solves_give_blas_its_threads_back():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first, second = blas_threads(1), blas_threads(1)
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {2}


def test_only_our_own_threads_warnings_are_ignored():
    with warnings.catch_warnings(record=True, action="always") as seen:
        before = list(warnings.filters)
        with ignoring_warnings():
            warnings.warn("ours", stacklevel=1)
            (other := threading.Thread(target=warnings.warn, args=["theirs"])).start()
            other.join()
        assert [str(each.message) for each in seen] == ["theirs"] and warnings.filters == before


def test_numpys_global_generator_is_left_alone():
    before = np.random.get_state()
    RampSVCCV(kernel="auto").fit(*blobs(60))
    RampSVC(random_state=None).fit(*blobs(20))
    assert all(map(np.array_equal, before, np.random.get_state()))


@pytest.mark.skipif(os.name != "posix", reason="limits a file's size")
def test_a_cache_that_takes_no_bytes_is_still_read_and_costs_only_the_caching(tmp_path):
    program = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (0, 0));"
    program += "from rampsvm.core.kernels import Kernel; import numpy as n; x = n.eye(1);"
    program += "print(Kernel('rbf').matrix(x, 0 * x).round(4))"

    def compiles():
        variables = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
        ran = subprocess.run([sys.executable, "-Bc", program], env=variables, capture_output=True)
        assert ran.stdout.strip() == b"[[0.3679]]", ran.stderr
        return bool(ran.stderr)

    assert compiles() and not list(tmp_path.glob("*/*"))
    RampSVC(kernel="rbf").fit(*blobs(6))
    shutil.copytree(code_cache.writable_folder(), tmp_path / "rampsvm", dirs_exist_ok=True)
    assert not compiles()
