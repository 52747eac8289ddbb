"""From a table to a predictor, as a careful analyst would."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from rampsvm.core.constraints import with_constraints_resolved
from rampsvm.core.errors import InputError
from rampsvm.core.options import AUTO, EFFORT, EPSILON, GAMMA, LOSSES, C
from rampsvm.core.settings import Settings
from rampsvm.data.dataset import Dataset
from rampsvm.learn import selection
from rampsvm.learn.encoding import Encoding, learn_encoding
from rampsvm.learn.held_out import FOLDS, make_folds
from rampsvm.learn.predictor import Predictor, Schema
from rampsvm.learn.report import report
from rampsvm.learn.training import Task, Training
from rampsvm.learn.tuning import Search, Tuned, tune
from rampsvm.learn.workers import ALONE, Workers
from rampsvm.numerics.arrays import Matrix


@dataclass(frozen=True)
class Recipe:
    """How to fit. C is chosen if `options` lacks it, and then gamma too if it is ``"scale"``."""

    options: Mapping[str, Any]
    settings: Settings
    effort: float = EFFORT
    scale: bool = True
    libsvm_ties: bool = False
    """See `DecisionFunction`."""
    scoring: str | None = None
    probability: bool = False
    report: bool = False


class Fitted(NamedTuple):
    predictor: Predictor
    task: Task
    training: Training
    done: list[str]
    """What was done, in words."""
    report: list[str]


def make_task(dataset: Dataset, recipe: Recipe) -> tuple[Task, Encoding, list[str]]:
    if recipe.options.get("kernel") == "precomputed":
        raise InputError(
            "a precomputed kernel cannot be preprocessed or saved; use solve or RampSVC"
        )
    is_dense = dataset.table.sparse is None and not dataset.texts
    scales_itself = is_dense and recipe.options.get("kernel") == AUTO
    X, encoding, done = prepare(dataset, recipe.scale and not scales_itself)
    options = with_constraints_resolved(
        recipe.options, encoding.width, lambda: encoding.names(dataset.index_base)
    )
    if limits := options.get("constraints"):
        options["constraints"] = limits.after_scaling(*encoding.centres_and_scales())
    given = dataset.labels, dataset.weights, dataset.trusted, options, dataset.groups
    return Task.of(X, *given), encoding, done


def fit_dataset(dataset: Dataset, recipe: Recipe, workers: Workers = ALONE) -> Fitted:
    task, encoding, done = make_task(dataset, recipe)
    if LOSSES[task.options["loss"]]().constrained:
        task = task.but(C=task.options.get("C", C))  # which it has no use for
    tune_gamma = "gamma" in task.options and recipe.options.get("gamma", GAMMA) == GAMMA
    search = Search(
        partial(make_folds, task, FOLDS, recipe.settings.seed),
        gammas=selection.default_gammas(task) if tune_gamma else None,
        scoring=recipe.scoring,
        validate=recipe.report and task.classes is not None,
        probability=recipe.probability,
    )
    tuned = tune(task, search, recipe.settings, recipe.effort, workers)
    done, training, function = done + _choices(tuned), tuned.training, tuned.training.function
    if recipe.libsvm_ties and len(function.pairs) > 1:
        function = replace(function, libsvm_ties=True)
        done.append("a tied vote goes to the last of its classes, as LIBSVM's format has it")
    results, schema = [result for result in training.results if result], Schema.of(dataset)
    lines = (
        report(task, tuned, encoding.names(dataset.index_base), workers) if search.validate else []
    )
    about = {
        "options": results[0].problem,
        "rows": len(task.y),
        "statuses": [result.status for result in results],
        "objectives": [result.objective for result in results],
        "bounds": [result.bound for result in results],
        "outlier_lines": dataset.table.lines[training.outliers],
        "steps": done,
        "report": lines,
    }
    return Fitted(Predictor(schema, encoding, function, about), task, training, done, lines)


def _choices(tuned: Tuned) -> list[str]:
    done = list(tuned.choice.notes) if tuned.choice else []
    if tuned.task.classes is None and LOSSES[tuned.task.options["loss"]].capped:
        cap, epsilon = tuned.task.options["cap"], tuned.task.options.get("epsilon", EPSILON)
        done.append(f"a residual is free up to {epsilon:g}, and given up from {epsilon + cap:g}")
    if tuned.selection and tuned.selection.scores.size > 1:
        best = tuned.selection.best.items()
        values = " and ".join(f"{name} = {value:.3g}" for name, value in best)
        done.append(f"chose {values} by {FOLDS}-fold cross-validation")
    return done


def prepare(dataset: Dataset, scale: bool) -> tuple[Matrix, Encoding, list[str]]:
    """The encoded features, their encoding, and what it does in words."""
    data = dataset.features or dataset.matrix()
    encoding, done = learn_encoding(dataset, data, scale)
    return encoding.encode(dataset.table, data, done), encoding, done
