"""The values that each option can take. Free of imports, so that ``--help`` is instant."""

CAPPED_LOSSES = ("ramp", "step")
REGRESSION_LOSSES = ("epsilon-insensitive", "laplacian", "gaussian", "huber")
LOSSES = (*CAPPED_LOSSES, "hinge", "squared-hinge", "hard-margin", *REGRESSION_LOSSES)
BIASES = ("free", "none", "penalized")
NORMS = ("l2", "l1")
KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")
SOLVERS = ("auto", "native", "scip", "highs", "heuristic")
SEARCHES = ("auto", "box", "sample")
FORMULATIONS = ("big-m", "indicator", "primal", "dual")
ACCELERATIONS = (
    "insertion",
    "shrinking",
    "cores",
    "learning",
    "lookahead",
    "cones",
    "clusters",
    "ladder",
)
FORMATS = (
    "brooks",
    "libsvm",
    "delimited",
    "arff",
    "xlsx",
    "parquet",
    "npz",
    "npy",
    "jsonl",
    "json",
    "mat",
    "stata",
    "spss",
)
RECIPES = ("diffuse", "cluster", "clean")
