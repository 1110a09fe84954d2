"""Sampling in proportion to weights, a whole batch at a time."""

import numpy as np

FAN_OUT = 16
BYTES_PER_LEAF = 9  # A float64, and its share of the levels above.


class SumTree:
    def __init__(self, size: int) -> None:
        self._levels: list[np.ndarray] = []  # Leaves first; each is [groups, FAN_OUT].
        while not self._levels or size > 1:
            size = -(-size // FAN_OUT)
            self._levels.append(np.zeros((size, FAN_OUT)))

    @property
    def weights(self) -> np.ndarray:
        return self._levels[0].ravel()

    @property
    def total(self) -> float:
        return float(self._levels[-1].sum())

    def set(self, indices: np.ndarray, weights: np.ndarray) -> None:
        # Sums are recomputed, not adjusted, so rounding never accumulates.
        for level in self._levels:
            level.ravel()[indices] = weights
            indices = np.unique(indices // FAN_OUT)
            weights = level[indices].sum(axis=1)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        indices = np.zeros(count, np.int64)
        for level in reversed(self._levels):
            cumulative = level[indices].cumsum(axis=1)
            # A fresh draw per level lies in (0, sum], so it cannot land on a weight of 0.
            drawn = (1 - rng.random((count, 1))) * cumulative[:, -1:]
            indices = indices * FAN_OUT + (cumulative < drawn).sum(axis=1)
        return indices
