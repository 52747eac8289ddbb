"""A random forest, for its out-of-bag outputs and for how much each feature matters.

Each tree gets a bootstrap sample of the *groups*, so no row is judged by a tree that saw its copy.
scikit-learn's forests can only sample rows.
"""

from typing import Any, NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats, Ints

_TREES = 100
_DRAWN = 0.6  # of the groups, for each tree
_MOST_DRAWN = 5_000  # rows, beyond which a tree costs more than it tells
_LEAF_ROWS, _FEATURE_SHARE, _MOST_FEATURES = 5, 0.3, 30
_BY_CHANCE = 4  # times a node's impurity is what the best of many idle splits gains
_CREDIT_FOR_CHANCE = 0.25


class Forest(NamedTuple):
    outputs: Floats
    importances: Floats


def grow_forest(
    X: Floats, targets: Floats, weights: Floats, groups: Ints | None, seed: int
) -> Forest:
    """`targets` has one column, or one for each class with a 1 for the row's label."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    rng, (n, d) = np.random.default_rng(seed), X.shape
    features = np.ascontiguousarray((X - X.mean(axis=0)) / (X.std(axis=0) + 1e-300), np.float32)
    groups = np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1]
    group_count = int(groups.max()) + 1
    draws = max(round(group_count * min(_DRAWN, _MOST_DRAWN / n)), 1)
    is_regression = targets.shape[1] == 1
    y = targets[:, 0] if is_regression else targets.argmax(axis=1)
    kind = DecisionTreeRegressor if is_regression else DecisionTreeClassifier
    tried = min(max(round(_FEATURE_SHARE * d), 1), _MOST_FEATURES)
    # A row that is in every tree's sample keeps this one vote, which says nothing of it.
    totals, votes = np.tile(np.average(targets, 0, weights), (n, 1)), np.ones(n)
    importances = np.zeros(d)
    for _ in range(_TREES):
        counts = np.bincount(rng.integers(group_count, size=draws), minlength=group_count)[groups]
        drawn, left_out = np.flatnonzero(counts), np.flatnonzero(counts == 0)
        tree = kind(min_samples_leaf=_LEAF_ROWS, max_features=tried)
        tree.random_state = int(rng.integers(2**31))
        with config_context(assume_finite=True, skip_parameter_validation=True):
            tree.fit(features[drawn], y[drawn], (weights * counts)[drawn], check_input=False)
        columns = [0] if is_regression else tree.classes_
        leaves = tree.tree_.apply(features[left_out])
        totals[left_out[:, None], columns] += tree.tree_.value[leaves, 0]
        votes[left_out] += 1
        importances += _gains(tree.tree_, d)
    return Forest(totals / votes[:, None], importances)


def _gains(tree: Any, d: int) -> Floats:
    """What the splits on each feature gained. What chance would give them counts only in part."""
    splits = np.flatnonzero(tree.children_left >= 0)
    cost = tree.impurity * tree.weighted_n_node_samples
    gains = cost[splits] - cost[tree.children_left[splits]] - cost[tree.children_right[splits]]
    by_chance = np.minimum(gains, _BY_CHANCE * tree.impurity[splits])
    credit = gains - (1 - _CREDIT_FOR_CHANCE) * by_chance
    return np.bincount(tree.feature[splits], np.maximum(credit, 0), d).astype(float)
