import subprocess
import sys

SCRIPT = """
import sys
from monitor.config.learners import classifier_class

classifier_class("river.tree.HoeffdingTreeClassifier")
classifier_class("river.linear_model.LogisticRegression")
assert "scipy.stats" not in sys.modules

from river.drift import kswin
from river.tree import stochastic_gradient_tree

assert kswin.stats.ks_2samp([1, 2], [3, 4]).statistic == 1
assert abs(stochastic_gradient_tree.f_dist.cdf(1, 5, 5) - 0.5) < 1e-9
classifier_class("sklearn.naive_bayes.GaussianNB")
"""


def test_river_loads_without_scipy_stats_and_still_finds_it():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
