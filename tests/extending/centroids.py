"""A solver from one file: the plane halfway between the two classes' means."""

from rampsvm.core.model import Model
from rampsvm.core.result import Status
from rampsvm.solvers.solver import Solver


class Centroids(Solver):
    name = "centroids"
    takes = "two classes, with no bound"

    def run(self, control):
        X, y = control.problem.X, control.problem.y
        positive, negative = X[y > 0].mean(axis=0), X[y < 0].mean(axis=0)
        step = positive - negative
        w = 2 * step / (step @ step)  # so that each mean has a margin of 1
        control.offer(Model(w, -w @ (positive + negative) / 2))
        return Status.HEURISTIC
