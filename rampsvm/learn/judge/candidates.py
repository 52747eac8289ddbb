"""The kernels that are tried, each with its view of the features."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from rampsvm.core.kernels import Kernel
from rampsvm.learn.scaling import Warp, are_flags, distances, learn_warps, standard_scales, warped
from rampsvm.numerics.arrays import Floats, Matrix, is_sparse, scale_columns

_PROBES = 200  # rows, for a median distance
_LEAST_VARIANCE = 0.05  # of a flag, so that a rare one is not stretched without limit


class View(NamedTuple):
    """The features as a kernel sees them: warped, and then scaled."""

    warps: list[Warp]
    scales: Floats

    def of(self, X: Matrix) -> Matrix:
        return scale_columns(warped(X, self.warps), self.scales)


class Candidate(NamedTuple):
    kernel: Kernel
    view: View
    sharpness: float | None = None
    """The exponent of a radial kernel at the median distance, if that may be changed."""

    @staticmethod
    def linear(X: Matrix, scales: Floats) -> "Candidate":
        """Its rows have unit variance, so that one range of ridges suits all kernels."""
        size = np.sqrt(np.mean(distances(scale_columns(_probes(X), scales)) ** 2) / 2)
        return Candidate(Kernel(), View([], scales / (size or 1.0)))

    @staticmethod
    def radial(name: str, sharpness: float, X: Matrix, view: View) -> "Candidate":
        probes = view.of(_probes(X))
        apart = pdist(probes, "cityblock") if name == "laplacian" else distances(probes) ** 2
        typical = np.median(apart[apart > 1e-9 * apart.max()]) if apart.any() else 1.0
        return Candidate(Kernel(name, float(sharpness / typical)), view, sharpness)

    def sharpened(self, factor: float) -> "Candidate":
        assert self.sharpness is not None
        kernel = Kernel(self.kernel.name, self.kernel.gamma * factor)
        return Candidate(kernel, self.view, self.sharpness * factor)

    def rows(self, X: Matrix) -> Matrix:
        """As the kernel of a model with a bias takes them."""
        is_centred = self.kernel.linear and not is_sparse(X)
        return self.view.of(X - X.mean(axis=0) if is_centred else X)


def _probes(X: Matrix) -> Matrix:
    return X[:: 1 + X.shape[0] // _PROBES]


def first_candidates(X: Matrix, importances: Floats | None) -> list[Candidate]:
    """One of each family, the most dependable first. A table has `importances`."""
    linear = Candidate.linear(X, scales := standard_scales(X))
    if importances is None:
        return [linear, Candidate.radial("rbf", 1.0, X, View([], scales))]
    warps = learn_warps(X)
    even = warped(X, warps)
    plain = View(warps, standard_scales(even))
    weighted = View(warps, _by_importance(even, importances) * (plain.scales > 0))
    if not weighted.scales.any():
        weighted = plain
    return [
        Candidate.radial("laplacian", 1.0, X, weighted),
        linear,
        Candidate.radial("rbf", 1.0, X, weighted),
        Candidate.radial("rbf", 1.0, X, plain),
    ]


def _by_importance(X: Floats, importances: Floats) -> Floats:
    """Scales that make each feature's variance proportional to its importance."""
    variances = np.maximum(X.var(axis=0), 1e-300)
    variances = np.maximum(variances, are_flags(X) * _LEAST_VARIANCE * np.ptp(X, axis=0) ** 2)
    return np.sqrt(importances / (importances.sum() or 1.0)) / np.sqrt(variances)
