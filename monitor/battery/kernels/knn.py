"""k nearest neighbours: found once, since they do not depend on the labels."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bytes, Floats32
from monitor.battery.kernels.columns import winners
from monitor.battery.kernels.distances import neighbours


@dataclass(frozen=True)
class KnnKernel:
    """Stands for ``KNeighborsClassifier``."""

    n_neighbors: int = 5

    def predict(
        self, train: Floats32, labellings: Bytes, test: Floats32, classes: int, seed: int
    ) -> Bytes:
        indices, _ = neighbours(train, test, min(self.n_neighbors, len(train)))
        labellings = np.ascontiguousarray(labellings)

        def votes(label: int) -> Bytes:
            matches = (labellings == label).view(np.uint8)
            count = np.zeros((len(test), matches.shape[1]), np.min_scalar_type(self.n_neighbors))
            for neighbour in indices.T:
                count += matches[neighbour]
            return count

        return winners(map(votes, range(classes)))
