"""What `labelmon compare` is held against: the same study, written directly with scikit-learn.

Run as a script, it takes a file of learners and prepared folds, so it is spared reading and
preparing the table.
"""

import json
import pickle
import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import ensemble, naive_bayes, neighbors, neural_network, svm, tree
from sklearn.metrics import roc_auc_score

ESTIMATORS: dict[str, Any] = {
    "knn": neighbors.KNeighborsClassifier,
    "gnb": naive_bayes.GaussianNB,
    "adaboost": lambda: ensemble.AdaBoostClassifier(random_state=0),
    "dt": lambda: tree.DecisionTreeClassifier(random_state=0),
    "rf": lambda: ensemble.RandomForestClassifier(random_state=0),
    "mlp": lambda: neural_network.MLPClassifier(random_state=0),
    "svm": svm.SVC,
    "bagging": lambda: ensemble.BaggingClassifier(random_state=0),
}
BASES = ("dt", "gnb", "mlp", "svm", "rf", "knn")
SHARPNESS = 50
Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""Training features and labels, then test features and labels."""


def study(names: Sequence[str], folds: Sequence[tuple[Split, Split]]) -> dict[str, Any]:
    """Each learner's AUCs by class and its CPU seconds, from each fold and its inner split. The
    seconds of `gml` are those of the inner fits alone."""
    given = np.concatenate([outer[3] for outer, _ in folds])
    classes = given.max() + 1
    scores: dict[str, list[np.ndarray]] = {name: [] for name in names}
    seconds = dict.fromkeys(names, 0.0)
    for (train, labels, test, _), inner in folds:
        chances = {}
        for name in filter(ESTIMATORS.__contains__, names):
            started = time.process_time()
            model = ESTIMATORS[name]().fit(train, labels)
            found = model.decision_function(test) if name == "svm" else model.predict_proba(test)
            found = np.column_stack([-found, found]) if found.ndim == 1 else found
            scores[name].append(np.full((len(test), classes), min(0.0, float(found.min()))))
            scores[name][-1][:, model.classes_] = found
            chances[name] = (
                np.eye(classes)[model.predict(test)] if name == "svm" else scores[name][-1]
            )
            seconds[name] += time.process_time() - started
        if "gml" in names:
            started = time.process_time()
            accuracies = [ESTIMATORS[one]().fit(*inner[:2]).score(*inner[2:]) for one in BASES]
            seconds["gml"] += time.process_time() - started
            bases = np.array([chances[name] for name in BASES])
            scores["vote"].append(np.eye(classes)[bases.argmax(axis=2)].mean(axis=0))
            scores["gml"].append(np.average(bases, 0, weights=np.exp(accuracies) ** SHARPNESS))
    areas = {
        name: [roc_auc_score(given == at, one) for at, one in enumerate(np.vstack(parts).T)]
        for name, parts in scores.items()
    }
    return {"auc": areas, "seconds": seconds}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    start_up = time.process_time()
    results = study(*pickle.loads(Path(sys.argv[1]).read_bytes()))
    print(json.dumps(results | {"start_up": start_up}))
