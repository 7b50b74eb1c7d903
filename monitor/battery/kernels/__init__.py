"""Learners that fit many labellings of the same features at once.

Each kernel stands for a scikit-learn estimator, and does the work on the features only once.
`hoeffding` and `logistic` stand for River's two online learners, and follow one labelling.
"""

from monitor.battery.kernels.coverage import Kernel, kernel_for
from monitor.battery.kernels.distances import neighbours
from monitor.battery.kernels.forest import forest_probabilities
from monitor.battery.kernels.light import LIGHT

__all__ = ["LIGHT", "Kernel", "forest_probabilities", "kernel_for", "neighbours"]
