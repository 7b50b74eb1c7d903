"""Classifiers that misbehave, for the configuration to name by import path."""

import os
import threading

import numpy as np
from river import base
from sklearn.base import BaseEstimator, ClassifierMixin

release = threading.Event()


class Raises(ClassifierMixin, BaseEstimator):
    def fit(self, features, labels):
        raise ArithmeticError("no\nluck")


class Hangs(ClassifierMixin, BaseEstimator):
    def fit(self, features, labels):
        release.wait(60)
        raise ArithmeticError("released")


class Dies(ClassifierMixin, BaseEstimator):
    def fit(self, features, labels):
        os._exit(1)


class Invents(ClassifierMixin, BaseEstimator):
    def fit(self, features, labels):
        return self

    def predict(self, features):
        return np.full(len(features), 200)


class Follower(base.Classifier):
    """Says the last label that it saw."""

    def __init__(self):
        self.last = None

    @property
    def _multiclass(self):
        return True

    def learn_one(self, x, y):
        self.last = y

    def predict_one(self, x):
        return self.last


class Rote(Follower):
    """Right on every record that it has learned, and clueless on others."""

    def __init__(self):
        self.seen = {}

    def learn_one(self, x, y):
        self.seen[tuple(x.values())] = y

    def predict_one(self, x):
        return self.seen.get(tuple(x.values()))
