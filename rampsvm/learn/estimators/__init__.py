"""scikit-learn estimators. Released pickles name them in this module."""

from rampsvm.learn.estimators.classifiers import ConvexSVC, RampSVC, RampSVCCV
from rampsvm.learn.estimators.regressors import ConvexSVR, RampSVR

__all__ = ["ConvexSVC", "ConvexSVR", "RampSVC", "RampSVCCV", "RampSVR"]
