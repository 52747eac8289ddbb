"""From a table to a predictor, as a careful analyst would."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rampsvm.api.choice import check_request
from rampsvm.core.constraints import with_constraints_resolved
from rampsvm.core.errors import InputError
from rampsvm.core.limits import densify
from rampsvm.core.options import AUTO, BIAS, EFFORT, GAMMA, LOSS, LOSSES, C, variants_among
from rampsvm.core.settings import Settings
from rampsvm.core.variant import of_rows
from rampsvm.data.dataset import Dataset
from rampsvm.learn.encoding import Encoding, learn_encoding
from rampsvm.learn.fit import selection
from rampsvm.learn.fit.cleaning import check_takes
from rampsvm.learn.fit.report import report
from rampsvm.learn.fit.tuning import Grid, Tuned, tune
from rampsvm.learn.folds import check_groups
from rampsvm.learn.predictor import Predictor, Schema, sketch_of
from rampsvm.learn.task import Task
from rampsvm.learn.workers import ALONE, Workers
from rampsvm.numerics.arrays import Matrix

_FEW_FEATURES = 500  # up to which words are held as an array, so that a forest can weigh them
_COPIES_BY_CHANCE = 0.02  # of the rows


@dataclass(frozen=True)
class Recipe:
    """How to fit. What `options` lack of the kernel and C is chosen, and with C a gamma too."""

    options: Mapping[str, Any]
    settings: Settings
    effort: float = EFFORT
    scale: bool = True
    libsvm_ties: bool = False
    """See `DecisionFunction`."""
    scoring: str | None = None
    probability: bool = False
    report: bool = False
    trusted_classes: Any = None

    def with_options(self, **options: Any) -> "Recipe":
        return replace(self, options={**self.options, **options})


class TableFit(NamedTuple):
    predictor: Predictor
    given: Task
    tuned: Tuned
    done: list[str]
    """What was done, in words."""
    report: list[str]


def check_options(options: Mapping[str, Any], settings: Settings) -> None:
    """Refuse, before any file is read, what no table could make valid."""
    for name in of_rows():
        if options.get(name) is not None:
            raise InputError(f"{name} is for Problem and solve. Here, mark rows as trusted")
    plain = {name: value for name, value in options.items() if (name, str(value)) != ("cap", AUTO)}
    if options.get("kernel") == AUTO:
        check_takes({"loss": LOSS, **options})
        plain["kernel"] = "rbf"
    check_request(plain, settings)


def default_kernel(options: Mapping[str, Any]) -> str:
    """``auto``, unless the options state a model."""
    is_stated = "C" in options or variants_among(options) or options.get("bias", BIAS) != BIAS
    return "linear" if is_stated or not LOSSES[options.get("loss", LOSS)].capped else AUTO


def make_task(dataset: Dataset, recipe: Recipe) -> tuple[Task, Encoding, list[str]]:
    """The one way from a table to features, for the commands and for Python."""
    if recipe.options.get("kernel") == "precomputed":
        raise InputError(
            "a precomputed kernel cannot be preprocessed or saved; use solve or RampSVC"
        )
    scales_itself = dataset.is_dense and recipe.options.get("kernel") == AUTO
    X, encoding, done = prepare(dataset, recipe.scale and not scales_itself)
    has_other_columns = len(dataset.texts) < len(dataset.features)
    if dataset.texts and has_other_columns and encoding.width <= _FEW_FEATURES:
        X = densify(X)
    options = with_constraints_resolved(
        recipe.options, encoding.width, lambda: encoding.names(dataset.index_base)
    )
    if limits := options.get("constraints"):
        options["constraints"] = limits.after_scaling(*encoding.centres_and_scales())
    given = dataset.labels, dataset.weights, dataset.trusted, options, dataset.groups
    return Task.of(X, *given, recipe.trusted_classes), encoding, done


def fit_dataset(dataset: Dataset, recipe: Recipe, workers: Workers = ALONE) -> TableFit:
    if "kernel" not in recipe.options:
        recipe = recipe.with_options(kernel=default_kernel(recipe.options))
    task, encoding, done = make_task(dataset, recipe)
    if LOSSES[task.options["loss"]]().constrained:
        task = task.but(C=task.options.get("C", C))  # which it has no use for
    tune_gamma = "gamma" in task.options and recipe.options.get("gamma", GAMMA) == GAMMA
    grid = Grid(
        gammas=selection.default_gammas(task) if tune_gamma else None,
        scoring=recipe.scoring,
        probability=recipe.probability,
        votes=recipe.libsvm_ties,
    )
    if recipe.report or "C" not in task.options:
        check_groups(task)
        task = task.with_copies_grouped()
    tuned = tune(task, grid, recipe.settings, recipe.effort, workers)
    training, function = tuned.training, tuned.training.function
    done += _steps(task, tuned)
    if recipe.libsvm_ties and len(function.pairs) > 1:
        function = replace(function, libsvm_ties=True)
        done.append("a tied vote goes to the last of its classes, as LIBSVM's format has it")
    done.append(_outcome(tuned))
    lines = []
    if recipe.report:
        names = encoding.names(dataset.index_base)
        lines = report(task, grid, tuned, names, recipe.settings, workers)
    results = [result for result in training.results if result]
    about = {
        "options": results[0].problem,
        "rows": len(task.y),
        "statuses": [result.status for result in results],
        "objectives": [result.objective for result in results],
        "bounds": [result.bound for result in results],
        "outlier_lines": dataset.table.lines[tuned.outliers],
        "set_aside_lines": dataset.table.lines[tuned.set_aside],
        "steps": done,
        "report": lines,
    }
    predictor = Predictor(Schema.of(dataset), encoding, function, about, sketch_of(task.X))
    return TableFit(predictor, task, tuned, done, lines)


def describe_copies(task: Task) -> list[str]:
    """Unless they are so few that chance may have made them."""
    count = 0 if task.copies is None else len(task.y) - len(np.unique(task.copies))
    if count <= _COPIES_BY_CHANCE * len(task.y):
        return []
    return [f"{count:,} rows are copies or near-copies of others, and are held out with them"]


def _outcome(tuned: Tuned) -> str:
    """Only the solves are proved, and nothing about the rows that were set aside before them."""
    training, loss = tuned.training, tuned.task.options["loss"]
    is_proved = all(result.status == "optimal" for result in training.results if result)
    proof = "proved optimal" if is_proved else "not proved optimal"
    if not LOSSES[loss].capped:
        return f"fitted the {loss} loss ({proof})"
    if tuned.cleaned is None:
        return f"fitted the {loss} loss, and gave up {len(training.outliers):,} rows ({proof})"
    return (
        f"set aside {len(tuned.set_aside):,} rows as probably wrong. Fitted the {loss} loss to the "
        f"others, and gave up {len(training.outliers):,} rows of those ({proof} on those rows)"
    )


def _steps(task: Task, tuned: Tuned) -> list[str]:
    """What was chosen, in words."""
    done, options = describe_copies(task), tuned.task.options
    if tuned.cleaned:
        done += tuned.cleaned.notes
    if tuned.task.by_class:
        done.append("fitted one function for each class, against all the others")
    if tuned.is_balanced:
        done.append("gave the classes equal weight in the fit, and predicts the likeliest one")
    if task.classes is None and LOSSES[options["loss"]].capped:
        free, capped = options["epsilon"], options["epsilon"] + options["cap"]
        done.append(f"a residual is free up to {free:.3g}, and given up from {capped:.3g}")
    if task.classes is not None and task.class_order:
        order = " < ".join(map(str, task.classes[task.class_order].tolist()))
        done.append(f"signs and constraints follow the classes' order, {order}")
    if tuned.selection and tuned.selection.held_out and tuned.selection.scores.size > 1:
        best = tuned.selection.best.items()
        values = " and ".join(f"{name} = {value:.3g}" for name, value in best)
        done.append(f"chose {values} by cross-validation")
    return done


def prepare(dataset: Dataset, scale: bool) -> tuple[Matrix, Encoding, list[str]]:
    """The encoded features, their encoding, and what it does in words."""
    data = dataset.features or dataset.matrix()
    encoding, done = learn_encoding(dataset, data, scale)
    return encoding.encode(dataset.table, data, done), encoding, done
