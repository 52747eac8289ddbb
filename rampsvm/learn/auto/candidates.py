"""The kernels that are tried, and the weights of the features under them."""

from typing import NamedTuple

import numpy as np

from rampsvm.core.kernels import Kernel, eigenvalue_noise
from rampsvm.numerics.arrays import Floats, Matrix, is_sparse, scale_columns, squared_norms

SHAPES = (
    ("linear", 1.0),
    ("rbf", 0.5),
    ("rbf", 2),
    ("rbf", 8),
    ("laplacian", 0.5),
    ("laplacian", 2),
)
"""Each kernel with its exponent at the median distance between rows."""

_PROBES = 200  # rows, for a median distance or a mean gradient
_MOST_FEATURES = 500  # beyond, their weights are too noisy, and Manhattan distances too slow
_UNEVEN = 5  # times a low spread, from which the features may be in different units
_BOLDNESS = 1 / 3  # the power of its relevance that weighs a feature; ½ fits the noise more


class Candidate(NamedTuple):
    kernel: Kernel
    scales: Floats
    sharpness: float = 1.0

    @staticmethod
    def shaped(name: str, sharpness: float, X: Matrix, scales: Floats) -> "Candidate":
        """A linear kernel gets rows of unit variance, so that one grid of ridges suits all."""
        probes = scale_columns(X[:: 1 + X.shape[0] // _PROBES], scales)
        if name == "linear":
            size = np.sqrt(np.mean(distances(probes) ** 2) / 2)
            return Candidate(Kernel(), scales / (size or 1.0))
        apart = distances(probes, "manhattan") if name == "laplacian" else distances(probes) ** 2
        typical = np.median(apart[apart > 1e-9 * apart.max()]) if apart.any() else 1.0
        return Candidate(Kernel(name, float(sharpness / typical)), scales, sharpness)

    def reshaped(self, X: Matrix, scales: Floats, sharper: float = 1.0) -> "Candidate":
        return Candidate.shaped(self.kernel.name, self.sharpness * sharper, X, scales)

    def rows(self, X: Matrix) -> Matrix:
        """As the kernel of a model with a bias takes them."""
        is_centred = self.kernel.linear and not is_sparse(X)
        return scale_columns(X - X.mean(axis=0) if is_centred else X, self.scales)


def distances(X: Matrix, metric: str = "euclidean") -> Floats:
    from sklearn.metrics import pairwise_distances

    return pairwise_distances(X if is_sparse(X) else X - X.mean(axis=0), metric=metric)


def is_narrow(X: Matrix) -> bool:
    return not is_sparse(X) and X.shape[1] <= _MOST_FEATURES


def views(X: Matrix) -> list[Floats]:
    """Scales that leave the features as they are; and standardise them, if their units differ.

    Columns in like units, such as pixels or flags, keep their distances better unscaled.
    """
    if is_sparse(X):
        return [np.ones(X.shape[1])]
    is_flag = (np.equal(X, X.min(axis=0)) | np.equal(X, X.max(axis=0))).all(axis=0)
    spreads = np.where(is_flag, np.ptp(X, axis=0), X.std(axis=0))
    varied = spreads[spreads > 0]
    differ = varied.size and varied.max() > _UNEVEN * np.quantile(varied, 0.3)
    return [np.ones(X.shape[1]), 1 / np.where(spreads > 0, spreads, np.inf)][: 1 + bool(differ)]


def first_candidates(X: Matrix) -> list[Candidate]:
    shapes = [shape for shape in SHAPES if is_narrow(X) or shape[0] != "laplacian"]
    return [Candidate.shaped(name, sharp, X, view) for view in views(X) for name, sharp in shapes]


def relevant_scales(candidate: Candidate, X: Floats, coefficients: Floats) -> Floats:
    """Stretches each feature by the fitted function's mean squared gradient along it.

    After Radhakrishnan, Beaglehole, Pandit and Belkin (Science 383, 2024), but on the diagonal.
    """
    rows, kernel = candidate.rows(X), candidate.kernel
    if kernel.linear:
        relevance = squared_norms(rows.T @ coefficients)
    else:
        probes = rows[:: 1 + len(rows) // _PROBES]
        gram, slope = (
            kernel.matrix(probes, rows, rough=True),
            np.sign if kernel.name == "laplacian" else np.positive,
        )
        columns = zip(probes.T, rows.T, strict=True)
        gradients = ((gram * slope(a[:, None] - b)) @ coefficients for a, b in columns)
        relevance = np.array([np.vdot(each, each) for each in gradients])
    scales = candidate.scales * relevance**_BOLDNESS
    return scales / scales.mean() if scales.any() else candidate.scales


class LowRank(NamedTuple):
    """Nyström's features: their products are the kernel, projected on the span of the landmarks."""

    kernel: Kernel
    landmarks: Matrix
    mixing: Floats

    @staticmethod
    def on(kernel: Kernel, landmarks: Matrix) -> "LowRank":
        values, vectors = np.linalg.eigh(kernel.matrix(landmarks, landmarks))
        kept = values > max(1e3 * eigenvalue_noise(values), 1e-300)
        return LowRank(kernel, landmarks, vectors[:, kept] / np.sqrt(values[kept]))

    def features(self, X: Matrix, with_constant: bool = False) -> Floats:
        mixing = np.pad(self.mixing, ((0, 0), (0, int(with_constant))))
        features = self.kernel.expand(X, self.landmarks, mixing)
        features[:, self.mixing.shape[1] :] = 1
        return features
